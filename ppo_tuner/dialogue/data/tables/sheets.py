"""Reads a service's table, from CSV, JSON or a workbook, into a header and columns of text."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ppo_tuner.dialogue.data.tables.workbook import Workbook
from ppo_tuner.dialogue.schema import MAX_SLOTS
from ppo_tuner.dialogue.values import as_text, name_key, plain_name, tidy
from ppo_tuner.errors import InputError
from ppo_tuner.storage.limits import content_of
from ppo_tuner.storage.tables import Line, csv_lines, split_header

SUFFIXES = ".csv", ".tsv", ".txt", ".json", ".xlsx"
MOST_ROWS = 250_000
MOST_MIB = 64  # of a file
_LONGEST_CELL = 2000  # characters
_TOO_LARGE = "Give a sample, and use a back end"
_EMPTY = {"n/a", "#n/a", "null", "nan", "-", "\u2013", "\u2014", "?", "\\n"}


class Sheet(NamedTuple):
    """A table as text."""

    path: Path
    header: list[str]
    lines: list[int]  # [row]: where it stands in the file
    columns: list[list[str]]  # [column, row]
    point: str | None  # the decimal mark, where the kind of file tells it
    others: Sequence[str] = ()  # the visible sheets of its workbook that were not read

    def where(self, row: int) -> str:
        return f"{'item' if self.path.suffix.lower() == '.json' else 'line'} {self.lines[row]}"


def slot_names(titles: Sequence[str]) -> list[str]:
    """Return the names by which users know the columns that services.yml does not mention.

    `Price (£)` is `price`, unless another column would then be that too.
    """
    for names in [*map(plain_name, titles)], [plain_name(t, keeps_units=True) for t in titles]:
        if all(names) and len(set(map(name_key, names))) == len(names):
            return names
    return [re.sub(r"[\s_-]+", "_", title.lower()) for title in titles]


def _cell(value: Any, where: str) -> str:
    if (text := as_text(value)) is None:
        raise ValueError(f"{where} holds a {type(value).__name__}. Give one text or number")
    return text


def _json_lines(raw: bytes) -> Iterator[Line]:
    try:
        items = json.loads(raw)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON ({error})") from None
    if (
        isinstance(items, dict)
        and len(lists := [v for v in items.values() if type(v) is list]) == 1
    ):
        items = lists[0]
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise ValueError("it must hold a list with one object for each row")
    if not any(items):
        raise ValueError("it is empty. Give an object for each row")
    header = {name_key(key): key for item in items for key in item}
    _check_width(len(header))
    yield 0, [tidy(key) for key in header.values()]
    for nth, item in enumerate(items, 1):
        cells = {name_key(key): _cell(value, f"{key} of item {nth}") for key, value in item.items()}
        yield nth, [cells.get(key, "") for key in header]


def _check_width(columns: int) -> None:
    if columns > MAX_SLOTS:
        raise ValueError(f"it has {columns} columns, and the most is {MAX_SLOTS}. Remove some")


def _collect(path: Path, header: list[str], lines: Iterator[Line], point: str | None) -> Sheet:
    kept, seen = [place for place, title in enumerate(header) if title], dict[str, int]()
    _check_width(len(kept))
    for place in kept:
        if seen.setdefault(name_key(header[place]), place) != place:
            raise ValueError(f"two columns are named {header[place]!r}. Rename one")
    numbers, rows = [], list[list[str]]()
    for line, cells in lines:
        if max(map(len, cells)) > _LONGEST_CELL:
            raise ValueError(f"a cell in line {line} has over {_LONGEST_CELL:,} characters")
        if len(rows) == MOST_ROWS:
            raise ValueError(f"it has over {MOST_ROWS:,} rows. {_TOO_LARGE}")
        numbers.append(line)
        rows.append(cells)
    if not rows:
        raise ValueError("it has a header but no rows")
    columns = [["" if row[at].lower() in _EMPTY else row[at] for row in rows] for at in kept]
    return Sheet(path, [header[place] for place in kept], numbers, columns, point)


def read_sheet(path: Path, name: str | None = None, sheet: str | None = None) -> Sheet:
    """Read a table. `name` is a column that its header is expected to have."""
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise InputError(f"{path} is no .csv, .json or .xlsx file. Save it as one of those.")

    if sheet and suffix != ".xlsx":
        raise InputError(f"{path} is no workbook, so it has no sheet {sheet!r}. Leave sheet out.")

    def is_header(cells: list[str]) -> bool:
        titles = [tidy(cell) for cell in cells]
        return name is not None and name_key(name) in map(name_key, [*titles, *slot_names(titles)])

    with content_of(path, MOST_MIB, _TOO_LARGE) as raw:
        if suffix == ".json":
            lines = _json_lines(raw)
            _, header = next(lines)
            return _collect(path, header, (line for line in lines if any(line[1])), ".")
        if suffix == ".xlsx":
            book = Workbook(raw, sheet)
            header, lines = split_header(book.lines(), is_header)
            return _collect(path, header, book.unmerged(lines), ".")._replace(others=book.others)
        lines, delimiter = csv_lines(raw, path, is_header)
        tidied = ((number, [tidy(cell) for cell in cells]) for number, cells in lines)
        return _collect(path, *split_header(tidied, is_header), "." if delimiter == "," else None)
