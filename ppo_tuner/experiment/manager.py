"""Starts NNI's manager, and ends it together with everything that it started."""

import contextlib
import functools
import os
import socket
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import psutil
from nni.experiment import Experiment, RunMode, launcher
from nni.runtime.log import silence_stdout

from ppo_tuner.errors import InputError
from ppo_tuner.experiment.job import Job
from ppo_tuner.rest import Rest

_FIRST_PORT = 8080
_START_SECONDS = 60
_STOP_SECONDS = 10
_NOTICE_SECONDS = 6  # the slowest training service looks at its budget every 5
# Every process of an experiment inherits this variable, orphans included.
_MARK = "PPO_TUNER_EXPERIMENT"


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except (OSError, OverflowError):
            return False
    return True


def choose_port(wanted: int | None, job: Job) -> int:
    needed = 1 if job.local else 2  # other training services want the next one too
    for port in [wanted] if wanted else range(_FIRST_PORT, _FIRST_PORT + 100):
        if all(map(_is_free, range(port, port + needed))):
            return port
    also = "" if job.local else " or the next"
    raise InputError(f"Port {wanted or _FIRST_PORT}{also} is in use. Choose another with --port.")


def preload_option() -> str:
    """The entry of NODE_OPTIONS that keeps NNI's server on 127.0.0.1."""
    script = Path(__file__).with_name("preload.js").as_posix().replace('"', r"\"")
    return f'--require="{script}"'


def _extended(name: str, first: str, separator: str) -> str:
    return separator.join(filter(None, [first, os.environ.get(name)]))


def trial_path() -> str:
    """Trials take `python` from PATH, where this environment may not be."""
    return _extended("PATH", str(Path(sys.executable).parent), os.pathsep)


def kill_processes(experiment: Path) -> None:
    """All that belong to the experiment in that folder."""
    killed = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.pid != os.getpid() and process.environ().get(_MARK) == str(experiment):
                process.kill()
                killed.append(process)
    psutil.wait_procs(killed, timeout=1)


def read_lines(log: Path) -> list[str]:
    try:
        return log.read_text(encoding="utf-8", errors="replace").rstrip().splitlines()
    except OSError:
        return []


class Manager:
    def __init__(self, job: Job, port: int, public: bool, resumes: Path | None = None) -> None:
        """`resumes` is the folder of a stopped experiment."""
        silence_stdout()
        self.job, self._port, self._resumes = job, port, resumes
        self.public = public or job.workers_are_elsewhere
        self.rest = Rest(f"http://127.0.0.1:{port}")
        self._experiment = Experiment(job.config, resumes and resumes.name)
        self._experiment._action = "resume" if resumes else "create"
        self.folder = Path(
            job.config.canonical_copy().experiment_working_directory, self._experiment.id
        )
        self.mark = {_MARK: str(self.folder)}
        self._old_lines = {log.name: len(read_lines(log)) for log in self.folder.glob("log/*")}

    def log(self, name: str) -> list[str]:
        """Its lines since this start."""
        return read_lines(self.folder / "log" / name)[self._old_lines.get(name, 0) :]

    @contextlib.contextmanager
    def running(self, variables: dict[str, str]) -> Iterator[None]:
        """Trials get `variables` in their environment."""
        try:
            self._start(self._environment() | variables)
            yield
        finally:
            self._stop()

    def _environment(self) -> dict[str, str]:
        exempt = os.getenv("no_proxy") or os.getenv("NO_PROXY")
        return {
            "PATH": trial_path(),
            # A proxy would divert NNI's calls to its own manager.
            "no_proxy": ",".join(filter(None, ["localhost,127.0.0.1", exempt])),
            "NODE_OPTIONS": _extended("NODE_OPTIONS", preload_option(), " "),
            "PPO_TUNER_PUBLIC": "1" if self.public else "",
            **self.mark,
        }

    def _start(self, variables: dict[str, str]) -> None:
        # NNI gives its manager 3 seconds to start, too few on a busy machine.
        patient = functools.partial(launcher._check_rest_server, retry=_START_SECONDS)
        with (
            mock.patch.dict(os.environ, variables),
            mock.patch.object(launcher, "_check_rest_server", patient),
        ):
            try:
                self._experiment.start(self._port, run_mode=RunMode.Detach)
                if self._resumes and self.job.config.max_trial_number:
                    self._set_budget(self.job.config.max_trial_number)
            except (OSError, RuntimeError) as error:
                raise InputError(
                    f"NNI did not start: {error}. See {self.folder / 'log'}."
                ) from None

    def _set_budget(self, trials: int) -> None:
        """A resumed manager keeps its stored config, and may be DONE until it sees the change."""
        self.rest.set_budget(trials)
        if trials > len(self.rest.get("trial-jobs")):
            deadline = time.monotonic() + _NOTICE_SECONDS
            while self.rest.get("check-status")["status"] == "DONE" and time.monotonic() < deadline:
                time.sleep(0.1)

    def tuner_is_alive(self) -> bool:
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(self._experiment._proc.pid).children():
                with contextlib.suppress(psutil.Error):
                    if "--exp_params" in child.cmdline():
                        return True
        return False

    def _stop(self) -> None:
        try:
            if process := self._experiment._proc:
                # The manager's own way out stores the experiment, for `nnictl view`.
                with contextlib.suppress(OSError, psutil.Error):
                    self.rest.stop(_STOP_SECONDS)
                    psutil.Process(process.pid).wait(_STOP_SECONDS)
        finally:
            kill_processes(self.folder)  # it leaves the children of trials running
