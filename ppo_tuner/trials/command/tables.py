"""Finds values in the tables that a script prints."""

import csv
import re
from collections.abc import Callable
from typing import NamedTuple

from ppo_tuner.trials.command.numbers import number_in_cell

BORDERS = "|│┃║"
_DELIMITERS = f"{BORDERS}\t;,"
_LONGEST_ROW = 10_000  # characters


def _cells(line: str, delimiter: str | None) -> list[str]:
    line = line[:_LONGEST_ROW].replace("\0", "")
    if delimiter is None:
        return line.split()
    if delimiter in BORDERS:  # a table's heading may have heavier ones than its rows
        return [cell.strip() for cell in re.split(f"[{BORDERS}]", line.strip(BORDERS))]
    row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in row]


class _Heading(NamedTuple):
    names: list[str]
    delimiter: str | None  # None is any space

    def read(self, line: str) -> dict[str, float]:
        """Empty unless it is a row. Most of its cells must be numbers, as a sentence's are not."""
        cells = _cells(line, self.delimiter)
        numbers = zip(self.names, map(number_in_cell, cells), strict=False)
        row = {name: number for name, number in numbers if number is not None}
        # Bars are rare in a sentence.
        least = 0 if (self.delimiter or " ") in BORDERS else sum(map(bool, cells)) / 2
        return row if len(cells) == len(self.names) and len(row) > least else {}


class Tables:
    """A heading may name a column, or a row its value, as in Stable-Baselines3's tables.

    A line of words counts as a heading only if a row follows it at once. Its table goes on after
    other lines, until another heading has one of its names.
    """

    def __init__(self, is_wanted: Callable[[str], bool]) -> None:
        self._is_wanted, self._section = is_wanted, ""
        self._heading: _Heading | None = None
        self._candidate: _Heading | None = None

    @property
    def needs_every_line(self) -> bool:
        return bool(self._heading or self._candidate)

    def pass_over(self) -> None:
        """Takes note of a line that is no part of a table."""
        self._candidate = None

    def read(self, line: str) -> dict[str, float]:
        if not re.search(r"\w", line):  # a rule
            return {}
        candidate, self._candidate = self._candidate, None
        for heading in filter(None, [candidate, self._heading]):
            if row := heading.read(line):
                self._heading = heading
                return row
        delimiter = next((each for each in _DELIMITERS if each in line), None)
        cells = _cells(line, delimiter)
        numbers = list(map(number_in_cell, cells))
        if len(cells) == 2 and line[0] in BORDERS:
            if not cells[1] and cells[0].endswith("/"):
                self._section = cells[0]
            elif numbers[1] is not None:
                is_indented = line[1:].startswith("  ")
                return {f"{self._section if is_indented else ''}{cells[0]}": numbers[1]}
        names, known = list(filter(None, cells)), self._heading.names if self._heading else []
        is_words = len(names) > 1 and all(number is None for number in numbers)
        if is_words and any(self._is_wanted(name) or name in known for name in names):
            self._candidate = _Heading(cells, delimiter)
        return {}
