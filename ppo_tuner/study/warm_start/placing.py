"""Finds the point of a configuration that another space gave, and a table may have respelt."""

import ast
import contextlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from ppo_tuner.common.escapes import inert
from ppo_tuner.space.axes import Axis, InputAxis
from ppo_tuner.space.objects import ADDRESS
from ppo_tuner.space.parameters import Space
from ppo_tuner.space.scales import Options, OutOfSpaceError, identity, is_number
from ppo_tuner.study.table import as_cell, flatten

Cells = Mapping[str, Any]  # a configuration, by the names of its columns


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell)


def _parsed(cell: Any) -> Any:
    """What a cell's text spells, in JSON or in Python."""
    if isinstance(cell, str):
        for parse in float, json.loads, ast.literal_eval:
            with contextlib.suppress(
                ValueError, SyntaxError, TypeError, MemoryError, RecursionError
            ):
                return parse(cell)
    return cell


def _written(cell: Any) -> str:
    """Equal for a value and for its text in our own table."""
    return "" if cell is None else str(as_cell(cell))


def _spelling(cell: Any) -> str:
    """Equal for a value and for its text in a table. Spreadsheets round, and write TRUE."""
    value = _parsed(ADDRESS.sub("", cell.removeprefix("'")) if isinstance(cell, str) else cell)
    if is_number(value):
        return f"{value:.9g}"
    if isinstance(value, str | bool | None):
        return "" if value is None else inert(normalize("NFKC", str(value)).strip().lower())
    return identity(value)


def is_spelt(value: Any, cell: Any) -> bool:
    """Whether a cell holds a value, as it is or as a table would write it."""
    return _spelling(value) == _spelling(cell)


_SPELLINGS = identity, _written, _spelling  # from the strictest


def _nearest(axis: Axis, value: Any) -> float | None:
    if not (axis.scale.ordered and is_number(value)):
        return None
    codes = np.append(axis.scale.first, axis.scale.last[-1])
    return float(min(codes, key=lambda code: abs(axis.scale.value(code) - value)))


class Placed(NamedTuple):
    point: np.ndarray
    added: dict[str, Any]  # the parameters that it lacked, with the values assumed
    removed: list[str]  # those that the space lacks


class Placer:
    """A placer puts configurations of other spaces into one space.

    If it `is_lenient`, a number that the space lacks becomes the nearest that it has, and any other
    such value counts as missing.
    """

    def __init__(self, space: Space, is_lenient: bool = False) -> None:
        self._space, self._is_lenient = space, is_lenient
        self._options = {
            axis: _OptionIndex(axis.name, axis.scale)
            for axis in space.axes
            if isinstance(axis.scale, Options) and not isinstance(axis, InputAxis)
        }
        names = [axis.name for axis in space.axes]
        names += [column for index in self._options.values() for column in index.columns]
        self._names = {inert(name): name for name in names}  # by their spelling in a table

    def place(self, cells: Cells) -> Placed:
        """Raises OutOfSpaceError for a value that the space does not hold."""
        cells = {self._names.get(name, name): cell for name, cell in cells.items()}
        point, assumed = np.full(len(self._space.axes), np.nan), []
        for axis in self._space.axes:
            if axis.branch and point[axis.branch[0].column] != axis.branch[1]:
                continue
            try:
                code = self._code(axis, cells)
            except OutOfSpaceError as error:
                if not self._is_lenient:
                    raise OutOfSpaceError(f"{axis.name}: {error}") from None
                code = _nearest(axis, _parsed(cells.get(axis.name)))
            if code is None:
                assumed.append(axis.name)
            point[axis.column] = axis.typical() if code is None else code
        configuration = self._space.configuration(point)
        self._space.locate(configuration)  # for the counts of input choices
        present = flatten(configuration)
        if not any(name in cells and name not in assumed for name in present):
            others = ", ".join(name for name, cell in cells.items() if not _is_blank(cell))
            only = f", only {others}" if others else ""
            raise OutOfSpaceError(f"it has none of the space's parameters{only}")
        return Placed(
            point,
            {name: present.get(name) for name in assumed},
            [name for name, cell in cells.items() if name not in present and not _is_blank(cell)],
        )

    def _code(self, axis: Axis, cells: Cells) -> float | None:
        """None if the cells say nothing of the axis."""
        if axis in self._options:
            return self._options[axis].find(cells)
        if _is_blank(cell := cells.get(axis.name)):
            return None
        if not isinstance(axis, InputAxis):
            return axis.scale.find(_parsed(cell))
        if not isinstance(chosen := _parsed(cell), list):
            raise OutOfSpaceError(f"{cell!r} is not a list of inputs")
        known = [
            a.candidate
            for a in self._space.axes
            if isinstance(a, InputAxis) and a.name == axis.name
        ]
        if unknown := [name for name in chosen if name not in known]:
            raise OutOfSpaceError(f"{unknown[0]!r} is not a candidate")
        return axis.candidate in chosen


class _OptionIndex:
    """Finds an option by its cells. One that is a dictionary has several."""

    def __init__(self, name: str, scale: Options) -> None:
        options = [flatten(scale.stored(code), name) for code in range(len(scale.labels))]
        self.columns = list(dict.fromkeys(column for option in options for column in option))
        self._codes: dict[tuple[Any, ...], int] = {
            (spell, *(spell(option.get(column)) for column in self.columns)): code
            for spell in _SPELLINGS
            for code, option in reversed(list(enumerate(options)))
        }

    def find(self, cells: Cells) -> int | None:
        if not any(column in cells for column in self.columns):
            return None
        given = [cells.get(column) for column in self.columns]
        for spell in _SPELLINGS:
            if (code := self._codes.get((spell, *map(spell, given)))) is not None:
                return code
        if all(map(_is_blank, given)):
            return None
        raise OutOfSpaceError(f"{', '.join(map(repr, given))} is not an option")
