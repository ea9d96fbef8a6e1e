"""Finds metrics in what a script prints."""

import ast
import json
import math
import re
import statistics
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ppo_tuner.trials.command.numbers import LONGEST_LIST, NUMBER, VALUE, number_in
from ppo_tuner.trials.command.tables import BORDERS, Tables

_LONGEST_LINE = 1 << 20  # bytes; of a longer one, only the end is read
_LONGEST_DICTIONARY = 20_000  # characters, as Python prints one
_ESCAPE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))|\x08")
_WORD = r"[^\W\d][\w.@-]{0,100}"
# Before a name, these make it another metric, as in `val loss`.
_QUALIFIERS = (
    "train(?:ing)?|val(?:id(?:ation)?)?|eval(?:uation)?|test|best|mean|avg|average|max|min"
)
# These count a training's own progress. A plain `steps` is often an episode's length.
_STEPS = "global_step", "total_timesteps", "total_steps", "env_steps"
_OPEN_LIST = re.compile(r"\[[-+\d.,e\s]+$")  # NumPy breaks a long one into lines


class Reading(NamedTuple):
    name: str  # in full, with the sections that hold it before slashes or spaces
    value: float
    step: int | None = None
    is_redrawn: bool = False  # it stands in a line that has replaced another


def is_named(full: str, name: str) -> bool:
    return full == name or full.endswith((f"/{name}", f" {name}"))


def _pairs(names: str) -> re.Pattern[str]:
    sections = rf"(?i:(?:{_QUALIFIERS}) ){{0,3}}(?:[\w.-]{{1,100}}/){{0,5}}"
    return re.compile(rf"""(?<![\w./-])(?P<name>{sections}(?:{names}))["']?[ \t]*[=:]\s*{VALUE}""")


_STEP = _pairs("|".join(_STEPS))


def _flat(record: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}/")
        elif type(value) in (int, float):
            yield f"{prefix}{key}", float(value)
        elif isinstance(value, list) and value and all(type(v) in (int, float) for v in value):
            yield f"{prefix}{key}", statistics.fmean(value)
        elif isinstance(value, str) and re.fullmatch(NUMBER, value):
            yield f"{prefix}{key}", float(value)


def _record(line: str) -> dict[str, float]:
    """The numbers of a dictionary in the line, written as JSON or by Python."""
    if not (text := line[line.find("{") : line.rfind("}") + 1]).startswith(('{"', "{'", "{ ")):
        return {}
    is_pythons = text.startswith("{'") and len(text) <= _LONGEST_DICTIONARY
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of odd escapes in its texts
            record = ast.literal_eval(text) if is_pythons else json.loads(text)
        return dict(_flat(record)) if isinstance(record, dict) else {}
    except (ValueError, TypeError, SyntaxError, RecursionError, OverflowError, MemoryError):
        return {}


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
        self._tables, self._is_redrawn, self._open_list = Tables(self._is_wanted), False, ""

    def feed(self, chunk: bytes) -> list[Reading]:
        """An empty chunk is the end of the stream."""
        given = self._unfinished + (chunk or b"\n")
        end = max(given.rfind(b"\n"), given.rfind(b"\r")) + 1
        self._unfinished, found = given[end:][-_LONGEST_LINE:], []
        for line in _ESCAPE.sub("", given[:end].decode(errors="replace")).splitlines(True):
            is_redrawn, self._is_redrawn = self._is_redrawn, line.endswith("\r")
            line, self._open_list = self._open_list + line, ""
            if self._tables.needs_every_line or line[0] in BORDERS or self._hint.search(line):
                for reading in self._read(line.strip()):
                    found.append(reading._replace(is_redrawn=is_redrawn))
        return found

    def _is_wanted(self, full: str) -> bool:
        return self._names is None or any(is_named(full, name) for name in self._names)

    def _read(self, line: str) -> list[Reading]:
        values = {name: value for name, value in _record(line).items() if self._is_wanted(name)}
        if not values:
            pairs = ((each["name"], number_in(each)) for each in self._pairs.finditer(line))
            values = {name: value for name, value in pairs if value is not None}
        if values:
            self._tables.pass_over()
            step = _as_step(number_in(_STEP.search(line)))
            return [Reading(name, value, step) for name, value in values.items()]
        if len(line) < LONGEST_LIST and _OPEN_LIST.search(line):
            self._open_list = f"{line} "
            return []
        row = self._tables.read(line)
        return [Reading(name, value) for name, value in row.items() if self._is_wanted(name)]
