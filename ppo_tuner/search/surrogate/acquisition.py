"""The surrogate of the results so far, and its acquisition function: what a trial is worth."""

from collections import defaultdict

import numpy as np
from scipy.special import log_ndtr

from ppo_tuner.search.strategy import History
from ppo_tuner.search.surrogate.features import Features
from ppo_tuner.search.surrogate.gaussian_process import Kernel, Posterior
from ppo_tuner.search.surrogate.improvement import OpenRegion
from ppo_tuner.search.surrogate.targets import unskew, warp

_EXPLORATION = 2.0  # standard deviations above the mean
_EDGE = 0.15  # how much of the std a bound loses, for each parameter on one, in a stalled search
_STALL = 8  # complete trials without a new best
_REFIT = 0.1  # the growth in results after which the kernel is fitted again
_MOST_MODELLED = 400  # results; the cost grows with the cube
_MOST_PENDING = 300
_BELOW_WORST = 1.0  # where the hypervolume starts, in standard deviations of the targets
_NUDGE = 1e-6


def _modelled_rows(scores: np.ndarray) -> np.ndarray:
    """Rows of a long history: the best, the latest, and an even sample of the others."""
    rows = np.arange(len(scores))
    if len(rows) <= _MOST_MODELLED:
        return rows
    quarter = _MOST_MODELLED // 4
    best = np.argsort(scores, kind="stable")[-2 * quarter :]
    others = np.setdiff1d(rows, best)
    sample = np.linspace(0, len(others) - quarter - 1, quarter).astype(int)
    return np.concatenate([best, others[sample], others[-quarter:]])


def _stall(history: History, known: np.ndarray) -> int:
    """How many trials have been completed since the best, or the latest on the front."""
    scores = history.scores[known & ~history.pruned]
    best = np.flatnonzero(scores == scores.max(initial=-np.inf))
    return int(len(scores) - 1 - best[-1 if history.values.shape[1] > 1 else 0]) if len(best) else 0


class _Regression:
    def __init__(self, features: Features) -> None:
        self._kernel, self._fitted_at = Kernel(features), 0

    def posterior(
        self, inputs: np.ndarray, targets: np.ndarray, pending: np.ndarray, results: int
    ) -> Posterior:
        if results - self._fitted_at >= _REFIT * min(results, _MOST_MODELLED):
            self._kernel.fit(inputs, targets)
            self._fitted_at = results
        return Posterior(self._kernel, inputs, targets, pending)


class Surrogate:
    """The surrogate is a Gaussian process for each objective and constraint, and one of failures.

    Keeping the failures apart means that a chance crash does not condemn a good region.
    """

    def __init__(self, features: Features) -> None:
        self.features = features
        self._regressions: dict[str, _Regression] = defaultdict(lambda: _Regression(features))

    def update(self, history: History) -> None:
        """Fits the models to a history in which at least one trial has ended."""
        # With failures alone, those are taken as equal results, and the search goes elsewhere.
        known = history.scored if history.scored.any() else history.failed
        scores = history.scores[known]
        kept, stall = np.flatnonzero(known)[_modelled_rows(scores)], _stall(history, known)
        self.is_stalled, self._edge = stall >= _STALL, _EDGE * min(stall / _STALL, 1)
        inputs = self.features(history.points[kept])
        pending = self.features(history.points[~history.scored][-_MOST_PENDING:])
        self._models: list[Posterior] = []

        def add_model(name: str, rows: np.ndarray, targets: np.ndarray) -> None:
            unknown = np.vstack([pending, inputs[~rows]])
            regression = self._regressions[name]
            self._models.append(regression.posterior(inputs[rows], targets, unknown, known.sum()))

        targets = history.values[kept]
        targets[:, np.isnan(targets).all(0)] = 0
        for number, column in enumerate(targets.T):
            rows = ~np.isnan(column)
            column[rows] = warp(column[rows])
            add_model(f"objective {number}", rows, column[rows])
        self._limits = []  # of each modelled constraint, among its targets
        for number, column in enumerate(history.margins[kept].T):
            if (rows := ~np.isnan(column)).any():
                margins, limit = unskew(column[rows])
                self._limits.append(limit)
                add_model(f"constraint {number}", rows, margins)
        self._objectives, self._floor = targets.shape[1], np.nanmin(targets, 0) - _BELOW_WORST
        self._open = OpenRegion(targets[history.feasible[kept]], self._floor)
        self._has_failures = history.scored.any() and history.failed.any()
        if self._has_failures:
            self._models.append(self._model_of_failures(history))

    def acquisition(self, points: np.ndarray) -> np.ndarray:
        """What trying each point is worth. Only the order of the values has a meaning."""
        inputs = self.features(points)
        means, stds = np.stack([model.predict(inputs) for model in self._models], 1)
        stds[: self._objectives] *= self._interior(inputs)[0]
        return self._worth(means, stds)

    def acquisition_with_gradient(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The acquisition at these features, and its gradient [input, feature]."""
        predictions = [model.predict_with_gradients(inputs) for model in self._models]
        found, slopes = (np.stack(each, 1) for each in zip(*predictions, strict=True))
        share, share_slope = self._interior(inputs)
        stds, std_slopes = found[1, : self._objectives], slopes[1, : self._objectives]
        std_slopes[:] = std_slopes * share[:, None] + stds[..., None] * share_slope
        stds *= share
        # The worth depends on a few means and stds, so its slopes by those are found by nudging.
        count = 2 * len(self._models)
        nudges = _NUDGE * np.eye(count, count + 1, 1).reshape(2, -1, count + 1, 1)
        means, stds = (found[:, :, None] + nudges).reshape(2, len(self._models), -1)
        worth = self._worth(means, stds).reshape(count + 1, -1)
        by_moment = (worth[1:] - worth[0]) / _NUDGE
        return worth[0], (by_moment[..., None] * slopes.reshape(count, *inputs.shape)).sum(0)

    def _worth(self, means: np.ndarray, stds: np.ndarray) -> np.ndarray:
        """The acquisition, from the predictions [model, point]."""
        count = self._objectives
        risk = (means[-1] / 2).clip(0, 1) if self._has_failures else 0
        if count == 1 and not self._limits:
            bound = means[0] + _EXPLORATION * stds[0]
            return np.asarray(bound + risk * (self._floor[0] - bound))
        lowered = means[:count] + risk * (self._floor[:, None] - means[:count])
        worth = np.log(self._open.expected_gain(lowered, stds[:count]) * (1 - risk) + 1e-300)
        for model, limit in enumerate(self._limits, count):
            worth += log_ndtr((means[model] - limit) / stds[model])
        return np.asarray(worth)

    def _interior(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The share of each input's std that counts, and its gradient.

        A process knows least at the bounds, though a trial there has neighbours on one side only.
        """
        offset = (2 * inputs - 1) * self.features.ranged
        cube = offset * offset * offset
        share = np.exp(-self._edge * (cube * offset).sum(1))
        return share, -8 * self._edge * cube * share[:, None]

    def _model_of_failures(self, history: History) -> Posterior:
        rows = np.flatnonzero(history.ended)
        kept = rows[_modelled_rows(1.0 * history.failed[rows])]
        inputs, targets = self.features(history.points[kept]), 2.0 * history.failed[kept]
        return self._regressions["failures"].posterior(inputs, targets, inputs[:0], len(rows))
