"""Points as the surrogate sees them."""

import math

import numpy as np

from ppo_tuner.space.axes import Axes, Axis

_MOST_ONE_HOT = 1200  # features in all; beyond them, wide choices are projected
_PROJECTED = 64  # features of such a choice
_FEW_VALUES = 8


def _relevance(axis: Axis) -> float:
    """The inverse squared length scale expected of this kind of axis, if it were the only one."""
    return 7.2 if axis.scale.dense else 2.7 if axis.scale.ordered else 0.45


class Features:
    """An ordered axis is one feature, from 0 to 1. Any two unordered options lie 1 apart.

    An inactive axis stands at its centre, so it adds no distance between two points that
    both lack it. Where one-hot features would be too many, each option of a wide choice is a
    fixed vector of random signs instead, which keeps the distances nearly the same.
    """

    def __init__(self, axes: Axes, typical: np.ndarray) -> None:
        """`typical` are random points, which show how many axes are active at once."""
        self._ordered = [axis for axis in axes if axis.scale.ordered]
        sizes = [1 if axis.scale.ordered else len(axis.scale.weights) for axis in axes]
        self._signs: dict[Axis, np.ndarray] = {}  # [option, feature]
        if sum(sizes) > _MOST_ONE_HOT:
            for axis, size in zip(axes, sizes, strict=True):
                if size > _PROJECTED:
                    random = np.random.default_rng(axis.column)
                    self._signs[axis] = (
                        2 * random.integers(2, size=(size, _PROJECTED), dtype="i1") - 1
                    )
            sizes = [min(size, _PROJECTED) for size in sizes]
        self.first = np.cumsum(sizes) - sizes  # each axis's first feature
        self.owners = np.repeat(np.arange(len(axes)), sizes)  # each feature's axis
        ordered = np.array([axis.scale.ordered for axis in axes])[self.owners]
        # Those with bounds that every point has. To count a branch's would count against it.
        self.ranged = ordered & np.array([not axis.branch for axis in axes])[self.owners]
        has_many = np.array([len(axis.scale.weights) > _FEW_VALUES for axis in axes])
        self.wide = self.ranged & has_many[self.owners]  # ranges, as against short lists
        self.listed = ~has_many[self.owners]
        projected = np.array([axis in self._signs for axis in axes])[self.owners]
        self._one_hot = np.flatnonzero(~ordered & ~projected)
        self._options = self._one_hot - self.first[self.owners[self._one_hot]]
        spread = ~projected / (math.sqrt(2) * np.array(sizes)[self.owners])
        self._centre = np.where(ordered, 0.5, spread)
        varying = [axis.column for axis in axes if len(axis.scale.weights) > 1]
        active = max((~np.isnan(typical[:, varying])).sum(1).mean(), 1)
        self.relevance = np.array([_relevance(axis) / active for axis in axes])

    def __call__(self, points: np.ndarray) -> np.ndarray:
        features, inactive = np.empty((len(points), len(self.owners))), np.isnan(points)
        for axis in self._ordered:
            features[:, self.first[axis.column]] = axis.scale.unit(points[:, axis.column])
        columns = self.owners[self._one_hot]
        features[:, self._one_hot] = (points[:, columns] == self._options) / math.sqrt(2)
        for axis, signs in self._signs.items():
            first, codes = self.first[axis.column], np.nan_to_num(points[:, axis.column])
            features[:, first : first + _PROJECTED] = signs[codes.astype(int)]
            features[:, first : first + _PROJECTED] /= math.sqrt(2 * _PROJECTED)
        if inactive.any():
            return np.where(inactive[:, self.owners], self._centre, features)
        return features
