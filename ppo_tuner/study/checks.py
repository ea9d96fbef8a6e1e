"""Checks the arguments of `Study`'s calls, and says why one cannot be answered."""

import os
from collections import Counter
from numbers import Integral
from pathlib import Path
from typing import Any

from ppo_tuner.errors import InputError
from ppo_tuner.study.journal import JOURNAL_NAME
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.trial import Trial, TrialState

PathLike = str | os.PathLike[str]


def running_trial(trial: Trial | int, trials: list[Trial]) -> Trial:
    number = trial.number if isinstance(trial, Trial) else trial
    is_known = isinstance(number, Integral) and 0 <= number < len(trials)
    if not is_known or (isinstance(trial, Trial) and trial.start_time != trials[number].start_time):
        raise InputError(f"{trial!r} is no trial of this study. Give one that ask() returned.")
    if (own := trials[number]).has_ended:
        raise InputError(f"Trial {number} is {own.state.value} already. Tell each trial once.")
    return own


def journal_path(storage: PathLike) -> Path:
    if "://" in str(storage):
        raise InputError(f"The storage is {storage!r}. Give a folder, such as 'search', not a URL.")
    return Path(storage).expanduser().absolute() / JOURNAL_NAME


def ending_of(state: str | None, value: Any) -> TrialState:
    endings = [each for each in TrialState if each is not TrialState.RUNNING]
    if state is not None and state not in endings:
        raise InputError(f"The state is {state!r}. Give 'pruned' or 'failed', or a value alone.")
    ending = TrialState(state or "complete")
    if value is not None and ending is not TrialState.COMPLETE:
        raise InputError(f"A {ending.value} trial has no result. Give a value or a state.")
    return ending


def why_none_is_best(trials: list[Trial], objectives: Objectives) -> str:
    if complete := sum(trial.state is TrialState.COMPLETE for trial in trials):
        texts = " and ".join(map(repr, objectives.constraints.texts))
        return f"None of the {complete} complete trials meets {texts}. Run more, or loosen that."
    if causes := Counter(trial.failure for trial in trials if trial.failure):
        cause, count = causes.most_common(1)[0]
        return f"No trial is complete. Of {len(trials)}, {count} failed so: {cause}"
    if trials and all(trial.state is TrialState.PRUNED for trial in trials):
        return f"All {len(trials)} trials were pruned, or stopped by trial_timeout."
    return "No trial is complete yet. Call optimize, or ask and tell."
