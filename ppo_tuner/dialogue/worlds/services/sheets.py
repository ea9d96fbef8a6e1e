"""Reads a table's file into a header and rows of text, as people and spreadsheets save them."""

import csv
import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from ppo_tuner.dialogue.worlds.sgd.data.corpus import MAX_SLOTS
from ppo_tuner.dialogue.worlds.values import as_text, name_key, tidy
from ppo_tuner.errors import InputError

SUFFIXES = ".csv", ".tsv", ".txt", ".json", ".xlsx"
MOST_ROWS = 250_000
MOST_MIB = 64  # of a file
_MOST_UNPACKED_MIB = 512
_LONGEST_CELL = 2000  # characters
_TOP = 30  # filled lines, among which the header is sought
_EMPTY = {"n/a", "#n/a", "null", "nan", "-", "\u2013", "\u2014", "?", "\\n"}

Line = tuple[int, list[str]]  # its number, and its cells


class Sheet(NamedTuple):
    """A table as text."""

    path: Path
    header: list[str]
    lines: list[int]  # [row]: where it stands in the file
    columns: list[list[str]]  # [column, row]
    point: str | None  # the decimal mark, where the kind of file tells it

    def where(self, row: int) -> str:
        return f"{'item' if self.path.suffix.lower() == '.json' else 'line'} {self.lines[row]}"


def _split(text: str, delimiter: str, *, strict: bool) -> Iterator[Line]:
    file, line = io.StringIO(text, newline=""), 1
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        if strict and reader.line_num > line and _swallows_rows(cells, delimiter):
            raise ValueError(f"a quotation mark in line {line} is never closed. Close or remove it")
        yield line, [tidy(cell) for cell in cells]
        line = reader.line_num + 1


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """A note may have several lines, but hardly ends the file, or has lines with a row's cells."""
    tails = (part for cell in cells for part in cell.splitlines()[1:])
    return any(part.count(delimiter) >= max(len(cells) - 1, 2) for part in tails)


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _top(lines: Iterable[Line]) -> list[Line]:
    return list(islice((line for line in lines if any(line[1])), _TOP))


def _header_place(top: list[Line], name: str | None) -> int:
    """Titles and notes may stand above the header, and have fewer cells than it has."""
    widths = sorted(_filled(cells) for _, cells in top)
    usual = widths[len(widths) // 2]
    wide = [
        at for at, (_, cells) in enumerate(top) if _filled(cells) >= max(usual - 1, min(usual, 2))
    ]
    named = (at for at in wide if name and name_key(name) in map(name_key, top[at][1]))
    return next(named, next(at for at in wide if len(top[at][1]) >= usual))


def _csv_lines(raw: bytes, name: str | None) -> tuple[Iterator[Line], str | None]:
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not in UTF-8. Save it as CSV UTF-8, or .xlsx") from None
    if "\0" in text:
        raise ValueError("it is not text in UTF-8. Save it as CSV UTF-8, or .xlsx")

    def fit(delimiter: str) -> int:
        top = _top(_split(text[:100_000], delimiter, strict=False))
        rows = [cells for _, cells in top[_header_place(top, name) :]] if top else [[]]
        return (len(rows[0]) - 1) * sum(len(cells) == len(rows[0]) for cells in rows)

    delimiter = max(",;\t|", key=fit)
    return _split(text, delimiter, strict=True), "." if delimiter == "," else None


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
    header = {name_key(key): key for item in items for key in item}
    _check_width(len(header))
    yield 0, [tidy(key) for key in header.values()]
    for nth, item in enumerate(items, 1):
        cells = {name_key(key): _cell(value, f"{key} of item {nth}") for key, value in item.items()}
        yield nth, [cells.get(key, "") for key in header]


def _xlsx_lines(raw: bytes) -> Iterator[Line]:
    import openpyxl  # slow to import

    try:
        with zipfile.ZipFile(io.BytesIO(raw)) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        if size > _MOST_UNPACKED_MIB << 20:
            raise InputError(f"it unpacks to over {_MOST_UNPACKED_MIB} MiB")
        book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True)
        sheet = next(sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
        sheet.reset_dimensions()  # some programs state them wrongly
        for line, cells in enumerate(sheet.iter_rows(), 1):
            yield line, [_xlsx_cell(cell) for cell in cells]
    except Exception as error:  # a damaged workbook raises all kinds
        raise ValueError(f"it is no workbook that can be read ({error}). Save it again") from None


def _xlsx_cell(cell: Any) -> str:
    """A postcode or phone number may be a number, whose format supplies its leading zeros."""
    text = as_text(cell.value) or ""
    is_padded = text.isdigit() and set(cell.number_format or "") == {"0"}
    return text.zfill(len(cell.number_format)) if is_padded else text


def _check_width(columns: int) -> None:
    if columns > MAX_SLOTS:
        raise ValueError(f"it has {columns} columns, and the most is {MAX_SLOTS}. Remove some")


def _collect(path: Path, lines: Iterator[Line], name: str | None, point: str | None) -> Sheet:
    top = _top(lines)
    if not top:
        raise ValueError("it is empty. Give a header, and a row for each thing")
    start = 0 if path.suffix.lower() == ".json" else _header_place(top, name)
    header, seen = top[start][1], dict[str, int]()
    kept = [place for place, title in enumerate(header) if title]
    _check_width(len(kept))
    for place in kept:
        if seen.setdefault(name_key(header[place]), place) != place:
            raise ValueError(f"two columns are named {header[place]!r}. Rename one")
    numbers, rows = [], list[list[str]]()
    for line, cells in chain(top[start + 1 :], lines):
        if not any(cells) or cells == header:
            continue
        if any(cells[kept[-1] + 1 :]):
            raise ValueError(
                f"line {line} has more cells than the header in line {top[start][0]}. Name every "
                "column, and put quotes around a cell that holds the separator"
            )
        if max(map(len, cells)) > _LONGEST_CELL:
            raise ValueError(f"a cell in line {line} has over {_LONGEST_CELL:,} characters")
        if len(rows) == MOST_ROWS:
            raise ValueError(f"it has over {MOST_ROWS:,} rows. Give a sample, and use a back end")
        numbers.append(line)
        rows.append(cells + [""] * (len(header) - len(cells)))
    if not rows:
        raise ValueError("it has a header but no rows")
    columns = [["" if row[at].lower() in _EMPTY else row[at] for row in rows] for at in kept]
    return Sheet(path, [header[place] for place in kept], numbers, columns, point)


def read_sheet(path: Path, name: str | None = None) -> Sheet:
    """Read a table. `name` is a column that its header is expected to have."""
    suffix = path.suffix.lower()
    try:
        if suffix not in SUFFIXES:
            raise ValueError("it is no .csv, .json or .xlsx file. Save it as one of those")
        with path.open("rb") as file:
            raw = file.read((MOST_MIB << 20) + 1)
        if len(raw) > MOST_MIB << 20:
            raise ValueError(f"it is over {MOST_MIB} MiB. Give a sample, and use a back end")
        if suffix in (".json", ".xlsx"):
            lines = _json_lines(raw) if suffix == ".json" else _xlsx_lines(raw)
            return _collect(path, lines, name, ".")
        lines, point = _csv_lines(raw, name)
        return _collect(path, lines, name, point)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except csv.Error as error:
        raise InputError(f"Cannot read {path}: {error}. Is a quotation mark not closed?") from None
    except ValueError as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
