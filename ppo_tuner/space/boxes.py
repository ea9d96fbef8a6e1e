"""Boxes are parts of a space that have one range of codes for each axis."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ppo_tuner.space.axes import Axes, Axis
from ppo_tuner.space.scales import Continuous


class Boxes(NamedTuple):
    low: np.ndarray  # [box, axis]
    high: np.ndarray  # the same; it belongs to the range

    @classmethod
    def whole(cls, axes: Axes) -> "Boxes":
        """One box that is the whole space."""
        return cls(
            np.array([[axis.scale.first[0] for axis in axes]]),
            np.array([[axis.scale.last[-1] for axis in axes]]),
        )

    def rows(self, index: np.ndarray | slice) -> "Boxes":
        return Boxes(self.low[index], self.high[index])

    def joined(self, others: "Boxes") -> "Boxes":
        return Boxes(np.vstack([self.low, others.low]), np.vstack([self.high, others.high]))

    def activity(self, axes: Sequence[Axis]) -> tuple[np.ndarray, np.ndarray]:
        """Whether all these axes are active throughout each box, and whether they may be in it."""
        surely, maybe = np.ones((2, len(self.low)), bool)
        for parent, option in {a.branch for axis in axes for a in axis.lineage if a.branch}:
            low, high = self.low[:, parent.column], self.high[:, parent.column]
            surely &= (low == option) & (high == option)
            maybe &= (low <= option) & (option <= high)
        return surely, maybe

    def halves(self, columns: np.ndarray, axes: Axes) -> "Boxes":
        """Each box cut in two along its own column, where it must have several codes."""
        cut = np.arange(len(columns)), columns
        low, high = self.low[cut], self.high[cut]
        whole = np.array([not isinstance(axis.scale, Continuous) for axis in axes])[columns]
        middle = np.minimum(low + (high - low) / 2, np.nextafter(high, -np.inf))
        middle = np.where(whole, np.floor(middle), middle)
        after = np.maximum(middle + whole, np.nextafter(middle, np.inf))
        lower, upper = Boxes(self.low, self.high.copy()), Boxes(self.low.copy(), self.high)
        lower.high[cut], upper.low[cut] = middle, after
        return lower.joined(upper)

    def draw(self, axes: Axes, random: np.random.Generator) -> np.ndarray:
        """A point in each box."""
        points = np.empty(self.low.shape)
        for axis, low, high in zip(axes, self.low.T, self.high.T, strict=True):
            points[:, axis.column] = axis.scale.draw_between(low, high, random)
            if axis.branch:
                parent, option = axis.branch
                points[points[:, parent.column] != option, axis.column] = np.nan
        return points
