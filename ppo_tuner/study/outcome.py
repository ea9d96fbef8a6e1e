"""Calls an objective on one trial, and says what came of it. Workers import little else."""

import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

from ppo_tuner.common.text import readable
from ppo_tuner.study.metric import plain
from ppo_tuner.study.trial import Trial, TrialPruned

Objective = Callable[[Trial], Any]


class Outcome(NamedTuple):
    result: Any = None
    pruned: bool = False
    failure: str | None = None
    traceback: str | None = None


def failed(error: BaseException) -> Outcome:
    cause = readable(f"{type(error).__name__}: {error}".removesuffix(": "))
    inner = error.__traceback__ and error.__traceback__.tb_next  # without the frame that caught it
    lines = traceback.format_exception(type(error), error, inner)
    return Outcome(failure=cause, traceback="".join(lines))


def attempt(objective: Objective, trial: Trial) -> Outcome:
    try:
        return Outcome(plain(objective(trial)))
    except TrialPruned:
        return Outcome(pruned=True)
    except Exception as error:
        return failed(error)
