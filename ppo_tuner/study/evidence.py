"""What a study's trials say, in the arrays and curves that the search works on."""

import heapq
import math
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ppo_tuner.search import pruning
from ppo_tuner.search.curves import Curve, are_jagged, estimate_results, steadied
from ppo_tuner.search.strategy import History
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.trial import Trial, TrialState

_LATEST, _EARLIER_BEST = 64, 16  # complete trials, which the pruning rule compares with


class Noise(NamedTuple):
    """What a study knows of its trials' luck."""

    is_likely: bool  # that a configuration would give another result if it ran again
    calls_for_repeats: bool  # it has been seen, or the trials use their seeds


def noise_of(groups: Iterable[Sequence[Trial]], evidence: "Evidence") -> Noise:
    """`groups` has the trials of each configuration. Those that ran twice have the last word."""
    complete = [[trial for trial in group if trial.value is not None] for group in groups]
    if repeated := [group for group in complete if len(group) > 1]:
        differ = any(not _are_alike(group[0], other) for group in repeated for other in group[1:])
        return Noise(differ, differ)
    trials = [trial for group in complete for trial in group]
    if any(trial.used_seed for trial in trials):
        return Noise(is_likely=True, calls_for_repeats=True)
    return Noise(are_jagged([evidence.curve(each) for each in trials]), calls_for_repeats=False)


def _are_alike(one: Trial, other: Trial) -> bool:
    """Their curves count too, since a score with a ceiling is often reached twice."""
    steps = one.intermediate_values.keys() & other.intermediate_values.keys()
    pairs = [(one.intermediate_values[step], other.intermediate_values[step]) for step in steps]
    return all(
        math.isclose(a, b) or (math.isnan(a) and math.isnan(b))
        for a, b in [(one.value or 0.0, other.value or 0.0), *pairs]
    )


class Evidence:
    """This reads trials for a strategy and for the pruning rule, and keeps their curves."""

    def __init__(self, objectives: Objectives) -> None:
        self.objectives = objectives
        self._curves: dict[Trial, Curve] = {}

    def values(self, trials: Sequence[Trial], is_noisy: bool) -> np.ndarray:
        """The trials' objectives [trial, objective], signed so that higher is better.

        A pruned trial may have an estimate of the first. In noise, a curve's whole end counts.
        """
        complete, pruned = _rows(trials, TrialState.COMPLETE), _rows(trials, TrialState.PRUNED)
        values = np.full((len(trials), len(self.objectives.names)), np.nan)
        values[complete] = self.objectives.gains([trials[row] for row in complete])
        finished = [self.curve(trials[row]) for row in complete] if is_noisy or pruned else []
        if is_noisy:
            values[complete, 0] = steadied(values[complete, 0], finished)
        if pruned and (len(self.objectives.names) == 1 or not complete):
            curves = [self.curve(trials[row]) for row in pruned]
            values[pruned, 0] = estimate_results(curves, finished, values[complete, 0])
        return values

    def history(self, trials: Sequence[Trial], points: np.ndarray, is_noisy: bool) -> History:
        constraints, pruned = self.objectives.constraints, _rows(trials, TrialState.PRUNED)
        scored = _rows(trials, TrialState.COMPLETE) + pruned  # Optuna's pruned may have metrics
        margins = np.full((len(trials), len(constraints.texts)), np.nan)
        margins[scored] = constraints.margins(
            self.objectives.metrics([trials[row] for row in scored], constraints.names)
        )
        failed = np.array([self._has_failed(trial) for trial in trials], bool)
        values, is_pruned = self.values(trials, is_noisy), np.isin(range(len(trials)), pruned)
        return History(points, values, is_pruned, failed, margins, is_noisy)

    def should_prune(self, trial: Trial, trials: Sequence[Trial]) -> bool:
        """The curve shows only the first objective. A trial may be on the front for another."""
        if len(self.objectives.names) > 1:
            return False
        complete = [each for each in trials if each.value is not None]
        if len(complete) > _LATEST:  # a verdict must not cost more as the study grows
            first = heapq.nlargest if self.objectives.maximize else heapq.nsmallest
            best = first(_EARLIER_BEST, complete[:-_LATEST], attrgetter("value"))
            complete, trials = [*best, *complete[-_LATEST:]], trials[complete[-_LATEST].number :]
        finished = self.objectives.feasible(complete)
        return pruning.should_prune(
            self.curve(trial),
            [self.curve(each) for each in finished],
            self.objectives.gains(finished)[:, 0],
            stopped=len(_rows(trials, TrialState.PRUNED)),
        )

    def _has_failed(self, trial: Trial) -> bool:
        """A pruned trial has, unless its reports give an estimate of its whole result."""
        if trial.state is TrialState.PRUNED:
            return not trial.intermediate_values or len(self.objectives.names) > 1
        return trial.state is TrialState.FAILED and not trial.interrupted

    def curve(self, trial: Trial) -> Curve:
        curve = self._curves.get(trial)
        if curve is None or curve.reports != len(trial.intermediate_values):
            sign = self.objectives.signs[0]
            curve = self._curves[trial] = Curve(trial.intermediate_values, sign)
        return curve


def _rows(trials: Sequence[Trial], state: TrialState) -> list[int]:
    return [row for row, trial in enumerate(trials) if trial.state is state]
