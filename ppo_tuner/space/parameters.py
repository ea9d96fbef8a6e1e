"""A space as a tree, which turns points into the dictionaries that trials receive, and back."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from ppo_tuner.space.axes import Axes, Axis, InputAxis
from ppo_tuner.space.objects import stored_key
from ppo_tuner.space.scales import OutOfSpaceError, find_name, identity


class Parameter(Protocol):
    axes: Sequence[Axis]

    def read(self, point: np.ndarray) -> Any: ...

    def write(self, value: Any, point: np.ndarray, whole: bool) -> None:
        """Puts a value's codes into a point. Raises OutOfSpaceError; if `whole`, for a gap too."""

    def respell(self, value: Any, for_journal: bool) -> Any:
        """A value as a trial receives it, or as a journal holds it. Raises OutOfSpaceError."""


class Single:
    def __init__(self, axis: Axis) -> None:
        self.axes: Sequence[Axis] = [axis]
        self._axis = axis

    def read(self, point: np.ndarray) -> Any:
        return self._axis.scale.value(point[self._axis.column])

    def write(self, value: Any, point: np.ndarray, whole: bool) -> None:
        point[self._axis.column] = self._axis.scale.find(value)

    def respell(self, value: Any, for_journal: bool) -> Any:
        code = (scale := self._axis.scale).find(value)
        return scale.stored(code) if for_journal else scale.value(code)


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
        return self._value([index for index, axis in enumerate(self.axes) if point[axis.column]])

    def write(self, value: Any, point: np.ndarray, whole: bool) -> None:
        indices = self._indices(value)
        for index, axis in enumerate(self.axes):
            point[axis.column] = index in indices

    def respell(self, value: Any, for_journal: bool) -> Any:
        return self._value(sorted(self._indices(value)))

    def _value(self, indices: list[int]) -> Any:
        return {"_value": [self._names[index] for index in indices], "_idx": indices}

    def _indices(self, value: Any) -> set[int]:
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
        return indices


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

    def respell(self, value: Any, for_journal: bool) -> Any:
        """What does not fit stays as it is."""
        if not isinstance(value, dict):
            return value
        own = {stored_key(key): key for key in (*self._constants, *self._parameters)}
        spelt = {own.get(stored_key(key), key): part for key, part in value.items()}
        for key, part in spelt.items():
            if key in self._parameters:
                with contextlib.suppress(OutOfSpaceError):
                    spelt[key] = self._parameters[key].respell(part, for_journal)
            elif key in self._constants and identity(part) == identity(self._constants[key]):
                spelt[key] = self._constants[key]
        return spelt


class NestedChoice:
    def __init__(self, choice: Axis, branches: Sequence[Group]) -> None:
        self._choice, self._branches = choice, branches
        self.axes: Sequence[Axis] = [choice, *(axis for group in branches for axis in group.axes)]

    def read(self, point: np.ndarray) -> Any:
        return self._branches[int(point[self._choice.column])].read(point)

    def write(self, value: Any, point: np.ndarray, whole: bool) -> None:
        point[self._choice.column] = index = self._branch(value)
        self._branches[index].write(value, point, whole)

    def respell(self, value: Any, for_journal: bool) -> Any:
        return self._branches[self._branch(value)].respell(value, for_journal)

    def _branch(self, value: Any) -> int:
        if not isinstance(value, dict) or "_name" not in value:
            raise OutOfSpaceError(f"{value!r} has no _name")
        return int(self._choice.scale.find(value["_name"]))


class Space:
    def __init__(self, root: Group) -> None:
        self._root, self.axes = root, Axes(root.axes)

    def configuration(self, point: np.ndarray) -> dict[str, Any]:
        return self._root.read(point)

    def stored(self, configuration: Any) -> Any:
        """The configuration for a journal, with a text for each option that is an object."""
        return self._root.respell(configuration, for_journal=True)

    def restored(self, configuration: Any) -> Any:
        """The configuration with the space's own options, in as many of its keys as fit."""
        return self._root.respell(configuration, for_journal=False)

    def locate(self, configuration: Any, *, whole: bool = True) -> np.ndarray:
        """The point of a configuration. Unless it must be `whole`, missing keys give NaN."""
        point = np.full(len(self.axes), np.nan)
        self._root.write(configuration, point, whole)
        return point
