"""The surrogate of the results so far, and its acquisition function: what a trial is worth."""

import functools
import math

import numpy as np
from scipy.special import erfcx, log_ndtr

from ppo_tuner.search.strategy import History
from ppo_tuner.search.surrogate.experience import Experience
from ppo_tuner.search.surrogate.features import Features
from ppo_tuner.search.surrogate.gaussian_process import Kernel, Posterior
from ppo_tuner.search.surrogate.guesses import Guess, Hunch, Informed, Middle
from ppo_tuner.search.surrogate.improvement import OpenRegion
from ppo_tuner.search.surrogate.targets import (
    MOST_MODELLED,
    among_the_good,
    modelled_rows,
    unskew,
    warp,
)

_EXPLORATION = 2.0  # standard deviations above the mean
_NOISY_EXPLORATION = 1.5
_MIDDLE = 0.8  # what a bound is taken to cost in noise, in standard deviations of the targets
_HUNCH = 0.5  # the spread of the random likings for options, in the same unit
_FADING = 50  # results, after which half of each is left
_EDGE = 0.15  # how much of the std a bound loses, for each parameter on one, in a stalled search
_STALL = 8  # complete trials without a new best
_REFIT = 0.1  # the growth in results after which the kernel is fitted again
_MOST_PENDING = 300
_BELOW_WORST = 1.0  # where the hypervolume starts, in standard deviations of the targets
_FAILURE = 2.0  # a failure's target, where a result's is 0, so that they spread as the others do
_LEAST_GAIN = 1e-300  # keeps its logarithm finite


def _stall(history: History, known: np.ndarray) -> int:
    """How many trials have been completed since the best, or the latest on the front."""
    scores = history.scores[known & ~history.pruned]
    best = np.flatnonzero(scores == scores.max(initial=-np.inf))
    return int(len(scores) - 1 - best[-1 if history.values.shape[1] > 1 else 0]) if len(best) else 0


class _Regression:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel, self._fitted_at = kernel, 0

    def posterior(
        self, inputs: np.ndarray, targets: np.ndarray, pending: np.ndarray, results: int
    ) -> Posterior:
        if results - self._fitted_at >= _REFIT * min(results, MOST_MODELLED):
            self._kernel.fit(inputs, targets)
            self._fitted_at = results
        return Posterior(self._kernel, inputs, targets, pending)


