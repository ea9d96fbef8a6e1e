"""A space together with what the user asks of it. It needs no torch, so checks are quick."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ppo_tuner.search.remaining import Remaining
from ppo_tuner.space.constraints import Constraints
from ppo_tuner.space.parse import SpaceError, parse_space
from ppo_tuner.space.scales import MisfitError


class Problem:
    def __init__(self, search_space: Any, constraints: Sequence[str]) -> None:
        """Raises SpaceError."""
        self.space = parse_space(search_space)
        self.axes = self.space.axes
        self.constraints = Constraints(constraints, self.axes)
        if constraints and self.complete({}, np.random.default_rng(0)) is None:
            raise SpaceError(
                f"No configuration was found that satisfies {' and '.join(map(repr, constraints))}"
                ". Loosen a constraint, or widen the space."
            )

    def complete(self, given: Any, random: np.random.Generator) -> np.ndarray | None:
        """A lawful point with the given values, and random ones for the missing keys.

        Raises MisfitError.
        """
        pinned = self.space.locate(given, whole=False)
        path, free = self.axes.paths(pinned[None])[0], np.isnan(pinned)
        remaining = Remaining(self.axes, self.constraints)

        def pin(weights: np.ndarray, step: int) -> np.ndarray:
            if free[self.axes.owners[step].column]:
                return weights
            return np.tile(np.arange(weights.shape[1]) == path[step], (len(weights), 1))

        if free.all():
            return remaining.find(lambda weigh, n: self.axes.walk(weigh, n, random), random)
        for count in 1, 4096:
            paths = self.axes.walk(
                lambda taken: pin(remaining.lawful_weights(taken), taken.shape[1]), count, random
            )
            points = np.where(free, self.axes.draw(paths, random), pinned)
            if len(lawful := points[self.constraints.hold(points)]):
                return np.asarray(lawful[0])
        return None

    def first_points(self, wanted: Sequence[Any], random: np.random.Generator) -> list[np.ndarray]:
        """The points for `try_first`. Raises SpaceError."""
        points = []
        for given in wanted:
            try:
                point = self.complete(given, random)
            except MisfitError as error:
                raise SpaceError(
                    f"try_first holds {given!r}, but {error}. Change it, or widen the space."
                ) from None
            if point is None:
                raise SpaceError(f"try_first holds {given!r}, which breaks a constraint.")
            points.append(point)
        return points
