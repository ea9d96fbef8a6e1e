"""Calls an objective on one trial, and says what came of it. Workers import little else."""

import sys
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

from ppo_tuner.common.text import readable, readable_lines
from ppo_tuner.study.metric import plain
from ppo_tuner.study.trial import Trial, TrialPruned

Objective = Callable[[Trial], Any]

# Begins a failure that other parameters would not mend, so that a search stops at once.
HOPELESS = "the command cannot give a score: "


class Outcome(NamedTuple):
    result: Any = None
    pruned: bool = False
    failure: str | None = None
    traceback: str | None = None
    error: Exception | bytes | None = None  # what was raised; from a worker, it comes pickled
    used_seed: bool = False  # a worker has only a copy of the trial
    interrupted: bool = False  # the failure is not its own, so it runs again


class TrialFailed(Exception):  # noqa: N818 (as TrialPruned)
    """An objective of ours raises this with a cause that needs no traceback."""


def is_pruning(error: BaseException) -> bool:
    """Optuna's exception counts too. Whoever raises that has imported it."""
    optunas = getattr(sys.modules.get("optuna.exceptions"), "TrialPruned", TrialPruned)
    return isinstance(error, TrialPruned | optunas)


def failed(error: BaseException) -> Outcome:
    inner = error.__traceback__ and error.__traceback__.tb_next  # without the frame that caught it
    described = traceback.TracebackException(type(error), error, inner)
    cause = readable(f"{type(error).__name__}: {described}".removesuffix(": "))
    shown = readable_lines(raw := "".join(described.format()))
    # Raised again, an exception whose text steers a terminal would reach one.
    kept = error if isinstance(error, Exception) and shown == raw else None
    _release_variables(error)
    return Outcome(failure=cause, traceback=shown, error=kept)


def _release_variables(error: BaseException | None) -> None:
    """An exception that is kept must not keep its frames' variables, such as a model on a GPU."""
    waiting, seen = [error], set[int]()
    while waiting:
        if (each := waiting.pop()) is not None and id(each) not in seen:
            seen.add(id(each))
            traceback.clear_frames(each.__traceback__)
            waiting += [each.__cause__, each.__context__]


def attempt(objective: Objective, trial: Trial) -> Outcome:
    try:
        return Outcome(plain(objective(trial)), used_seed=trial.used_seed)
    except TrialFailed as error:
        return Outcome(failure=str(error))
    except Exception as error:
        return Outcome(pruned=True) if is_pruning(error) else failed(error)
