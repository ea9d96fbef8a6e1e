import contextlib
import signal

import psutil
import pytest
import torch
from commands import Shell
from hypothesis import settings
from paths import DATA
from without_nni import skip_if_for_want_of_nni

from ppo_tuner.dialogue.worlds import open_world

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)
# A shell's background jobs ignore Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if a test is skipped")


class _Module(pytest.Module):
    def collect(self):
        with _skipping_for_want_of_nni():
            return super().collect()


@contextlib.contextmanager
def _skipping_for_want_of_nni():
    """Where NNI is absent, a test or a file that imports it is skipped, with no mark."""
    try:
        yield
    except Exception as error:
        skip_if_for_want_of_nni(error)
        raise


def pytest_pycollect_makemodule(module_path, parent):
    return _Module.from_parent(parent, path=module_path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    with _skipping_for_want_of_nni():
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    with _skipping_for_want_of_nni():
        return (yield)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name in ("e2e", "learning"):
            item.add_marker(pytest.mark.slow)


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and session.config.getoption("--no-skips"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True, scope="session")
def _own_environment(tmp_path_factory, worker_id):
    """The caches are new for each run, and shared by its processes."""
    base = tmp_path_factory.getbasetemp()
    caches = base if worker_id == "master" else base.parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PPO_TUNER_CACHE", str(caches / "cache"))
        patch.setenv("MPLCONFIGDIR", str(caches / "fonts"))
        patch.delenv("PPO_TUNER_DATA", raising=False)
        yield


def _data_folder(name):
    if not (DATA / name).exists():
        pytest.skip(f"needs {name} in the folder that PPO_TUNER_TEST_DATA names")
    return DATA / name


@pytest.fixture(scope="session")
def multiwoz_path():
    return _data_folder("multiwoz")


@pytest.fixture(scope="session")
def reference_path():
    return _data_folder("convlab2-reference")


@pytest.fixture(scope="session")
def curves_path():
    return _data_folder("lcbench").parent


@pytest.fixture(scope="session")
def multiwoz(multiwoz_path):
    return open_world(multiwoz_path)


@pytest.fixture(scope="session")
def sgd_path():
    return _data_folder("dstc8-schema-guided-dialogue-master.zip")


@pytest.fixture(scope="session")
def sgd(sgd_path):
    return open_world(sgd_path)


@pytest.fixture(scope="session")
def town():
    return open_world(None)


@pytest.fixture
def shell(tmp_path):
    folder = tmp_path / "my search"
    folder.mkdir()
    shell = Shell(folder)
    yield shell
    for process in shell.processes():
        with contextlib.suppress(psutil.Error):
            process.kill()
    shell.closing.close()
