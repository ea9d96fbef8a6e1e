"""What the trials have asked for and got, in order, which shows what would repeat one of them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from optuna.distributions import CategoricalDistribution

from ppo_tuner.integrations.optuna.distributions import (
    Distribution,
    count_values,
    holds,
    value_at,
)

_SPARE_DRAWS = 16


class Step(NamedTuple):
    name: str
    distribution: Distribution
    value: Any


@dataclass(eq=False)
class _Node:
    """The place of the trials that have had the same values so far."""

    asks: tuple[str, Distribution] | None = None  # what the latest of them asked for next
    children: dict[Any, "_Node"] = field(default_factory=dict)
    is_end: bool = False  # a trial that comes here asks for no more
    was_cut_short: bool = False  # one has ended here, but maybe by chance
    running: int = 0  # trials that are known to get this far, and no farther


def _key(distribution: Distribution, value: Any) -> Any:
    """A grid's 0.3 may have been stored as 0.30000000000000004."""
    if isinstance(distribution, CategoricalDistribution):
        return distribution.to_internal_repr(value) if holds(distribution, value) else None
    return float(f"{value:.14g}") if isinstance(value, float) and distribution.step else value


class Tree:
    """A tree needs no model of the space, so it holds for any conditions and computed ranges."""

    def __init__(self) -> None:
        self._root = _Node()
        self._occupied: list[_Node] = []

    def add(self, path: Sequence[Step], *, is_cut_short: bool) -> None:
        """Takes a finished trial. One that is cut short counts when another ends there too."""
        if path:
            node = self.grow(path)
            node.is_end = node.is_end or node.was_cut_short or not is_cut_short
            node.was_cut_short = is_cut_short

    def set_running(self, paths: Sequence[Sequence[Step]]) -> None:
        for node in self._occupied:
            node.running = 0
        self._occupied = [self.grow(path) for path in paths if path]
        for node in self._occupied:
            node.running += 1

    def grow(self, path: Sequence[Step]) -> _Node:
        """Notes what is asked along a path, which does not count as tried."""
        node = self._root
        for name, distribution, value in path:
            if node.asks and node.asks[0] != name:  # the objective has been edited
                node.children = {}
            node.asks = name, distribution
            node = node.children.setdefault(_key(distribution, value), _Node())
        return node

    def follow(
        self, path: Sequence[Step], planned: Callable[[str, Distribution], list[Any]]
    ) -> list[Step]:
        """Extends a path by a trial's planned values, as far as it is known what it will ask."""
        steps, node = list(path), self._nodes(path)[-1]
        while node and node.asks:
            name, distribution = node.asks
            values = planned(name, distribution)
            if not values and distribution.single():
                values = [value_at(distribution, 0)]
            if not values:
                break
            steps.append(Step(name, distribution, values[0]))
            node = node.children.get(_key(distribution, values[0]))
        return steps

    def has_room(
        self, path: Sequence[Step], fixed: Mapping[str, Any], *, less_running: bool
    ) -> bool:
        """Whether a trial with these fixed values can go on from here, and repeat no other."""
        *before, last = self._nodes(path)
        undecided = (node for node in before if node and node.running)  # those need a place too
        return self._room(last, fixed, less_running=less_running) > 0 and all(
            self._room(node, fixed) > 0 for node in undecided
        )

    def choose(
        self,
        path: Sequence[Step],
        wanted: Step,
        fixed: Mapping[str, Any],
        random: np.random.Generator,
    ) -> Any:
        """The wanted value if there is room after it, or else one after which there is the most."""
        name, distribution, value = wanted
        node, count = self._nodes(path)[-1], count_values(distribution)
        if not node or not node.asks or node.asks[0] != name or count == math.inf:
            return value
        children = node.children

        def prospects(each: Any) -> tuple[bool, float]:
            child = children.get(_key(distribution, each))
            return self._room(child, fixed, less_running=False) > 0, self._room(child, fixed)

        if prospects(value)[1] > 0:
            return value
        if count > 2 * len(children) + _SPARE_DRAWS:  # too many to list, and most are untried
            indices = [int(share * count) for share in random.random(_SPARE_DRAWS)]
        else:
            indices = random.permutation(int(count)).tolist()
        return max([value, *(value_at(distribution, index) for index in indices)], key=prospects)

    def _nodes(self, path: Sequence[Step]) -> list[_Node | None]:
        """From the root to the path's end, or to None where it leaves the tree."""
        nodes = [self._root]
        for name, distribution, value in path:
            node, key = nodes[-1], _key(distribution, value)
            if not node.asks or node.asks[0] != name or key not in node.children:
                return [*nodes, None]
            nodes.append(node.children[key])
        return [*nodes]

    def _room(
        self, top: _Node | None, fixed: Mapping[str, Any], *, less_running: bool = True
    ) -> float:
        """How many more trials surely fit below a node; infinity for more than are running."""
        room, waiting = 0.0, [top or _Node()]
        while waiting and room <= len(self._occupied):
            node = waiting.pop()
            untried, tried = _branches(node, fixed)
            room += untried - node.running if less_running else untried
            waiting += tried
        return room if room <= len(self._occupied) else math.inf


def _branches(node: _Node, fixed: Mapping[str, Any]) -> tuple[float, list[_Node]]:
    """How many ways on from a node no trial has taken, and where the others lead."""
    if node.asks is None:
        return 0 if node.is_end else 1, []
    name, distribution = node.asks
    if name in fixed:
        child = node.children.get(_key(distribution, fixed[name]))
        return (0, [child]) if child else (1, [])
    if (count := count_values(distribution)) == math.inf:
        return count, []
    # A value that was fixed, or that an earlier range had, may lie outside.
    inside = [
        child
        for key, child in node.children.items()
        if key is not None and distribution._contains(key)
    ]
    return count - len(inside), inside
