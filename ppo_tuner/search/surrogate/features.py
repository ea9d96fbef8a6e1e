"""Points as the surrogate sees them."""

import math

import numpy as np

from ppo_tuner.space.axes import Axes, Axis

_MOST_ONE_HOT = 1200  # features in all; beyond them, wide choices are projected
_PROJECTED = 64  # features of such a choice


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
        self._axes = axes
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
        varying = [axis.column for axis in axes if len(axis.scale.weights) > 1]
        active = max((~np.isnan(typical[:, varying])).sum(1).mean(), 1)
        self.relevance = np.array([_relevance(axis) / active for axis in axes])

    def __call__(self, points: np.ndarray) -> np.ndarray:
        features = np.empty((len(points), len(self.owners)))
        for axis, first, codes in zip(self._axes, self.first, points.T, strict=True):
            inactive = np.isnan(codes)
            if axis.scale.ordered:
                features[:, first] = np.where(inactive, 0.5, axis.scale.unit(codes))
            elif axis in self._signs:
                signs = self._signs[axis][np.nan_to_num(codes).astype(int)] * ~inactive[:, None]
                features[:, first : first + _PROJECTED] = signs / math.sqrt(2 * _PROJECTED)
            else:
                size = len(axis.scale.weights)
                chosen = (codes[:, None] == np.arange(size)) + inactive[:, None] / size
                features[:, first : first + size] = chosen / math.sqrt(2)
        return features
