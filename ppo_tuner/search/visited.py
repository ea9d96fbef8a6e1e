"""Which configurations have been handed out, and which decisions lead to no new one."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ppo_tuner.space.parameters import Group, identity

_DRAWS = 8


class Visited:
    """A path is a full run of decisions. It allows one configuration, or many if it
    ends in cells of numbers. Spent paths are masked, so the policy itself picks among
    what is left, and the end of a finite space is known exactly.
    """

    def __init__(self, space: Group) -> None:
        self._space = space
        self._seen: set[str] = set()
        self._uses: Counter[tuple[int, ...]] = Counter()
        self._spent_options: dict[tuple[int, ...], set[int]] = defaultdict(set)
        self.exhausted = False

    def weights(self, taken: np.ndarray) -> np.ndarray:
        """The space's weights for the next decision, with zeros for spent options."""
        weights = np.array(self._space.weights(taken))
        for row, prefix in zip(weights, taken.tolist(), strict=True):
            if spent := self._spent_options.get(tuple(prefix)):
                row[list(spent)] = 0
        return weights

    def draw(self, path: Sequence[int], random: np.random.Generator) -> dict[str, Any]:
        """A new configuration on a path that is not spent."""
        for _ in range(_DRAWS):
            drawn: dict[str, Any] = self._space.draw(path, random)
            if identity(drawn) not in self._seen:
                return drawn
        unseen = self._first_unseen(path)
        assert unseen is not None, "the masks keep the policy off spent paths"
        return unseen

    def add(self, path: Sequence[int], configuration: dict[str, Any]) -> None:
        self._seen.add(identity(configuration))
        self._uses[tuple(path)] += 1
        if self._first_unseen(path) is None:
            self._spend(tuple(path))

    def _first_unseen(self, path: Sequence[int]) -> dict[str, Any] | None:
        candidates = self._space.values(path, most=self._uses[tuple(path)] + 1)
        return next((found for found in candidates if identity(found) not in self._seen), None)

    def _spend(self, path: tuple[int, ...]) -> None:
        for step in reversed(range(len(path))):
            self._spent_options[path[:step]].add(path[step])
            if self.weights(np.array([path[:step]], int)).any():
                return
        self.exhausted = True
