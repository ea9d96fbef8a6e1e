"""The expected improvement of a Pareto front's hypervolume (Emmerich et al. 2006).

With one objective the front is the best value, and this is plain expected improvement.
"""

import math

import numpy as np
from scipy.special import ndtr

from ppo_tuner.search.ranks import dominated_by

_MOST_BOXES = 64
_TAIL = 8.0  # standard deviations, beyond which a distance counts by its logarithm


def _expected_excess(mean: np.ndarray, std: np.ndarray, level: np.ndarray) -> np.ndarray:
    """E[max(Y - level, 0)] for a normal Y. Far below the level it is tiny, but still ordered."""
    z = _tamed((mean - level) / std)
    return np.asarray(std * (z * ndtr(z) + _density(z)))


def _excess_slopes(
    mean: np.ndarray, std: np.ndarray, level: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Those of `_expected_excess`, by the mean and by the std."""
    distance = (mean - level) / std
    z = _tamed(distance)
    by_mean = ndtr(z) / (1 + np.maximum(-distance - _TAIL, 0))
    return by_mean, z * ndtr(z) + _density(z) - distance * by_mean


def _tamed(z: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum(z, -_TAIL) - np.log1p(np.maximum(-z - _TAIL, 0)))


def _density(z: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-z * z / 2) / math.sqrt(2 * math.pi))


class OpenRegion:
    """The region above a reference point that no result dominates, cut into boxes.

    Where many objectives would need too many boxes, the smallest are left out.
    """

    def __init__(self, results: np.ndarray, reference: np.ndarray) -> None:
        """`results` are [result, objective], higher is better. There may be none."""
        low, high = reference[None], np.full((1, len(reference)), np.inf)
        ceiling = np.vstack([results, reference]).max(0) + 1
        front = results[dominated_by(results) == 0]
        for point in np.unique(front, axis=0)[::-1]:
            low, high = _without(low, high, point)
            largest = np.argsort(-(np.minimum(high, ceiling) - low).prod(1), kind="stable")
            low, high = low[largest[:_MOST_BOXES]], high[largest[:_MOST_BOXES]]
        self._edges = []  # for each objective: the levels, and each box's low and high among them
        for ends in np.stack([low, high]).transpose(2, 0, 1):
            levels, places = np.unique(ends.ravel(), return_inverse=True)
            self._edges.append((levels[:-1, None], *places.reshape(2, -1)))  # the last is infinite

    def expected_gain(self, means: np.ndarray, stds: np.ndarray) -> np.ndarray:
        """The volume of it that each point is expected to dominate, given [objective, point]."""
        return np.asarray(self._sides(means, stds).prod(0).sum(0))

    def gain_slopes(self, means: np.ndarray, stds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of the expected gain [objective, point], by the means and by the stds."""
        sides = self._sides(means, stds)
        by_mean, by_std = np.empty_like(means), np.empty_like(stds)
        for objective, (levels, low, high) in enumerate(self._edges):
            faces = np.delete(sides, objective, 0).prod(0)
            at_levels = _excess_slopes(means[objective], stds[objective], levels)
            by_mean[objective], by_std[objective] = (
                (faces * _across(each, low, high)).sum(0) for each in at_levels
            )
        return by_mean, by_std

    def _sides(self, means: np.ndarray, stds: np.ndarray) -> np.ndarray:
        """How far each point is expected to reach into each box [objective, box, point]."""
        sides = [
            _across(_expected_excess(mean, std, levels), low, high)
            for (levels, low, high), mean, std in zip(self._edges, means, stds, strict=True)
        ]
        return np.asarray(np.maximum(sides, 0))


def _across(at_levels: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The fall of an excess [level, point] across each box. At infinity it is 0."""
    padded = np.vstack([at_levels, np.zeros(at_levels.shape[1])])
    return np.asarray(padded[low] - padded[high])


def _without(low: np.ndarray, high: np.ndarray, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The boxes [box, objective] that are left of these, without all that the point dominates."""
    touched = (low < point).all(1)
    lows, highs = [low[~touched]], [high[~touched]]
    low, high = low[touched], high[touched]
    for objective, level in enumerate(point):
        above = high[:, objective] > level
        lows.append(np.where(np.arange(len(point)) == objective, level, low[above]))
        highs.append(high[above])
        high[:, objective] = np.minimum(high[:, objective], level)
    return np.vstack(lows), np.vstack(highs)
