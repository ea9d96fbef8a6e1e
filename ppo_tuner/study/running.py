"""The loop of `optimize`: it asks for trials, has a runner run them, and tells the outcomes."""

import math
import time
from collections.abc import Callable, Collection
from typing import NamedTuple

from ppo_tuner.study.failures import all_fail_alike
from ppo_tuner.study.interrupts import uninterrupted
from ppo_tuner.study.ledger import Ask, Ledger
from ppo_tuner.study.outcome import Outcome
from ppo_tuner.study.owners import is_gone, this_process
from ppo_tuner.study.runners.base import Runner
from ppo_tuner.study.trial import Trial, TrialState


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
        if trial.state is TrialState.FAILED and not trial.interrupted:
            self.failures.append((trial, outcome))

    def is_hopeless(self, running: int) -> bool:
        """With trials running, it means that no other should start before they have ended."""
        return all_fail_alike(self._ended, expected=running)


def run_trials(
    ledger: Ledger,
    ask: Ask,
    runner: Runner,
    n_trials: int | None,
    timeout: float | None,
    on_end: Callable[[Trial], bool | None],
    adopted: Collection[Trial] = (),
) -> Ending:
    """Runs trials until a budget or the space is spent, or all fail alike, and closes the runner.

    The runner has `adopted` some trials already, and they count among the `n_trials`.
    After `timeout` seconds no trial starts, and the running ones finish. The same holds once
    `on_end`, which is called with each trial that has ended, returns True. At any exception, such
    as Ctrl-C, the results that are in are kept, and the other trials count as interrupted.
    """
    left, owner, is_spent = math.inf if n_trials is None else n_trials, this_process(), False
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    running, left, is_stopping = set(adopted), left - len(adopted), False
    tally = _Tally()

    def may_start() -> bool:
        has_room = left > 0 and len(running) < runner.slots and time.monotonic() < deadline
        return has_room and not (is_spent or is_stopping or tally.is_hopeless(len(running)))

    try:
        end_abandoned(ledger, spared=running)
        while True:
            while may_start():
                with uninterrupted():
                    if (trial := ask(owner=owner)) is None:
                        is_spent = True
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
            for trial, outcome in ended:
                if outcome.interrupted:  # so it is asked for again
                    left, is_spent = left + 1, False
                elif on_end(trial):
                    is_stopping = True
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


def end_abandoned(ledger: Ledger, spared: Collection[Trial] = ()) -> None:
    """Ends the trials of a process that was killed, which would seem to run for ever."""
    with ledger.transaction():
        for event in ledger.journal.events:
            is_running = "owner" in event and not ledger.trials[event["trial"]].has_ended
            if (
                is_running
                and ledger.trials[event["trial"]] not in spared
                and is_gone(event["owner"])
            ):
                ledger.interrupt(
                    ledger.trials[event["trial"]], "the process that ran it was killed"
                )


def _tell(ledger: Ledger, trial: Trial, outcome: Outcome) -> None:
    if outcome.pruned:
        ledger.prune(trial)
    elif outcome.failure and outcome.interrupted:
        ledger.interrupt(trial, outcome.failure)
    elif outcome.failure:
        ledger.revoke(trial, outcome.failure, outcome.traceback)
    else:
        trial.used_seed = outcome.used_seed
        ledger.tell(trial, outcome.result)
