"""What runs inside a worker process."""

import faulthandler
import functools
import io
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any

from ppo_tuner.common.offspring import Offspring
from ppo_tuner.study.outcome import Objective, Outcome, attempt, failed
from ppo_tuner.study.runners.pickling import with_pickled_error
from ppo_tuner.study.trial import Trial

_WATCH_SECONDS = 0.5
BEGUN = "begun"  # says that the imports are done; it has no answer, as the study may be proposing
DISMISSAL = b""  # sent in place of a trial


class _RemoteStudy:
    """The study as its worker sees it: each call goes to the study's process, and waits."""

    def __init__(self, calls: Connection, pickled: bytes) -> None:
        self._calls, self._pickled, self._lock = calls, pickled, threading.Lock()
        self._pid = os.getpid()

    @functools.cached_property
    def _loaded(self) -> tuple[Objective, list[Any]]:
        objective, options = pickle.loads(self._pickled)
        return objective, options

    def run(self, pickled_trial: bytes) -> Outcome:
        status: int | None
        try:
            objective, options = self._loaded
            trial: Trial = _TrialUnpickler(pickled_trial, options).load()
            trial.host = self
            with self._lock:
                self._calls.send((BEGUN,))
            outcome = attempt(objective, trial)
            status = 1 if outcome.failure else 0
        except SystemExit as stop:
            outcome, status = failed(stop), stop.code if isinstance(stop.code, int | None) else 1
        except BaseException as error:  # such as that of an objective that cannot be loaded
            outcome, status = failed(error), 1
        sys.stdout.flush()
        if os.getpid() != self._pid:  # a fork has left the objective, and must not answer for it
            os._exit(status or 0)
        return with_pickled_error(outcome)

    def report_all(self, number: int, reports: Sequence[tuple[Any, int]]) -> None:
        self._call("report_all", number, reports)

    def should_prune(self, number: int) -> bool:
        return bool(self._call("should_prune", number))

    def set_user_attr(self, number: int, key: str, value: Any) -> None:
        self._call("set_user_attr", number, key, value)

    def _call(self, *request: Any) -> Any:
        with self._lock:
            self._calls.send(request)
            answer = self._calls.recv()
        if isinstance(answer, Exception):
            raise answer
        return answer


class _TrialUnpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, options: list[Any]) -> None:
        super().__init__(io.BytesIO(pickled))
        self._options = options

    def persistent_load(self, index: Any) -> Any:
        return self._options[index]


def serve(jobs: Connection, calls: Connection, pickled: bytes, parent: int, mark: str) -> None:
    """Runs the trials that come through `jobs`, until it is dismissed.

    Args:
        calls: The line on which trials report to the study.
        pickled: The objective, with the options that are objects.
        mark: The environment variable by which this process's offspring are known.
    """
    # A terminal sends Ctrl-C to every process. The study's decides what ends.
    signal.signal(signal.SIGINT, lambda number, frame: None)
    faulthandler.enable()
    study = _RemoteStudy(calls, pickled)
    watcher = threading.Thread(target=_end_with, args=(parent, mark), daemon=True)
    watcher.start()
    try:
        while (job := jobs.recv_bytes()) != DISMISSAL:
            jobs.send(study.run(job))
    except (EOFError, ConnectionError):  # the study was killed
        watcher.join()


def _end_with(parent: int, mark: str) -> None:
    """A worker must not train on for a study that was killed."""
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    try:
        Offspring(os.getpid(), mark).kill()
    finally:
        os._exit(1)
