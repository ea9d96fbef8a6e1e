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
    z = (mean - level) / std
    z = np.maximum(z, -_TAIL) - np.log1p(np.maximum(-z - _TAIL, 0))
    return np.asarray(std * (z * ndtr(z) + np.exp(-z * z / 2) / math.sqrt(2 * math.pi)))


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
        volumes = np.ones(1)
        for (levels, low, high), mean, std in zip(self._edges, means, stds, strict=True):
            excess = np.vstack([_expected_excess(mean, std, levels), np.zeros(len(mean))])
            volumes = volumes * np.maximum(excess[low] - excess[high], 0)
        return np.asarray(volumes.sum(0))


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
