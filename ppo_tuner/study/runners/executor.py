"""Runs trials on any `concurrent.futures.Executor`, such as that of a Dask cluster."""

import copy
import logging
import math
import pickle
import threading
import time
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from pathlib import Path
from typing import Any

from ppo_tuner.common.text import readable
from ppo_tuner.errors import InputError
from ppo_tuner.study.interrupts import uninterrupted
from ppo_tuner.study.outcome import Objective, Outcome, failed
from ppo_tuner.study.runners.base import Runner
from ppo_tuner.study.runners.mail import Call, Inbox, Outbox, longer
from ppo_tuner.study.runners.pickling import pickled_objective, with_pickled_error
from ppo_tuner.study.trial import Trial, copied

_log = logging.getLogger(__name__)

_PATIENCE = 30.0  # seconds, for the study's verdict on pruning

_Returned = tuple[Outcome, list[Call]]


class _Task:
    """One trial. It is pickled only if the executor does so, and then by value, as for workers.

    It is no dataclass or tuple, since Dask would take those apart.
    """

    def __init__(
        self, objective: Objective, trial: Trial, mail: Path, options: Sequence[Any] = ()
    ) -> None:
        self.objective, self.trial, self.mail, self.options = objective, trial, mail, options

    def __reduce__(self) -> Any:
        return _unpickled, (pickled_objective(self.objective, self.options, self.trial), self.mail)


def _unpickled(pickled: bytes, mail: Path) -> _Task:
    objective, trial = pickle.loads(pickled)
    return _Task(objective, trial, mail)


def run_trial(task: _Task) -> _Returned:
    outbox = Outbox(task.mail, _PATIENCE)
    try:
        outcome = outbox.run(task.objective, task.trial)
    except SystemExit as stop:  # which would end the executor's worker
        outcome = failed(stop)
    return with_pickled_error(outcome), outbox.unsent


class OnExecutor(Runner):
    """This runner submits each trial as a task. The executor stays its owner's to shut down.

    A task cannot be killed. One that runs longer than `seconds` counts as pruned at once, and ends
    at its next report.
    """

    def __init__(
        self,
        objective: Objective,
        slots: int,
        executor: Executor,
        options: Sequence[Any],
        seconds: float | None,
    ) -> None:
        super().__init__(slots)
        self._objective, self._executor, self._options = objective, executor, options
        self._seconds, self._is_warned = seconds or math.inf, False
        self._running: dict[Future[_Returned], Inbox] = {}
        self._news = threading.Event()
        self._broken: BaseException | None = None

    def start(self, trial: Trial) -> None:
        own, inbox = copy.copy(trial), Inbox(trial)  # a thread must not change the study's
        own.params, own.intermediate_values, own.user_attrs = copied(trial.params), {}, {}
        task = _Task(self._objective, own, inbox.path, self._options)
        try:
            future = self._executor.submit(run_trial, task)
        except Exception as error:
            inbox.close()
            raise _unusable(error) from error
        self._running[future] = inbox
        future.add_done_callback(lambda _: self._news.set())

    def wait(self) -> None:
        pause = 0.0
        while not self._ended:
            self._news.wait(pause)
            self._news.clear()
            with uninterrupted():
                heard = [self._follow(future) for future in list(self._running)]
            pause = longer(0 if any(heard) else pause)

    def collect(self) -> list[tuple[Trial, Outcome]]:
        for future in list(self._running):
            if future.done() and not future.cancelled() and not future.exception():
                self._follow(future)
        return super().collect()

    def close(self) -> None:
        with uninterrupted():
            while self._running:
                future, inbox = self._running.popitem()
                future.cancel()
                inbox.close()
        if self._broken:
            raise _unusable(self._broken) from self._broken

    def _follow(self, future: Future[_Returned]) -> bool:
        """Says whether its trial has made a call."""
        inbox, is_done = self._running[future], future.done()
        has_called = inbox.hear()
        if is_done:
            self._end(future, self._outcome(future))
        elif inbox.begun and time.monotonic() > inbox.begun + self._seconds:
            self._end(future, Outcome(pruned=True))
        return has_called

    def _outcome(self, future: Future[_Returned]) -> Outcome:
        try:
            outcome, unsent = future.result()
        except (BrokenExecutor, CancelledError) as error:
            self.slots, self._broken = 0, error
            # A trial that breaks one executor after another must not hold up the search for ever.
            is_suspect = isinstance(error, BrokenExecutor) and self._running[future].trial.retried
            return Outcome(failure="its executor broke while it ran", interrupted=not is_suspect)
        except InputError:
            raise
        except Exception as error:  # as when Dask has lost several workers to it
            return failed(error)
        if unsent and not self._is_warned:
            self._is_warned = True
            _log.warning(
                "The executor's workers cannot reach %s, so trials are neither pruned nor timed. "
                "Give the study a storage on a file system that they share.",
                self._running[future].path.parents[1],
            )
        self._running[future].take(unsent)
        return outcome

    def _end(self, future: Future[_Returned], outcome: Outcome) -> None:
        (inbox := self._running.pop(future)).close()
        self._ended.append((inbox.trial, outcome))


def _unusable(error: BaseException) -> InputError:
    if isinstance(error, InputError):
        return error
    return InputError(
        f"The executor runs no more trials: {readable(repr(error))}. The results so far are kept. "
        "With a new executor, the search goes on with the trials that were running."
    )
