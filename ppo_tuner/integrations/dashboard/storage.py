"""Copies a search into an Optuna storage in memory."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.storages import InMemoryStorage
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, create_trial
from optuna.trial import TrialState as OptunasState

from ppo_tuner.report.columns import on_log_scale
from ppo_tuner.report.search import Search
from ppo_tuner.space.objects import stored
from ppo_tuner.study.table import flatten
from ppo_tuner.study.trial import Trial, TrialState

_STATES = {
    TrialState.RUNNING: OptunasState.RUNNING,
    TrialState.COMPLETE: OptunasState.COMPLETE,
    TrialState.PRUNED: OptunasState.PRUNED,
    TrialState.FAILED: OptunasState.FAIL,
}


def _parameters(trial: Trial) -> dict[str, Any]:
    """Optuna's options are plain values."""
    flat = flatten(stored(trial.params or {}))
    return {name: json.dumps(v) if isinstance(v, list) else v for name, v in flat.items()}


def _distribution(values: Sequence[Any], is_logarithmic: bool) -> BaseDistribution:
    """It spans the values that were tried, since the space may have changed on the way."""
    if not all(type(each) in (int, float) and math.isfinite(each) for each in values):
        return CategoricalDistribution(sorted(dict.fromkeys(values), key=str))
    low, high = min(values), max(values)
    kind = IntDistribution if all(type(each) is int for each in values) else FloatDistribution
    return kind(low, high, log=is_logarithmic and low > 0)


def _frozen(
    trial: Trial, search: Search, distributions: dict[str, BaseDistribution]
) -> FrozenTrial:
    params, objectives = _parameters(trial), search.objectives
    facts = {"seed": trial.given_seed, "source": trial.source, "failure": trial.failure}
    metrics = {name: value for name, value in trial.metrics.items() if name not in objectives.names}
    attributes, state = facts | metrics | trial.user_attrs, trial.state
    if state is TrialState.COMPLETE and not objectives.feasible([trial]):
        # The dashboard would take it for the best, whatever constraints Optuna knows of.
        attributes |= trial.metrics | {"score": trial.value, "failure": "it breaks a constraint"}
        state = TrialState.FAILED
    frozen = create_trial(
        state=_STATES[state],
        values=trial.values if state is TrialState.COMPLETE else None,
        params=params,
        distributions={name: distributions[name] for name in params},
        user_attrs={name: value for name, value in attributes.items() if value is not None},
        intermediate_values=dict(trial.intermediate_values),
    )
    if trial.start_time:
        frozen.datetime_start = datetime.fromtimestamp(trial.start_time)
    if trial.end_time and trial.has_ended:
        frozen.datetime_complete = datetime.fromtimestamp(trial.end_time)
    return frozen


def as_storage(search: Search) -> InMemoryStorage:
    """Its one study has the id 0, and its trials have our numbers."""
    storage, objectives, tried = InMemoryStorage(), search.objectives, defaultdict(list)
    ways = [StudyDirection.MAXIMIZE if s > 0 else StudyDirection.MINIMIZE for s in objectives.signs]
    study = storage.create_new_study(ways, search.title)
    names = ["score" if name == "default" else name for name in objectives.names]
    Study(search.title, storage).set_metric_names(names)
    for trial in search.trials:
        for name, value in _parameters(trial).items():
            tried[name].append(value)
    logarithmic = set(on_log_scale(search.space))
    distributions = {name: _distribution(each, name in logarithmic) for name, each in tried.items()}
    by_number = {trial.number: trial for trial in search.trials}
    for number in range(max(by_number, default=-1) + 1):
        # A results folder leaves out those that were interrupted, and ran again.
        left_out = Trial(number, {}, "interrupted", TrialState.FAILED)
        storage.create_new_trial(
            study, _frozen(by_number.get(number, left_out), search, distributions)
        )
    return storage
