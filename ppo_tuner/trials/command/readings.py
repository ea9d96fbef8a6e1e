"""Finds metrics in what a script prints."""

import csv
import json
import math
import re
import statistics
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

_LONGEST_LINE = 1 << 20  # bytes; of a longer one, only the end is read
_ESCAPE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))|\x08")
_BORDERS = "|│┃║"
_DELIMITERS = f"{_BORDERS}\t;,"
_LONGEST_ROW = 10_000  # characters

_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|inf(?:inity)?)\b)"
_GROUPED = r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?![,\d]\d|\d)(?:\.\d+)?"  # 1,234.5
_WITH_COMMA = r"[-+]?\d+,\d+(?![,.]?\d)"  # 0,75
_SCALES = {"k": 1e3, "K": 1e3, "M": 1e6}
# As in 1.5, '1.5', [1.5], tensor(1.5), np.float32(1.5) and 1.5k.
_VALUE = (
    r"""["']?(?:[A-Za-z_][\w.]{0,30}\()?"""
    r"(?:\[+(?P<several>[^\]]{0,1000})\]|"
    rf"(?:(?P<grouped>{_GROUPED})|(?P<one>{_WITH_COMMA}|{_NUMBER}))(?P<scale>[kKM]\b)?)"
)
_CELL = re.compile(rf"{_VALUE}\)?%?")
_WORD = r"[^\W\d][\w.@-]{0,100}"
# These count a training's own progress. A plain `steps` is often an episode's length.
_STEPS = "global_step", "total_timesteps", "total_steps", "env_steps"


class Reading(NamedTuple):
    name: str  # in full, with the sections that hold it before slashes
    value: float
    step: int | None = None
    is_redrawn: bool = False  # it stands in a line that has replaced another


def is_named(full: str, name: str) -> bool:
    return full == name or full.endswith(f"/{name}")


def _pairs(names: str) -> re.Pattern[str]:
    name = rf"(?<![\w./-])(?P<name>(?:[\w.-]{{1,100}}/){{0,5}}(?:{names}))"
    return re.compile(rf"""{name}["']?[ \t]*[=:][ \t]*{_VALUE}""")


_STEP = _pairs("|".join(_STEPS))


def _number(found: re.Match[str] | None) -> float | None:
    """A list counts as its mean, as from environments that run side by side."""
    if found is None:
        return None
    if found["several"] is None:
        digits = found["grouped"].replace(",", "") if found["grouped"] else found["one"]
        return float(digits.replace(",", ".")) * _SCALES.get(found["scale"], 1)
    parts = found["several"].replace(",", " ").split()
    if parts and all(re.fullmatch(_NUMBER, part) for part in parts):
        return sum(map(float, parts)) / len(parts)
    return None


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}/")
        elif type(value) in (int, float):
            yield f"{prefix}{key}", float(value)
        elif isinstance(value, list) and value and all(type(v) in (int, float) for v in value):
            yield f"{prefix}{key}", statistics.fmean(value)
        elif isinstance(value, str) and re.fullmatch(_NUMBER, value):
            yield f"{prefix}{key}", float(value)


def _as_record(line: str) -> dict[str, float] | None:
    try:
        return dict(_flat(json.loads(line))) if line.startswith("{") else None
    except (ValueError, RecursionError, OverflowError):
        return None


def _cells(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return line[:_LONGEST_ROW].split()
    if delimiter in _BORDERS:  # a table's heading may have heavier ones than its rows
        return [cell.strip() for cell in re.split(f"[{_BORDERS}]", line.strip(_BORDERS))]
    row = csv.reader(
        [line[:_LONGEST_ROW].replace("\0", "")], delimiter=delimiter, skipinitialspace=True
    )
    return [cell.strip() for cell in next(row)]


def _as_step(number: float | None) -> int | None:
    return int(number) if number is not None and math.isfinite(number) else None


class OutputReader:
    """This reads one stream of a script, in chunks that may end anywhere.

    Args:
        names: The metrics to find. None finds all that look like one.
    """

    def __init__(self, names: Sequence[str] | None) -> None:
        self._names, self._unfinished = names, b""
        self._pairs = _pairs("|".join(map(re.escape, names)) if names else _WORD)
        self._hint = re.compile("|".join(re.escape(n.rpartition("/")[2]) for n in names or [""]))
        self._section, self._is_redrawn = "", False
        self._heading: list[str] = []  # of a table that has a metric as a column
        self._delimiter: str | None = None  # of its cells; None is any space

    def feed(self, chunk: bytes) -> list[Reading]:
        """An empty chunk is the end of the stream."""
        given = self._unfinished + (chunk or b"\n")
        end = max(given.rfind(b"\n"), given.rfind(b"\r")) + 1
        self._unfinished, found = given[end:][-_LONGEST_LINE:], []
        for line in _ESCAPE.sub("", given[:end].decode(errors="replace")).splitlines(True):
            is_redrawn, self._is_redrawn = self._is_redrawn, line.endswith("\r")
            if self._heading or line[0] in _BORDERS or self._hint.search(line):
                for reading in self._read(line.strip()):
                    found.append(reading._replace(is_redrawn=is_redrawn))
        return found

    def _is_wanted(self, full: str) -> bool:
        return self._names is None or any(is_named(full, name) for name in self._names)

    def _read(self, line: str) -> list[Reading]:
        if (record := _as_record(line)) is not None:
            step = _as_step(next((record[name] for name in _STEPS if name in record), None))
            return [Reading(name, v, step) for name, v in record.items() if self._is_wanted(name)]
        pairs = {each["name"]: _number(each) for each in self._pairs.finditer(line)}
        if found := {name: value for name, value in pairs.items() if value is not None}:
            step = _as_step(_number(_STEP.search(line)))
            return [Reading(name, value, step) for name, value in found.items()]
        return [Reading(n, value) for n, value in self._in_table(line) if self._is_wanted(n)]

    def _in_table(self, line: str) -> list[tuple[str, float]]:
        """A heading may name a column, or a row its value, as in Stable-Baselines3's tables."""
        cells = _cells(line, self._delimiter)
        numbers = [_number(_CELL.fullmatch(cell)) for cell in cells]
        # Half of a row's cells must be numbers, or a sentence could pass for one.
        count = sum(number is not None for number in numbers)
        if len(cells) == len(self._heading) and 2 * count >= sum(map(bool, cells)) > 0:
            row = zip(self._heading, numbers, strict=True)
            return [(name, value) for name, value in row if value is not None]
        delimiter = next((each for each in _DELIMITERS if each in line), None)
        cells = _cells(line, delimiter)
        numbers = [_number(_CELL.fullmatch(cell)) for cell in cells]
        if len(cells) == 2 and line[0] in _BORDERS:
            if not cells[1] and cells[0].endswith("/"):
                self._section = cells[0]
            elif numbers[1] is not None:
                is_indented = line[1:].startswith("  ")
                return [(f"{self._section if is_indented else ''}{cells[0]}", numbers[1])]
        is_heading = sum(map(bool, cells)) > 1 and all(number is None for number in numbers)
        if is_heading and any(map(self._is_wanted, cells)):
            self._heading, self._delimiter = cells, delimiter
        return []
