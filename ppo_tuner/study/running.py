"""The loop of `optimize`: it asks for trials, has a runner run them, and tells the outcomes."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple, Protocol

from ppo_tuner.study.failures import all_fail_alike
from ppo_tuner.study.interrupts import uninterrupted
from ppo_tuner.study.ledger import Ledger
from ppo_tuner.study.outcome import Objective, Outcome, attempt
from ppo_tuner.study.owners import is_gone, this_process
from ppo_tuner.study.trial import Trial, TrialState


class Runner(Protocol):
    """A runner calls one objective on trials, up to `slots` of them at a time."""

    slots: int

    def start(self, trial: Trial) -> None: ...

    def wait(self) -> None:
        """Returns when a trial has ended. Only this call and `close` may be interrupted."""

    def collect(self) -> list[tuple[Trial, Outcome]]:
        """The trials that have ended since the last call."""

    def close(self) -> None:
        """Ends whatever still runs."""


class InProcess:
    """This runner calls the objective itself, so a debugger and all of the caller's state work."""

    slots = 1

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._started: list[Trial] = []
        self._ended: list[tuple[Trial, Outcome]] = []

    def start(self, trial: Trial) -> None:
        self._started.append(trial)

    def wait(self) -> None:
        trial = self._started.pop()
        self._ended.append((trial, attempt(self._objective, trial)))

    def collect(self) -> list[tuple[Trial, Outcome]]:
        ended, self._ended = self._ended, []
        return ended

    def close(self) -> None:
        self._started.clear()


class Ending(NamedTuple):
    """How a call of `run_trials` has ended."""

    is_spent: bool  # the space ran out
    gave_up: bool  # since all its trials failed alike
    failures: list[tuple[Trial, Outcome]]  # empty if one of its trials is complete


class _Tally:
    """The failures of one run, for as long as none of its trials is complete."""

    def __init__(self) -> None:
        self.failures: list[tuple[Trial, Outcome]] = []
        self._ended: list[Trial] = []
        self._has_result = False

    def add(self, trial: Trial, outcome: Outcome) -> None:
        self._has_result |= trial.state is TrialState.COMPLETE
        if self._has_result:
            self._ended, self.failures = [], []
            return
        self._ended.append(trial)
        if trial.state is TrialState.FAILED:
            self.failures.append((trial, outcome))

    def is_hopeless(self, running: int) -> bool:
        """With trials running, it means that no other should start before they have ended."""
        return all_fail_alike(self._ended, expected=running)


def run_trials(
    ledger: Ledger,
    ask: Callable[..., Trial | None],
    runner: Runner,
    n_trials: int | None,
    timeout: float | None,
    on_end: Callable[[Trial], bool | None],
) -> Ending:
    """Runs trials until a budget or the space is spent, or all fail alike, and closes the runner.

    `ask` starts a trial in the ledger, and stores its keyword arguments with it.
    After `timeout` seconds no trial starts, and the running ones finish. The same holds once
    `on_end`, which is called with each trial that has ended, returns True. At any exception, such
    as Ctrl-C, the results that are in are kept, and the other trials count as interrupted.
    """
    left, owner, is_spent = math.inf if n_trials is None else n_trials, this_process(), False
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    running: set[Trial] = set()
    tally = _Tally()

    def may_start() -> bool:
        has_room = left > 0 and len(running) < runner.slots and time.monotonic() < deadline
        return has_room and not tally.is_hopeless(len(running))

    try:
        end_abandoned(ledger)
        while True:
            while may_start():
                with uninterrupted():
                    if (trial := ask(owner=owner)) is None:
                        left, is_spent = 0, True
                        break
                    left -= 1
                    running.add(trial)
                    runner.start(trial)
            if not running:
                return Ending(is_spent, tally.is_hopeless(0), tally.failures)
            runner.wait()
            with uninterrupted():
                for trial, outcome in (ended := runner.collect()):
                    _tell(ledger, trial, outcome)
                    tally.add(trial, outcome)
                    running.remove(trial)
            for trial, _ in ended:
                left = 0 if on_end(trial) else left
    finally:
        try:
            _interrupt(ledger, runner, running)
        finally:
            runner.close()


def _interrupt(ledger: Ledger, runner: Runner, running: set[Trial]) -> None:
    with uninterrupted():
        for trial, outcome in runner.collect():
            if not outcome.failure:  # which the same Ctrl-C may have caused
                _tell(ledger, trial, outcome)
        for trial in sorted(running, key=lambda each: each.number):
            ledger.interrupt(trial, "it was interrupted")


def end_abandoned(ledger: Ledger) -> None:
    """Ends the trials of a process that was killed, which would seem to run for ever."""
    with ledger.transaction():
        for event in ledger.journal.events:
            is_running = "owner" in event and not ledger.trials[event["trial"]].has_ended
            if is_running and is_gone(event["owner"]):
                ledger.interrupt(
                    ledger.trials[event["trial"]], "the process that ran it was killed"
                )


def _tell(ledger: Ledger, trial: Trial, outcome: Outcome) -> None:
    if outcome.pruned:
        ledger.prune(trial)
    elif outcome.failure:
        ledger.revoke(trial, outcome.failure, outcome.traceback)
    else:
        trial.used_seed = outcome.used_seed
        ledger.tell(trial, outcome.result)
