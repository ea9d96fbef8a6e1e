"""What runs inside a worker process."""

import functools
import os
import pickle
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection
from typing import Any

import psutil

from ppo_tuner.study.outcome import Objective, Outcome, attempt, failed
from ppo_tuner.study.trial import Trial

_WATCH_SECONDS = 0.5


class _RemoteStudy:
    """The study as its worker sees it: each call goes to the study's process, and waits."""

    def __init__(self, pipe: Connection, pickled_objective: bytes) -> None:
        self._pipe, self._pickled, self._lock = pipe, pickled_objective, threading.Lock()

    @functools.cached_property
    def objective(self) -> Objective:
        objective: Objective = pickle.loads(self._pickled)
        return objective

    def report(self, number: int, value: Any, step: int) -> None:
        self._call("report", number, value, step)

    def should_prune(self, number: int) -> bool:
        return bool(self._call("should_prune", number))

    def _call(self, *request: Any) -> Any:
        with self._lock:
            self._pipe.send(request)
            answer = self._pipe.recv()
        if isinstance(answer, Exception):
            raise answer
        return answer


_study: _RemoteStudy


def start(pipe: Connection, pickled_objective: bytes, parent: int) -> None:
    global _study
    _study = _RemoteStudy(pipe, pickled_objective)
    # A terminal sends Ctrl-C to every process. The study's decides what ends.
    signal.signal(signal.SIGINT, lambda number, frame: None)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def run(trial: Trial) -> Outcome:
    trial.host = _study
    try:
        return attempt(_study.objective, trial)
    except BaseException as error:  # such as sys.exit(), or an objective that cannot be loaded
        return failed(error)
    finally:
        sys.stdout.flush()


def _end_with(parent: int) -> None:
    """A worker must not train on for a study that was killed."""
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    try:
        for child in psutil.Process().children(recursive=True):
            child.kill()
    finally:
        os._exit(1)
