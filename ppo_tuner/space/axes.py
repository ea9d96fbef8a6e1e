"""A space as arrays.

An axis is one scalar of a configuration. A *point* holds a code for each axis, NaN where
the axis is inactive. A *path* holds the decisions that pick a cell of each axis.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, product

import numpy as np

from ppo_tuner.space.scales import Options, Scale

_WIDEST_STEP = 12  # an ordered axis with more cells takes two decisions: coarse, then fine

# Gives the weights [path, option] of the decision after those taken [path, step].
# Zero forbids an option. A row of zeros means that the decision does not apply.
OptionWeights = Callable[[np.ndarray], np.ndarray]


def pick(weights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """An option for each row, in proportion to its weight; 0 for a row of zeros."""
    running = weights.cumsum(1)
    draws = (1 - random.random((len(weights), 1))) * running[:, -1:]
    return np.asarray((running < draws).sum(1))


class Axis:
    # `Axes` sets these.
    column: int
    step: int  # of its first decision

    def __init__(self, name: str, scale: Scale, branch: "tuple[Axis, int] | None") -> None:
        """`branch` is the nested choice, and the option of it, under which the axis is active."""
        self.name, self.scale, self.branch = name, scale, branch
        self.lineage: list[Axis] = [self, *(branch[0].lineage if branch else [])]  # up to the top
        cells = len(scale.weights)
        split = scale.ordered and cells > _WIDEST_STEP
        fine = math.ceil(math.sqrt(cells)) if split else cells
        self.widths = [math.ceil(cells / fine), fine] if split else [cells]
        # The floor keeps the far tails of a normal prior within reach.
        self._prior = self.by_decision(np.maximum(scale.weights, 1e-9), 0)

    def by_decision(self, by_cell: np.ndarray, padding: float) -> np.ndarray:
        """[cell] as [coarse, fine], if the axis takes two decisions."""
        missing = math.prod(self.widths) - len(by_cell)
        return np.append(by_cell, [padding] * missing).reshape(self.widths)

    def active(self, taken: np.ndarray) -> np.ndarray:
        """Whether the decisions so far [path, step] have made it active."""
        if self.branch is None:
            return np.ones(len(taken), bool)
        parent, option = self.branch
        if parent.step >= taken.shape[1]:
            return np.zeros(len(taken), bool)
        return np.asarray(parent.active(taken) & (taken[:, parent.step] == option))

    def weights(self, taken: np.ndarray) -> np.ndarray:
        if taken.shape[1] > self.step:
            return np.asarray(self._prior[taken[:, self.step]])
        return self._prior.sum(1) if len(self.widths) == 2 else self._prior

    def typical(self) -> float:
        """The code to assume in results that lack this axis: its middle, or its first option.

        All get the same. Random ones would teach the surrogate that the axis does not matter.
        """
        mass = self.scale.weights.cumsum()
        middle = np.searchsorted(mass, mass[-1] / 2, "right")
        return float(self.scale.first[middle if self.scale.ordered else 0])

    def cells(self, paths: np.ndarray) -> np.ndarray:
        first = paths[:, self.step]
        return first if len(self.widths) == 1 else first * self.widths[1] + paths[:, self.step + 1]


class InputAxis(Axis):
    """One candidate of an input choice: leave it (0) or take it (1)."""

    def __init__(
        self,
        name: str,
        branch: tuple[Axis, int] | None,
        candidate: object,
        nth: int,
        log_ways: np.ndarray,
        counts: tuple[int, int],
    ) -> None:
        """`log_ways[n]` counts the legal ways to finish, with n taken up to this one."""
        super().__init__(name, Options([0, 1]), branch)
        self.candidate, self._nth, self._log_ways = candidate, nth, log_ways
        self.counts = counts  # the fewest and the most that the whole choice takes

    def weights(self, taken: np.ndarray) -> np.ndarray:
        """Every legal subset starts out equally likely."""
        so_far = taken[:, self.step - self._nth :].sum(1, keepdims=True)
        ways = self._log_ways[so_far + np.arange(2)]
        return np.asarray(np.exp(ways - np.maximum(ways.max(1, keepdims=True), 0)))

    def typical(self) -> float:
        return self._nth < self.counts[0]


class Axes(Sequence[Axis]):
    """All axes of a space, each after the choice that activates it."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self._axes = list(axes)
        self.owners: list[Axis] = []  # of each step
        for column, axis in enumerate(axes):
            axis.column, axis.step = column, len(self.owners)
            self.owners += [axis] * len(axis.widths)
        self.widths = [width for axis in axes for width in axis.widths]

    def __len__(self) -> int:
        return len(self._axes)

    def __getitem__(self, column: int) -> Axis:  # type: ignore[override]  # no slices
        return self._axes[column]

    def weights(self, taken: np.ndarray) -> np.ndarray:
        """The space's own distribution, as `OptionWeights`."""
        axis = self.owners[taken.shape[1]]
        return np.asarray(axis.weights(taken) * axis.active(taken)[:, None])

    def walk(
        self, option_weights: OptionWeights, count: int, random: np.random.Generator
    ) -> np.ndarray:
        """Random paths."""
        paths = np.zeros((count, len(self.widths)), int)
        for step in range(len(self.widths)):
            paths[:, step] = pick(option_weights(paths[:, :step]), random)
        return paths

    def draw(self, paths: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """A point in the cells of each path."""
        points = np.empty((len(paths), len(self)))
        for axis in self._axes:
            codes = axis.scale.draw(axis.cells(paths), random)
            points[:, axis.column] = np.where(axis.active(paths), codes, np.nan)
        return points

    def points_of(self, path: np.ndarray, most: int) -> np.ndarray:
        """The points in one path's cells: all of them, or the first `most`."""

        def codes(axis: Axis) -> Iterator[float]:
            if not axis.active(path[None])[0]:
                return iter([np.nan])
            return islice(axis.scale.codes(axis.cells(path[None])[0]), most)

        return np.array(list(islice(product(*map(codes, self._axes)), most)))

    def paths(self, points: np.ndarray) -> np.ndarray:
        decisions: list[np.ndarray] = []
        for axis, codes in zip(self._axes, points.T, strict=True):
            cells = np.where(np.isnan(codes), 0, axis.scale.cells(codes))
            decisions += np.divmod(cells, axis.widths[1]) if len(axis.widths) == 2 else [cells]
        return np.stack(decisions, 1)
