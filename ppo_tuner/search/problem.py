"""A space together with what the user asks of it. It needs no torch, so checks are quick."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ppo_tuner.search.remaining import Remaining
from ppo_tuner.search.solver import Solver
from ppo_tuner.space.constraints import Constraints
from ppo_tuner.space.parameters import Space
from ppo_tuner.space.parse import SpaceError, parse_space
from ppo_tuner.space.scales import OutOfSpaceError


class _NotFoundError(Exception):
    """No feasible point was found, and `gave_up` if one may exist all the same."""

    def __init__(self, gave_up: bool) -> None:
        self.gave_up = gave_up


class Problem:
    """A problem is a parsed space with its constraints, known to have a feasible point."""

    @np.errstate(all="warn", under="ignore")  # NumPy's defaults, whatever the caller has set
    def __init__(self, search_space: Any, constraints: Sequence[str]) -> None:
        """Raises SpaceError for a bad space or constraint, naming the key and the fix."""
        self.space = search_space if isinstance(search_space, Space) else parse_space(search_space)
        self.axes = self.space.axes
        self.constraints = Constraints(constraints, self.axes)
        if constraints:
            self._check_feasible()

    def _check_feasible(self) -> None:
        random = np.random.default_rng(0)
        solver = Solver(self.axes, self.constraints, self.constraints.hold)
        if solver.find(random) is not None:
            return
        texts = " and ".join(map(repr, self.constraints.texts))
        cause = f"No configuration was found that satisfies {texts}"
        if not solver.gave_up:
            raise SpaceError(f"{cause}: there is none. Loosen a constraint, or widen the space.")
        try:
            self._complete({}, random)  # sampling may succeed where the solver is slow
        except _NotFoundError:
            raise SpaceError(
                f"{cause} before the search gave up. One may exist. Loosen a constraint, "
                "narrow the ranges, or compute one of its parameters in the trial."
            ) from None

    def _complete(
        self, given: Any, random: np.random.Generator, tried: Collection[np.ndarray] = ()
    ) -> np.ndarray:
        """A feasible, untried point with the given values, and random ones for the missing keys.

        Raises OutOfSpaceError or _NotFoundError.
        """
        pinned = self.space.locate(given, whole=False)
        path, free = self.axes.paths(pinned[None])[0], np.isnan(pinned)
        remaining = Remaining(self.axes, self.constraints)
        for each in tried:
            remaining.remove(each)

        def pin(weights: np.ndarray, step: int) -> np.ndarray:
            if free[self.axes.owners[step].column]:
                return weights
            return np.tile(np.arange(weights.shape[1]) == path[step], (len(weights), 1))

        if free.all():
            point = remaining.find(
                lambda option_weights, n: self.axes.walk(option_weights, n, random), random
            )
            if point is None:
                raise _NotFoundError(remaining.gave_up)
            return point
        for count in 1, 4096:
            paths = self.axes.walk(
                lambda taken: pin(remaining.feasible_weights(taken), taken.shape[1]), count, random
            )
            points = np.where(free, self.axes.draw(paths, random), pinned)
            if len(feasible := points[remaining.admits(points)]):
                return np.asarray(feasible[0])
        solver = Solver(self.axes, self.constraints, remaining.admits, pinned)
        if (point := solver.find(random)) is None:
            raise _NotFoundError(solver.gave_up)
        return point

    def leaves_open(self, given: Any, point: np.ndarray) -> bool:
        """Whether a point that completes a configuration has values that were not `given`."""
        return bool((np.isnan(self.space.locate(given, whole=False)) != np.isnan(point)).any())

    def blended(self, given: Any, proposed: np.ndarray, completed: np.ndarray) -> np.ndarray:
        """A `completed` point, with the `proposed` values in place of those that were not `given`.

        It stays as it is if the blend would break a constraint.
        """
        is_open = np.isnan(self.space.locate(given, whole=False))
        blend = completed.copy()
        for axis in self.axes:
            if axis.branch and blend[axis.branch[0].column] != axis.branch[1]:
                blend[axis.column] = np.nan
            elif is_open[axis.column] and not np.isnan(proposed[axis.column]):
                blend[axis.column] = proposed[axis.column]
        return blend if self.constraints.hold(blend[None])[0] else completed

    @np.errstate(all="warn", under="ignore")
    def untried_like(
        self,
        given: Any,
        point: np.ndarray,
        tried: Collection[np.ndarray],
        random: np.random.Generator,
    ) -> np.ndarray:
        """Draws the keys that are not `given` again. Returns `point` if that finds nothing new."""
        if not self.leaves_open(given, point):
            return point
        try:
            return self._complete(given, random, tried)
        except _NotFoundError:
            return point

    @np.errstate(all="warn", under="ignore")
    def first_points(
        self, wanted: Sequence[Any], random: np.random.Generator, name: str = "try_first"
    ) -> list[np.ndarray]:
        """The points for the configurations that a user gave to `name`. Raises SpaceError."""
        points = []
        for given in wanted:
            try:
                points.append(self._complete(given, random))
            except OutOfSpaceError as error:
                raise SpaceError(
                    f"{name} holds {given!r}, but {error}. Change it, or widen the space."
                ) from None
            except _NotFoundError as error:
                if error.gave_up:
                    raise SpaceError(
                        f"{name} holds {given!r}, and the search for other values that meet "
                        "the constraints gave up. Give more of its keys."
                    ) from None
                raise SpaceError(f"{name} holds {given!r}, which breaks a constraint.") from None
        return points
