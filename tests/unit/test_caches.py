"""Checkpoints and caches that are out of date or damaged."""

import importlib.util
import json
import shutil
import sys
import zipfile

import library
import numba
import numpy as np
import pytest
import safetensors.torch
import sample_work
from numba.core import event
from paths import ROOT

from ppo_tuner.dialogue.data import pack
from ppo_tuner.dialogue.model_file import save_models
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.dialogue.training.ppo import Trainer
from ppo_tuner.dialogue.worlds import open_world
from ppo_tuner.errors import InputError


def next_stage(data, out, start=None, **settings):
    trainer = Trainer(open_world(data), Settings(batch_turns=64, **settings), 0, 640, start=start)
    return next(trainer.run_into(out)).turns


def replace_text(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("dialogues_001.json", "Crime", "Drama"), ("schema.json", '"7"', '"8"')],
)
def test_a_checkpoint_follows_the_content_of_sgd_data(tmp_path, name, old, new):
    data, out = library.write(tmp_path / "data"), tmp_path / "out"
    pack(data, tmp_path / "packed")
    indices = data, shutil.copytree(data, tmp_path / "copy"), tmp_path / "packed"
    assert [next_stage(index, out) for index in indices] == [64, 128, 192]
    replace_text(data / "train" / name, old, new)
    pack(data, tmp_path / "packed")
    for index in data, tmp_path / "packed":
        with pytest.raises(InputError, match="unfinished training with other dialogues"):
            next_stage(index, out)


def test_a_checkpoint_follows_multiwozs_dialogues_only_if_it_cloned_them(multiwoz_path, tmp_path):
    data = shutil.copytree(multiwoz_path / "db", tmp_path / "data")

    def write_log(area):
        user = {"dialog_act": {"Hotel-Inform": [["Area", area]]}}
        system = {"dialog_act": {"Hotel-Inform": [["Name", "x"]]}, "metadata": {}}
        with zipfile.ZipFile(data / "train.json.zip", "w") as archive:
            archive.writestr("train.json", json.dumps({"one": {"log": [user, system]}}))

    write_log("north")
    next_stage(data, tmp_path / "plain")
    next_stage(data, tmp_path / "cloned", cloning_epochs=1)
    write_log("south")
    assert next_stage(data, tmp_path / "plain") == 128
    with pytest.raises(InputError, match="other dialogues"):
        next_stage(data, tmp_path / "cloned", cloning_epochs=1)


def test_a_checkpoint_follows_the_model_that_it_started_from(town, tmp_path):
    def save_start(seed):
        save_models(Trainer(town, Settings(), seed, 1).models(), tmp_path / "start")

    for turns in 64, 128:
        save_start(1)
        assert next_stage(None, tmp_path, tmp_path / "start") == turns
    save_start(2)
    with pytest.raises(InputError, match="other start_weights"):
        next_stage(None, tmp_path, tmp_path / "start")


