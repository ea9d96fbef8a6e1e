"""Tells a search whose objective is broken from one that has only met a bad region."""

import contextlib
import pickle
import re
from collections import Counter
from collections.abc import Sequence

from ppo_tuner.errors import InputError
from ppo_tuner.study.outcome import Outcome
from ppo_tuner.study.trial import Trial, TrialState

# Even if three quarters of a space fail, only one search in 300 begins with so many failures.
_ALIKE = 20
_EXCEPTION = re.compile(r"[\w.]+(?=:|$)")
_NUMBER = re.compile(r"[-+]?(\d[\d.]*(e[-+]?\d+)?|\b(nan|inf)\b)")


def kind_of_failure(trial: Trial) -> str:
    """The name of its exception, or else its cause without the numbers in it."""
    failure = trial.failure or ""
    return named[0] if (named := _EXCEPTION.match(failure)) else _NUMBER.sub("#", failure)


def all_fail_alike(trials: Sequence[Trial], expected: int = 0) -> bool:
    """Whether a search should give up: 20 trials have ended, and all with one kind of failure.

    Running and interrupted trials are passed over. `expected` more are taken to fail alike.
    """
    ended = [trial for trial in trials if trial.has_ended and not trial.interrupted]
    if len(ended) + expected < _ALIKE or any(t.state is not TrialState.FAILED for t in ended):
        return False
    return len(set(map(kind_of_failure, ended))) == 1


def commonest_cause(failures: Sequence[tuple[Trial, Outcome]]) -> Exception:
    """The exception that most of these trials raised, or else an error that gives their cause."""
    kind, count = Counter(kind_of_failure(trial) for trial, _ in failures).most_common(1)[0]
    trial, outcome = next(each for each in failures if kind_of_failure(each[0]) == kind)
    if isinstance(outcome.error, Exception):
        return outcome.error
    where = f"\n{trial.traceback.rstrip()}" if trial.traceback else ""
    summary = InputError(
        f"{count} trials failed as trial {trial.number} did: {trial.failure}{where}"
    )
    if outcome.error is not None:
        with contextlib.suppress(Exception):  # many an exception cannot be rebuilt from its pickle
            error: Exception = pickle.loads(outcome.error)
            error.__cause__ = summary  # which has the worker's traceback
            return error
    return summary
