"""What a study's trials say, in the arrays and curves that the search works on."""

from collections.abc import Sequence

import numpy as np

from ppo_tuner.search import pruning
from ppo_tuner.search.curves import Curve, estimate_results
from ppo_tuner.search.strategy import History
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.trial import Trial, TrialState


class Evidence:
    """This reads trials for a strategy and for the pruning rule, and keeps their curves."""

    def __init__(self, objectives: Objectives) -> None:
        self._objectives = objectives
        self._curves: dict[Trial, Curve] = {}

    def history(self, trials: Sequence[Trial], points: np.ndarray) -> History:
        objectives, constraints = self._objectives, self._objectives.constraints
        complete, pruned = (
            [row for row, trial in enumerate(trials) if trial.state is state]
            for state in (TrialState.COMPLETE, TrialState.PRUNED)
        )
        finished = [trials[row] for row in complete]
        values = np.full((len(trials), len(objectives.names)), np.nan)
        margins = np.full((len(trials), len(constraints.texts)), np.nan)
        values[complete] = objectives.gains(finished)
        scored = [trials[row] for row in complete + pruned]  # Optuna's pruned ones may have metrics
        margins[complete + pruned] = constraints.margins(
            objectives.metrics(scored, constraints.names)
        )
        if pruned and (len(objectives.names) == 1 or not complete):
            values[pruned, 0] = estimate_results(
                [self._curve(trials[row]) for row in pruned],
                [self._curve(trial) for trial in finished],
                values[complete, 0],
            )
        failed = np.array([self._has_failed(trial) for trial in trials], bool)
        return History(points, values, np.isin(range(len(trials)), pruned), failed, margins)

    def should_prune(self, trial: Trial, trials: Sequence[Trial]) -> bool:
        """The curve shows only the first objective. A trial may be on the front for another."""
        if len(self._objectives.names) > 1:
            return False
        finished = self._objectives.feasible(trials)
        return pruning.should_prune(
            self._curve(trial),
            [self._curve(each) for each in finished],
            self._objectives.gains(finished)[:, 0],
        )

    def _has_failed(self, trial: Trial) -> bool:
        """A pruned trial has, unless its reports give an estimate of its whole result."""
        if trial.state is TrialState.PRUNED:
            return not trial.intermediate_values or len(self._objectives.names) > 1
        return trial.state is TrialState.FAILED and not trial.interrupted

    def _curve(self, trial: Trial) -> Curve:
        curve = self._curves.get(trial)
        if curve is None or curve.reports != len(trial.intermediate_values):
            sign = self._objectives.signs[0]
            curve = self._curves[trial] = Curve(trial.intermediate_values, sign)
        return curve
