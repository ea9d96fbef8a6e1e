"""The configurations that a user has listed. Each entry of the list runs once in a study's life."""

import logging
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from ppo_tuner.common.text import readable
from ppo_tuner.search.problem import Problem
from ppo_tuner.space.parameters import Space
from ppo_tuner.space.parse import SpaceError
from ppo_tuner.space.scales import identity

_log = logging.getLogger(__name__)

FROM_USER = "user"  # the source of their trials

_Values = frozenset[tuple[Any, ...]]  # each has the keys that lead to a value, and its identity


class TryFirst:
    """This is the queue of the entries that have no trial yet."""

    def __init__(
        self,
        wanted: Sequence[Any],
        tried: Sequence[Any],
        problem: Problem,
        random: np.random.Generator,
    ) -> None:
        """`tried` are the parameters of earlier entries' trials. Raises SpaceError."""
        self._problem, self._random = problem, random
        left = _without_trial(wanted, tried, problem.space)
        self._waiting = deque(zip(left, problem.first_points(left, random), strict=True))

    def set_problem(self, problem: Problem) -> None:
        entries = [entry for entry, _ in self._waiting]
        self._problem, self._waiting = problem, deque()
        for entry in entries:
            try:
                self._waiting.append((entry, problem.first_points([entry], self._random)[0]))
            except SpaceError as error:
                _log.warning("In the new space, one trial is left out: %s", readable(str(error)))

    def strike(self, params: Any) -> None:
        """Drops the entry that another process has tried with these parameters."""
        space = self._problem.space
        for index, (entry, _) in enumerate(self._waiting):
            if _values(entry, space) <= _values(params, space):
                del self._waiting[index]
                return

    def next_point(self, tried: Collection[np.ndarray]) -> np.ndarray | None:
        """It repeats a point only if the entry leaves no other."""
        if not self._waiting:
            return None
        entry, point = self._waiting.popleft()
        if any(point.tobytes() == each.tobytes() for each in tried):
            return self._problem.untried_like(entry, point, tried, self._random)
        return point


def _without_trial(wanted: Sequence[Any], tried: Sequence[Any], space: Space) -> list[Any]:
    """An entry that leaves keys out may fit several trials, so this is an assignment problem."""
    if not (wanted and tried):
        return list(wanted)
    from scipy.optimize import linear_sum_assignment  # slow to import

    entries, trials = ([_values(each, space) for each in group] for group in (wanted, tried))
    # Of two entries that fit one trial, it is that with more keys, or else the earlier.
    worth = [1 + len(entry) - index / len(entries) for index, entry in enumerate(entries)]
    fits = np.array([[entry <= trial for trial in trials] for entry in entries])
    rows, columns = linear_sum_assignment(np.where(fits, np.c_[worth], 0), maximize=True)
    done = set(rows[fits[rows, columns]])
    return [entry for index, entry in enumerate(wanted) if index not in done]


def _values(configuration: Any, space: Space) -> _Values:
    """They are compared as values, as those that have run may no longer lie in the space."""

    def leaves(group: dict[Any, Any], path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        for key, value in group.items():
            if isinstance(value, dict) and "_name" in value:
                yield from leaves(value, (*path, str(key)))
            else:
                is_named = isinstance(value, dict) and "_value" in value
                yield *path, str(key), identity(value["_value"] if is_named else value)

    return frozenset(leaves(space.stored(configuration), ()))
