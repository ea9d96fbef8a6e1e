"""Starts NNI's manager, and ends it together with everything that it started."""

import contextlib
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from nni.experiment import Experiment, RunMode
from nni.runtime.log import silence_stdout

from ppo_tuner.common.processes import kill_processes, marks, ours_first
from ppo_tuner.errors import InputError
from ppo_tuner.integrations.nni.config import Config
from ppo_tuner.integrations.nni.rest import Rest
from ppo_tuner.integrations.nni.server import Server

MANAGER_ERRORS = "nnictl_stderr.log"
_FIRST_PORT = 8080
_STOP_SECONDS = 30
_NOTICE_SECONDS = 6  # the slowest training service looks at its budget every 5
_PORT_TRIES = 5


class StartError(Exception):
    """The manager did not come up. Its logs may hold the cause."""


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except (OSError, OverflowError):
            return False
    return True


def choose_port(wanted: int | None, config: Config) -> int:
    needed = 1 if config.local else 2  # other training services want the next one too
    for port in [wanted] if wanted else range(_FIRST_PORT, _FIRST_PORT + 100):
        if all(map(_is_free, range(port, port + needed))):
            return port
    also = "" if config.local else " or the next"
    raise InputError(f"Port {wanted or _FIRST_PORT}{also} is in use. Choose another with --port.")


class Manager:
    """The manager is NNI's server for one experiment, which starts the tuner and the trials."""

    def __init__(
        self, config: Config, port: int | None, public: bool, resumes: Path | None = None
    ) -> None:
        """`port` is None for the first free one. `resumes` is a stopped experiment's folder."""
        silence_stdout()
        self.config, self._wanted_port, self._resumes = config, port, resumes
        self._server = Server(public)
        self._experiment = Experiment(config.nni, resumes and resumes.name)
        self._experiment._action = "resume" if resumes else "create"
        self._experiment._is_mended = True  # so entry_points.py leaves it to us
        self.folder = Path(
            config.nni.canonical_copy().experiment_working_directory, self._experiment.id
        )
        self._log_sizes = {log.name: log.stat().st_size for log in self.folder.glob("log/*")}

    @property
    def rest(self) -> Rest:
        return self._server.rest

    @property
    def _process(self) -> subprocess.Popen[bytes] | None:
        return self._server.process

    def log(self, name: str) -> list[str]:
        """A log's lines since this start."""
        try:
            with (self.folder / "log" / name).open("rb") as file:
                file.seek(self._log_sizes.get(name, 0))
                return file.read().decode(errors="replace").splitlines()
        except OSError:
            return []

    def noted(self, event: str) -> str | None:
        """The detail of an event, if preload.js has told of it."""
        start = f"ppo-tuner: {event}: "
        lines = (line for line in self.log(MANAGER_ERRORS) if line.startswith(start))
        return next((line.removeprefix(start) for line in lines), None)

    def was_stopped(self) -> bool:
        """Whether someone has asked NNI to stop, as `nnictl stop` does."""
        return self.noted("stopping") in ("REST request", "SIGTERM", "SIGINT")

    def exit_status(self) -> int | None:
        """Returns None while the manager runs, after giving it a second to exit."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._process.wait(1) if self._process else None
        return None

    def tuner_is_alive(self) -> bool:
        assert self._process is not None
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(self._process.pid).children():
                with contextlib.suppress(psutil.Error):
                    if "--exp_params" in child.cmdline():
                        return True
        return False

    @contextlib.contextmanager
    def running(self, variables: dict[str, str]) -> Iterator[None]:
        """Runs the experiment within the block. Trials get `variables` in their environment."""
        try:
            self._start({"PATH": ours_first(), **marks(self.folder), **variables})
            yield
        finally:
            self._stop()

    def _start(self, variables: dict[str, str]) -> None:
        with self._server.starting(variables):
            try:
                self._start_on_a_free_port()
                if self._resumes:
                    self._set_budgets()
            except (OSError, RuntimeError) as error:
                raise StartError(f"NNI did not start: {error}.") from None

    def _start_on_a_free_port(self) -> None:
        for tries_left in reversed(range(_PORT_TRIES)):
            port = choose_port(self._wanted_port, self.config)
            try:
                self._experiment.start(port, run_mode=RunMode.Detach)
                return
            except RuntimeError:
                self._server.process = None
                if _is_free(port) or not tries_left:  # else another search has just taken it
                    raise
                self._experiment._stop_logging()

    def _set_budgets(self) -> None:
        """A resumed manager keeps its stored config, and may be DONE until it sees a change."""
        trials, duration, stored = self.config.max_trials, self.config.duration, self.rest.config()
        if (trials, duration) == (
            stored.get("maxTrialNumber"),
            stored.get("maxExperimentDuration"),
        ):
            return
        if trials:
            self.rest.set_budget(trials)
        if duration:
            self.rest.set_duration(duration)
        deadline = time.monotonic() + _NOTICE_SECONDS
        while self.rest.get("check-status")["status"] == "DONE" and time.monotonic() < deadline:
            time.sleep(0.1)

    def _stop(self) -> None:
        try:
            if self._process and self._process.poll() is None and self._experiment._proc:
                # The manager's own way out stores the experiment, for `nnictl view`.
                with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                    self.rest.stop(_STOP_SECONDS)
                    self._process.wait(_STOP_SECONDS)
        finally:
            kill_processes(self.folder)  # it leaves the children of trials running