class Surrogate:
    """The surrogate is a Gaussian process for each objective and constraint, and one of failures.

    Keeping the failures apart means that a chance crash does not condemn a good region.
    """

    def __init__(self, features: Features, random: np.random.Generator) -> None:
        self.features, self._random = features, random
        self.experience: Experience | None = None
        self.is_misled = False  # by that
        self._regressions: dict[tuple[str, bool], _Regression] = {}

    def update(self, history: History) -> None:
        """Fits the models to a history in which at least one trial has ended."""
        # With failures alone, those are taken as equal results, and the search goes elsewhere.
        known = history.scored if history.scored.any() else history.failed
        scores = history.scores[known]
        kept, stall = np.flatnonzero(known)[modelled_rows(scores)], _stall(history, known)
        self.is_stalled, self._edge = stall >= _STALL, _EDGE * min(stall / _STALL, 1)
        self._exploration = _NOISY_EXPLORATION if history.is_noisy else _EXPLORATION
        inputs = self.features(history.points[kept])
        pending = self.features(history.points[~history.scored][-_MOST_PENDING:])
        self._models: list[Posterior | Informed] = []

        def model(name: str, rows: np.ndarray, targets: np.ndarray, is_noisy: bool) -> Posterior:
            unknown = np.vstack([pending, inputs[~rows]])
            regression = self._regression(name, is_noisy)
            return regression.posterior(inputs[rows], targets, unknown, known.sum())

        targets = history.values[kept]
        targets[:, np.isnan(targets).all(0)] = 0
        for number, column in enumerate(targets.T):
            rows, name = ~np.isnan(column), f"objective {number}"
            # A front has a use for the worse half too.
            is_noisy = history.is_noisy and targets.shape[1] == 1
            own = column[rows] = (among_the_good if is_noisy else warp)(column[rows])
            guesses: dict[Guess, float] = {}
            if self.experience and not number:  # the related tasks' scores are of the first
                guesses = self.experience.weights(inputs[rows], own, self._random)
                self.is_misled = self.experience.misleads(inputs[rows], own)
            if is_noisy:
                left = _FADING / (_FADING + known.sum())
                guesses[Middle(self.features, self._random)] = _MIDDLE * left
                guesses[Hunch(self.features, self._random)] = _HUNCH * left
            fit = functools.partial(model, name, rows, is_noisy=is_noisy)
            self._models.append(Informed(guesses, inputs[rows], own, fit))
        self._limits = []  # of each modelled constraint, among its targets
        for number, column in enumerate(history.margins[kept].T):
            if (rows := ~np.isnan(column)).any():
                margins, limit = unskew(column[rows])
                self._limits.append(limit)
                self._models.append(model(f"constraint {number}", rows, margins, False))
        self._objectives, self._floor = targets.shape[1], np.nanmin(targets, 0) - _BELOW_WORST
        self._open = OpenRegion(targets[history.feasible[kept]], self._floor)
        self._has_failures = history.failed.any() and (history.scored & ~history.failed).any()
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
        means, stds = np.stack([found for found, _ in predictions], 1)
        mean_slopes, std_slopes = np.stack([slopes for _, slopes in predictions], 1)
        share, share_slope = self._interior(inputs)
        for model in range(self._objectives):
            std_slopes[model] *= share[:, None]
            std_slopes[model] += stds[model, :, None] * share_slope
            stds[model] *= share
        by_mean, by_std = self._worth_slopes(means, stds)
        gradient = by_mean[..., None] * mean_slopes + by_std[..., None] * std_slopes
        return self._worth(means, stds), gradient.sum(0)

    def _worth(self, means: np.ndarray, stds: np.ndarray) -> np.ndarray:
        """The acquisition, from the predictions [model, point]."""
        count, risk = self._objectives, self._risk(means)
        if count == 1 and not self._limits:
            bound = means[0] + self._exploration * stds[0]
            return np.asarray(bound + risk * (self._floor[0] - bound))
        # By the square, as a front often lies at the edge of a region that fails.
        lowered = means[:count] + risk**2 * (self._floor[:, None] - means[:count])
        worth = np.log(self._open.expected_gain(lowered, stds[:count]) * (1 - risk) + _LEAST_GAIN)
        for model, limit in enumerate(self._limits, count):
            worth += log_ndtr((means[model] - limit) / stds[model])
        return np.asarray(worth)

    def _worth_slopes(self, means: np.ndarray, stds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The derivatives of `_worth` [model, point], by the means and by the stds."""
        count, risk = self._objectives, self._risk(means)
        by_mean, by_std = np.zeros_like(means), np.zeros_like(stds)
        drop = self._floor[:, None] - means[:count]
        if count == 1 and not self._limits:
            by_mean[0], by_std[0] = 1 - risk, self._exploration * (1 - risk)
            by_risk = drop[0] - self._exploration * stds[0]
        else:
            lowered = means[:count] + risk**2 * drop
            gain = self._open.expected_gain(lowered, stds[:count])
            gain_by_mean, gain_by_std = self._open.gain_slopes(lowered, stds[:count])
            likely_gain = gain * (1 - risk) + _LEAST_GAIN
            by_lowered = gain_by_mean * (1 - risk) / likely_gain
            by_mean[:count] = by_lowered * (1 - risk**2)
            by_std[:count] = gain_by_std * (1 - risk) / likely_gain
            by_risk = 2 * risk * (by_lowered * drop).sum(0) - gain / likely_gain
        for model, limit in enumerate(self._limits, count):
            z = (means[model] - limit) / stds[model]
            by_z = math.sqrt(2 / math.pi) / erfcx(-z / math.sqrt(2))  # the slope of log_ndtr
            by_mean[model], by_std[model] = by_z / stds[model], -by_z * z / stds[model]
        if self._has_failures:
            by_mean[-1] = np.where((risk > 0) & (risk < 1), by_risk / _FAILURE, 0)
        return by_mean, by_std

    def _risk(self, means: np.ndarray) -> np.ndarray:
        """Each point's chance of giving no result."""
        if not self._has_failures:
            return np.zeros(means.shape[1])
        return np.asarray((means[-1] / _FAILURE).clip(0, 1))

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
        kept = rows[modelled_rows(history.failed[rows].astype(float))]
        inputs = self.features(history.points[kept])
        targets = np.where(history.failed[kept], _FAILURE, 0)
        return self._regression("failures", False).posterior(inputs, targets, inputs[:0], len(rows))

    def _regression(self, name: str, is_noisy: bool) -> _Regression:
        if (name, is_noisy) not in self._regressions:
            relevance = self.experience.relevance if self.experience else None
            kernel = Kernel(self.features, is_noisy, relevance)
            self._regressions[name, is_noisy] = _Regression(kernel)
        return self._regressions[name, is_noisy]
