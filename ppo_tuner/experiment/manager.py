"""Starts NNI's manager, and ends it together with everything that it started."""

import contextlib
import functools
import os
import socket
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import psutil
from nni.experiment import Experiment, RunMode, launcher
from nni.runtime.log import silence_stdout

from ppo_tuner.errors import InputError
from ppo_tuner.experiment.job import Job
from ppo_tuner.trials.client import call_manager

_FIRST_PORT = 8080
_START_SECONDS = 60
_STOP_SECONDS = 10
# Every process of an experiment inherits this variable, orphans included.
_MARK = "PPO_TUNER_EXPERIMENT"


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


def choose_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else range(_FIRST_PORT, _FIRST_PORT + 100):
        if _is_free(port):
            return port
    raise InputError(f"Port {wanted or _FIRST_PORT} is in use. Choose another with --port.")


def loopback_option() -> str:
    """The entry of NODE_OPTIONS that keeps NNI's server on 127.0.0.1."""
    script = Path(__file__).with_name("loopback.js").as_posix().replace('"', r"\"")
    return f'--require="{script}"'


def _environment(job: Job) -> dict[str, str]:
    def extended(name: str, first: str, separator: str) -> str:
        return separator.join(filter(None, [first, os.environ.get(name)]))

    return {
        # Trials take `python` from PATH, where this environment may not be.
        "PATH": extended("PATH", str(Path(sys.executable).parent), os.pathsep),
        # A proxy would divert NNI's calls to its own manager.
        "no_proxy": ",".join(
            filter(None, ["localhost,127.0.0.1", os.getenv("no_proxy") or os.getenv("NO_PROXY")])
        ),
        "NODE_OPTIONS": extended("NODE_OPTIONS", loopback_option() if job.local else "", " "),
    }


class Manager:
    def __init__(self, job: Job, port: int) -> None:
        silence_stdout()
        self._job, self._port, self._mark = job, port, uuid.uuid4().hex
        self._experiment = Experiment(job.config)
        self.url = f"http://127.0.0.1:{port}"
        self.folder = Path(
            job.config.canonical_copy().experiment_working_directory, self._experiment.id
        )

    @contextlib.contextmanager
    def running(self, variables: dict[str, str]) -> Iterator[None]:
        """Trials get `variables` in their environment."""
        try:
            self._start({**_environment(self._job), **variables, _MARK: self._mark})
            yield
        finally:
            self._stop()

    def _start(self, variables: dict[str, str]) -> None:
        # NNI gives its manager 3 seconds to start, too few on a busy machine.
        patient = functools.partial(launcher._check_rest_server, retry=_START_SECONDS)
        with (
            mock.patch.dict(os.environ, variables),
            mock.patch.object(launcher, "_check_rest_server", patient),
        ):
            try:
                self._experiment.start(self._port, run_mode=RunMode.Detach)
            except (OSError, RuntimeError) as error:
                raise InputError(
                    f"NNI did not start: {error}. See {self.folder / 'log'}."
                ) from None

    def get(self, path: str) -> Any:
        return call_manager("GET", f"{self.url}/api/v1/nni/{path}")

    def tuner_is_alive(self) -> bool:
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(self._experiment._proc.pid).children():
                with contextlib.suppress(psutil.Error):
                    if "--exp_params" in " ".join(child.cmdline()):  # it runs in a shell
                        return True
        return False

    def _stop(self) -> None:
        try:
            if process := self._experiment._proc:
                # The manager's own way out stores the experiment, for `nnictl view`.
                with contextlib.suppress(OSError, psutil.Error):
                    call_manager("DELETE", f"{self.url}/api/v1/nni/experiment", None, _STOP_SECONDS)
                    psutil.Process(process.pid).wait(_STOP_SECONDS)
        finally:
            # It leaves the children of trials running.
            leftovers = list(self._processes())
            for leftover in leftovers:
                with contextlib.suppress(psutil.Error):
                    leftover.kill()
            psutil.wait_procs(leftovers, timeout=1)

    def _processes(self) -> Iterator[psutil.Process]:
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.pid != os.getpid() and process.environ().get(_MARK) == self._mark:
                    yield process
