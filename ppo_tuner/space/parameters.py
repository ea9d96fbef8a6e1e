"""A space as a tree, which turns points into the dictionaries that trials receive, and back."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from ppo_tuner.space.axes import Axes, Axis, InputAxis
from ppo_tuner.space.scales import OutOfSpaceError, find_name


class Parameter(Protocol):
    axes: Sequence[Axis]

    def read(self, point: np.ndarray) -> Any: ...

    def write(self, value: Any, point: np.ndarray, whole: bool) -> None:
        """Puts a value's codes into a point. Raises OutOfSpaceError; if `whole`, for a gap too."""


class Single:
    def __init__(self, axis: Axis) -> None:
        self.axes: Sequence[Axis] = [axis]
        self._axis = axis

    def read(self, point: np.ndarray) -> Any:
        return self._axis.scale.value(point[self._axis.column])

    def write(self, value: Any, point: np.ndarray, whole: bool) -> None:
        point[self._axis.column] = self._axis.scale.find(value)


class InputChoice:
    def __init__(
        self,
        name: str,
        branch: tuple[Axis, int] | None,
        names: Sequence[Any],
        fewest: int,
        most: int,
    ) -> None:
        self._names, self._fewest, self._most = names, fewest, most
        # [decided, taken]: the log of the number of legal ways to finish.
        log_ways = np.full((len(names) + 1, len(names) + 2), -math.inf)
        log_ways[-1, fewest : most + 1] = 0
        for decided in reversed(range(len(names))):
            after = log_ways[decided + 1]
            log_ways[decided, :-1] = np.logaddexp(after[:-1], after[1:])
        self.axes: Sequence[Axis] = [
            InputAxis(name, branch, candidate, nth, log_ways[nth + 1], (fewest, most))
            for nth, candidate in enumerate(names)
        ]

    def read(self, point: np.ndarray) -> Any:
        indices = [index for index, axis in enumerate(self.axes) if point[axis.column]]
        return {"_value": [self._names[index] for index in indices], "_idx": indices}

    def write(self, value: Any, point: np.ndarray, whole: bool) -> None:
        given = value if isinstance(value, dict) else {"_value": value}
        names, hints = given.get("_value"), given.get("_idx")
        if not isinstance(names, list):
            raise OutOfSpaceError(f"{value!r} is not a list of inputs")
        if not isinstance(hints, list) or len(hints) != len(names):
            hints = [None] * len(names)
        indices = {find_name(self._names, *pair) for pair in zip(names, hints, strict=True)}
        if len(indices) != len(names) or not self._fewest <= len(indices) <= self._most:
            raise OutOfSpaceError(
                f"{names!r} is not {self._fewest} to {self._most} distinct inputs"
            )
        for index, axis in enumerate(self.axes):
            point[axis.column] = index in indices


class Group:
    """Named parameters: a whole space, or one branch of a nested choice."""

    def __init__(self, parameters: dict[str, Parameter], constants: dict[str, Any]) -> None:
        self._parameters, self._constants = parameters, constants
        self.axes: Sequence[Axis] = [axis for part in parameters.values() for axis in part.axes]

    def read(self, point: np.ndarray) -> dict[str, Any]:
        return self._constants | {key: part.read(point) for key, part in self._parameters.items()}

    def write(self, value: Any, point: np.ndarray, whole: bool) -> None:
        if not isinstance(value, dict):
            raise OutOfSpaceError(f"{value!r} is not a dictionary")
        for key in value:
            if key not in self._parameters and key not in self._constants:
                raise OutOfSpaceError(f"{key!r} is not in the space")
        for key, part in self._parameters.items():
            if key in value:
                try:
                    part.write(value[key], point, whole)
                except OutOfSpaceError as error:
                    raise OutOfSpaceError(f"{key}: {error}") from None
            elif whole:
                raise OutOfSpaceError(f"{key!r} is missing")


class NestedChoice:
    def __init__(self, choice: Axis, branches: Sequence[Group]) -> None:
        self._choice, self._branches = choice, branches
        self.axes: Sequence[Axis] = [choice, *(axis for group in branches for axis in group.axes)]

    def read(self, point: np.ndarray) -> Any:
        return self._branches[int(point[self._choice.column])].read(point)

    def write(self, value: Any, point: np.ndarray, whole: bool) -> None:
        if not isinstance(value, dict) or "_name" not in value:
            raise OutOfSpaceError(f"{value!r} has no _name")
        point[self._choice.column] = index = self._choice.scale.find(value["_name"])
        self._branches[int(index)].write(value, point, whole)


class Space:
    def __init__(self, root: Group) -> None:
        self._root, self.axes = root, Axes(root.axes)

    def configuration(self, point: np.ndarray) -> dict[str, Any]:
        return self._root.read(point)

    def locate(self, configuration: Any, *, whole: bool = True) -> np.ndarray:
        """The point of a configuration. Unless it must be `whole`, missing keys give NaN."""
        point = np.full(len(self.axes), np.nan)
        self._root.write(configuration, point, whole)
        return point
