"""The report's table of trials, and its summary of the metrics beside the score."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ppo_tuner.study.metric import read_metric
from ppo_tuner.study.table import flatten
from ppo_tuner.study.trial import Trial, TrialState

_MOST_ROWS, _MOST_METRICS, _MOST_PARAMETERS = 200, 24, 40


class Metric(NamedTuple):
    name: str
    values: np.ndarray  # [trial]; NaN where it is absent or no number
    lowest: float
    median: float
    highest: float


class Row(NamedTuple):
    trial: Trial
    is_infeasible: bool  # it is complete, but breaks a constraint
    metrics: Mapping[str, Any]
    parameters: Mapping[str, Any]


class Listing(NamedTuple):
    rows: list[Row]
    metrics: list[str]  # the names of the columns
    parameters: list[str]
    is_whole: bool  # False if rows or columns were left out


def other_metrics(trial: Trial) -> dict[str, Any]:
    return {name: value for name, value in flatten(trial.metrics).items() if name != "default"}


def _names(parts: Iterable[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(name for part in parts for name in part))


def read_metrics(trials: Sequence[Trial]) -> list[Metric]:
    """The first metrics that some trial has reported as a number."""
    reported, found = [other_metrics(trial) for trial in trials], []
    for name in _names(reported)[:_MOST_METRICS]:
        values = np.array([read_metric(each.get(name)) for each in reported], float)
        if known := sorted(values[~np.isnan(values)].tolist()):
            # This mean is exact, where a sum of the two in the middle could overflow.
            median = statistics.mean([known[(len(known) - 1) // 2], known[len(known) // 2]])
            found.append(Metric(name, values, known[0], median, known[-1]))
    return found


def list_trials(trials: Sequence[Trial], ranked: Sequence[Trial]) -> Listing:
    """The `ranked`, feasible ones first. Then the others by their state and how far they got."""
    states = [TrialState.COMPLETE, TrialState.PRUNED, TrialState.RUNNING, TrialState.FAILED]
    rest = sorted(
        set(trials) - set(ranked),
        key=lambda each: (states.index(each.state), -(each.last_step or 0), each.number),
    )
    listed = [*ranked, *rest][:_MOST_ROWS]
    rows = [
        Row(
            each,
            nth >= len(ranked) and each.value is not None,
            other_metrics(each),
            flatten(each.params or {}),
        )
        for nth, each in enumerate(listed)
    ]
    metrics, parameters = _names(r.metrics for r in rows), _names(r.parameters for r in rows)
    is_whole = (
        len(rows) == len(trials)
        and len(metrics) <= _MOST_METRICS
        and len(parameters) <= _MOST_PARAMETERS
    )
    return Listing(rows, metrics[:_MOST_METRICS], parameters[:_MOST_PARAMETERS], is_whole)
