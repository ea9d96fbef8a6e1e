"""Finds the points of constraints too tight for sampling, by branch and prune."""

from collections.abc import Callable

import numpy as np

from ppo_tuner.space.axes import Axes
from ppo_tuner.space.boxes import Boxes
from ppo_tuner.space.constraints import Constraints
from ppo_tuner.space.scales import Grid

_BATCH = 8192  # boxes times axes, judged in one round
_FEWEST_BOXES = 16  # in one round
_ROUNDS = 2000  # for one point, before giving up
_POOL = 256  # feasible boxes that are enough to choose from
_POOL_ROUNDS = 64  # spent on filling the pool, once it has a box


class Solver:
    """It halves boxes, and drops those in which a constraint cannot hold.

    No feasible point is ever dropped unseen, so having no box left proves that none remains.
    """

    def __init__(
        self,
        axes: Axes,
        constraints: Constraints,
        admits: Callable[[np.ndarray], np.ndarray],
        pinned: np.ndarray | None = None,
    ) -> None:
        """`admits` says which points are still wanted. `pinned` fixes the codes that it has."""
        self._axes, self._constraints, self._admits = axes, constraints, admits
        start = Boxes.whole(axes)
        self._spans = np.where(start.high > start.low, start.high - start.low, 1)
        self._grids = np.array([isinstance(axis.scale, Grid) for axis in axes])
        if pinned is not None:
            start = Boxes(*(np.where(np.isnan(pinned), end, pinned) for end in start))
        self._undecided = [start]  # a stack, so that the search goes deep first
        self._feasible = start.rows(slice(0))
        self._batch = max(_BATCH // len(axes), _FEWEST_BOXES)
        self.gave_up = False  # the last `find` ended with neither a point nor a proof

    def find(self, random: np.random.Generator) -> np.ndarray | None:
        """A feasible point that is admitted. Each call goes on where the last one ended."""
        self.gave_up = False
        for done in range(_ROUNDS):
            if self._undecided and len(self._feasible.low) < _POOL:
                self._prune(random)
                if done < _POOL_ROUNDS:
                    continue
            if len(self._feasible.low):
                if (point := self._take(random)) is not None:
                    return point
            elif not self._undecided:
                return None
        self.gave_up = True
        return None

    def draw(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Feasible points from the boxes found so far, if there are any, admitted or not."""
        known = len(self._feasible.low)
        rows = random.integers(known, size=count if known else 0)
        return self._feasible.rows(rows).draw(self._axes, random)

    def _prune(self, random: np.random.Generator) -> None:
        boxes = self._undecided.pop()
        while self._undecided and len(boxes.low) < self._batch:
            boxes = self._undecided.pop().joined(boxes)
        if len(boxes.low) > self._batch:
            self._undecided.append(boxes.rows(slice(-self._batch)))
            boxes = boxes.rows(slice(-self._batch, None))
        possible, doubt = self._constraints.judge(boxes)
        undecided = doubt.any(1)
        self._feasible = self._feasible.joined(boxes.rows(possible & ~undecided))
        if (rows := possible & undecided).any():
            halves = self._halves(boxes.rows(rows), doubt[rows])
            self._undecided.append(halves.rows(random.permutation(len(halves.low))))

    def _take(self, random: np.random.Generator) -> np.ndarray | None:
        """Boxes whose draws were refused are halved, until each is one point and is dropped."""
        order = random.permutation(len(self._feasible.low))
        boxes = self._feasible.rows(order[: self._batch])
        points = boxes.draw(self._axes, random)
        if len(admitted := points[self._admits(points)]):
            return np.asarray(admitted[0])
        active = np.stack([boxes.activity([axis])[0] for axis in self._axes], 1)
        rows = (active & (boxes.low < boxes.high)).any(1)
        halves = self._halves(boxes.rows(rows), active[rows])
        self._feasible = self._feasible.rows(order[self._batch :]).joined(halves)
        return None

    def _halves(self, boxes: Boxes, among: np.ndarray) -> Boxes:
        """Each box is cut along that one of its axes `among` which is relatively the widest."""
        # In a product, the range from 1 to 2 weighs as much as that from 1,000 to 2,000.
        sizes = np.minimum(np.maximum(abs(boxes.low), abs(boxes.high)) + 1, self._spans)
        shares = (boxes.high - boxes.low) / np.where(self._grids, sizes, self._spans)
        columns = np.where(among & (boxes.low < boxes.high), shares, -1).argmax(1)
        return boxes.halves(columns, self._axes)