def cut(content):
    return content[: len(content) // 2]


def half_zeroed(content):
    return cut(content).ljust(len(content), b"\0")


def holed(content):
    return content[:500] + bytes(500) + content[1000:]


@pytest.mark.parametrize("damage", [cut, half_zeroed, holed])
def test_a_damaged_data_cache_is_rebuilt(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("PPO_TUNER_CACHE", str(tmp_path / "cache"))
    data = library.write(tmp_path / "data")

    def cloned():
        trainer = Trainer(open_world(data), Settings(cloning_epochs=1), 0, 0)
        list(trainer.run_into(tmp_path))
        return safetensors.torch.save(trainer.policy.state_dict())

    expected, whole = cloned(), {file: file.read_bytes() for file in tmp_path.glob("cache/*")}
    for file, content in whole.items():
        file.write_bytes(damage(content))
    assert cloned() == expected
    assert {file: file.read_bytes() for file in tmp_path.glob("cache/*")} == whole


TOY = """
from ppo_tuner.dialogue.compiled import entry
from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.toy.data import limits

@entry
def total():
    return limits.OWN + limits.MOST_CLEAN_ACTS
"""
LIMITS = "from ppo_tuner.dialogue.environment import (\n    MOST_CLEAN_ACTS,\n)\nOWN = 10\n"
TOTAL = """
from numba.core import event
from ppo_tuner.dialogue.toy.user.steps import total
with event.install_recorder("numba:compile") as compilations:
    print(total(), "compiled" if compilations.buffer else "cached")
"""


@pytest.fixture
def package(shell):
    """A copy of the package, with one more kernel that compiles quickly."""
    root = shell.folder / "ppo_tuner"
    shutil.copytree(ROOT / "ppo_tuner", root, ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in ("user/steps.py", TOY), ("data/limits.py", LIMITS):
        (file := root / "dialogue/toy" / name).parent.mkdir(parents=True)
        file.write_text(text)
    shell.variables |= {
        "NUMBA_CACHE_DIR": str(shell.folder / "numba"),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    return root


@pytest.mark.slow
def test_a_kernel_follows_what_its_module_imports_and_nothing_else(shell, package):
    def total_after(name, old, new):
        replace_text(package / "dialogue" / name, old, new)
        return shell.run("python", "-c", TOTAL).stdout.strip()

    assert shell.run("python", "-c", TOTAL).stdout.strip() == "16 compiled"
    assert total_after("data/corpus.py", "MAX_TASKS = 16", "MAX_TASKS = 17") == "16 cached"
    assert total_after("environment.py", "0.8, 6", "0.8, 7") == "17 compiled"
    assert total_after("toy/data/limits.py", "10", "20") == "27 compiled"
    assert total_after("compiled/random.py", "2.0**-53", "0.5**53") == "27 compiled"


DOUBLING = """
from {module} import {decorator}

@{decorator}
def double(x):
    return 2 * x
"""


def flipped(content):
    """One bit of the machine code, where the file has any, so that it is still a whole pickle."""
    at = content.find(b"ELF") + 100
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


@pytest.mark.parametrize(
    ("module", "decorator"),
    [("ppo_tuner.dialogue.compiled", "entry"), ("ppo_tuner.rl.compiled", "compiled")],
)
def test_damaged_kernels_are_compiled_again(tmp_path, monkeypatch, module, decorator):
    (source := tmp_path / "doubling.py").write_text(
        DOUBLING.format(module=module, decorator=decorator)
    )
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "numba"))

    def compilations():
        """Imports it afresh, as a new process would, and calls it with two types."""
        spec = importlib.util.spec_from_file_location("doubling", source)
        monkeypatch.setitem(
            sys.modules, "doubling", loaded := importlib.util.module_from_spec(spec)
        )
        spec.loader.exec_module(loaded)
        with event.install_recorder("numba:compile") as events:
            assert (loaded.double(4), loaded.double(0.25)) == (8, 0.5)
        return len(events.buffer) // 2  # each has a start and an end

    assert (compilations(), compilations()) == (2, 0)
    for kind, damage, lost in ("nbi", cut, 2), ("1.nbc", cut, 1), ("2.nbc", flipped, 1):
        (file,) = tmp_path.glob(f"numba/**/*.{kind}")
        file.write_bytes(damage(file.read_bytes()))
        assert (compilations(), compilations()) == (lost, 0)


@pytest.mark.slow
def test_without_the_compiler_everything_runs_and_gives_the_same(shell):
    shell.variables |= {"NUMBA_DISABLE_JIT": "1", "PYTHONWARNINGS": "error::RuntimeWarning"}
    printed = shell.run("python", ROOT / "tests/support/sample_work.py").stdout
    plain, compiled = json.loads(printed), sample_work.results()
    np.testing.assert_allclose(plain.pop("entropies"), compiled.pop("entropies"), rtol=1e-4)
    assert plain == compiled
