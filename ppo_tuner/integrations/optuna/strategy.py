"""The default strategy, for a trial of which the user or the objective decides a part."""

from collections.abc import Callable

import numpy as np

from ppo_tuner.search.remaining import Remaining
from ppo_tuner.search.strategy import History, Proposal
from ppo_tuner.search.surrogate_ppo import Candidates, SurrogatePPO

_MOST_DRAWS = 64  # random points that are looked at for a new one


class TrialStrategy(SurrogatePPO):
    """This strategy puts a trial's fixed values into each candidate, and passes over repeats.

    It may give up while points are left. The sampler then draws one value at a time.
    """

    def __init__(self, remaining: Remaining, random: np.random.Generator) -> None:
        super().__init__(remaining, random)
        self.prepare(np.full(len(self.axes), np.nan), lambda point: True)
        self._screens_all = False  # that is slow, and most spaces never need it

    def prepare(self, pins: np.ndarray, is_new: Callable[[np.ndarray], bool]) -> None:
        """For the next trial: its fixed codes, with NaN elsewhere, and what would be no repeat."""
        self._pins, self._is_new = pins, is_new
        self.free_axes = [axis for axis in self.axes if np.isnan(pins[axis.column])]

    def propose(self, history: History) -> Proposal | None:
        if (proposal := super().propose(history)) is None:
            return None
        if proposal.source == "random":
            point = self._first_new(proposal.point[None])
            if point is None:
                point = self._first_new(self.random_points()[:_MOST_DRAWS])
            return None if point is None else Proposal(point, "random")
        if self._screens_all or self._is_new(proposal.point):
            return proposal
        self._screens_all = True
        return self.propose(history)

    def evaluate(self, points: np.ndarray) -> Candidates:
        points, acquisition = super().evaluate(self._pinned(points))
        if self._screens_all:
            for row in np.flatnonzero(np.isfinite(acquisition)):
                if not self._is_new(points[row]):
                    acquisition[row] = -np.inf
        return Candidates(points, acquisition)

    def _first_new(self, points: np.ndarray) -> np.ndarray | None:
        points = self._pinned(points)
        return next(filter(self._is_new, points[self.remaining.admits(points)]), None)

    def _pinned(self, points: np.ndarray) -> np.ndarray:
        """A fixed parent may switch on parameters that a point lacks, and switch off others."""
        if len(self.free_axes) == len(self.axes):
            return points
        cells = [self.random.integers(len(a.scale.weights), size=len(points)) for a in self.axes]
        drawn = [a.scale.draw(own, self.random) for a, own in zip(self.axes, cells, strict=True)]
        whole = np.where(np.isnan(points), np.transpose(drawn), points)
        whole = np.where(np.isnan(self._pins), whole, self._pins)
        paths = self.axes.paths(whole)
        return np.where(np.transpose([axis.active(paths) for axis in self.axes]), whole, np.nan)
