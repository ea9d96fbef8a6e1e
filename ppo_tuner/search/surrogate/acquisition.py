"""The surrogate of the results so far, and its acquisition function: an upper confidence bound."""

import numpy as np
from scipy.special import ndtri

from ppo_tuner.search.ranks import ranks
from ppo_tuner.search.strategy import History
from ppo_tuner.search.surrogate.features import Features
from ppo_tuner.search.surrogate.gaussian_process import Kernel, Posterior

_EXPLORATION = 2.0  # standard deviations above the mean
_CAP = 3.0  # how far a target may lie above its Gaussian rank
_REFIT = 0.05  # the growth in results after which the kernel is fitted again
_MOST_MODELLED = 400  # results; the cost grows with the cube
_MOST_PENDING = 300


def warp(scores: np.ndarray) -> np.ndarray:
    """Standardised targets that neither the metric's scale nor its outliers can distort.

    The worse half becomes Gaussian ranks. The better half keeps its spacing, up to a cap.
    """
    scaled = scores / (abs(scores).max() or 1)
    gaussian = ndtri(ranks(scores, scores))
    above = scaled - np.median(scaled)
    better = above > 0
    if better.any():
        spaced = above[better] * np.median(gaussian[better]) / np.median(above[better])
        gaussian[better] = np.minimum(spaced, gaussian[better] + _CAP)
    return np.asarray((gaussian - gaussian.mean()) / (gaussian.std() or 1))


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
    """The surrogate is two Gaussian processes: one of the results, and one of the failures.

    Keeping them apart means that a chance crash does not condemn a good region.
    """

    def __init__(self, features: Features) -> None:
        self.features = features
        self._of_results, self._of_failures = _Regression(features), _Regression(features)

    def update(self, history: History) -> None:
        """Fits both models to a history in which at least one trial has ended."""
        points, values, scored, ended = (
            history.points,
            history.values,
            history.complete,
            history.ended,
        )
        unknown = self.features(points[~scored][-_MOST_PENDING:])
        # With failures alone, those are taken as equal results, and the search goes elsewhere.
        rows = np.flatnonzero(scored if scored.any() else ended)
        kept = rows[_modelled_rows(values[rows])]
        targets = warp(values[kept])
        self._results = self._of_results.posterior(
            self.features(points[kept]), targets, unknown, len(rows)
        )
        self._failures, self._worst = None, targets.min() - 1
        if scored.any() and (ended & ~scored).any():
            rows = np.flatnonzero(ended)
            kept = rows[_modelled_rows(1.0 * ~scored[rows])]
            self._failures = self._of_failures.posterior(
                self.features(points[kept]), 2.0 * ~scored[kept], unknown[:0], len(rows)
            )

    def acquisition(self, points: np.ndarray) -> np.ndarray:
        """The upper confidence bound of each point's warped result, lowered by its risk."""
        inputs = self.features(points)
        mean, std = self._results.predict(inputs)
        bound = mean + _EXPLORATION * std
        if self._failures is None:
            return np.asarray(bound)
        risk = (self._failures.predict(inputs).mean / 2).clip(0, 1)
        return np.asarray(bound + risk * (self._worst - bound))

    def acquisition_with_gradient(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The acquisition at these features, and its gradient [input, feature]."""
        found, slopes = self._results.predict_with_gradients(inputs)
        bound = found.mean + _EXPLORATION * found.std
        slope = slopes.mean + _EXPLORATION * slopes.std
        if self._failures is None:
            return bound, slope
        found, slopes = self._failures.predict_with_gradients(inputs)
        risk, loss = (found.mean / 2).clip(0, 1), self._worst - bound
        by_risk = loss * ((risk > 0) & (risk < 1)) / 2
        return bound + risk * loss, slope * (1 - risk)[:, None] + slopes.mean * by_risk[:, None]
