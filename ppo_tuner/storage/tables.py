"""Reads tables as people and spreadsheets save them: their encoding, delimiter and header."""

import csv
import io
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby, islice
from pathlib import Path

_log = logging.getLogger(__name__)

_DELIMITERS = ",;\t|"
_TOP = 30  # filled lines, among which the header is sought
_SAMPLE = 100_000  # characters, from which those are taken to find the delimiter
_FIGURE = re.compile(r"\W{0,2}\d[\d\W]*")  # a number, an amount, a time or a date
_YEAR = re.compile(r"(19|20)\d\d")

Line = tuple[int, list[str]]  # its number, and its cells
Expected = Callable[[list[str]], bool]  # whether these cells have the names that are looked for


def _text(raw: bytes, path: Path) -> str:
    from bs4 import UnicodeDammit  # slow to import

    # A statistical guess would take a short Western table for a Baltic one.
    decoded = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"])
    text, encoding = decoded.unicode_markup, decoded.original_encoding
    if text is None or "\0" in text or (text and decoded.contains_replacement_characters):
        raise ValueError("it is not text. Save it as CSV UTF-8")
    if not str(encoding).startswith("utf"):
        _log.warning("%s is read as %s. If letters look wrong, save it as UTF-8.", path, encoding)
    return text


def _delimiter(text: str, expected: Expected) -> str:
    """The one that gives the expected header, cuts the most lines in a row, or cuts most evenly.

    Evenness alone would pick the commas of a column of addresses, which the header lacks.
    CleverCSV's other measure, of the cells' types, takes minutes over one long cell.
    """
    from clevercsv.detect_pattern import pattern_score  # slow to import
    from clevercsv.dialect import SimpleDialect

    sample = list(islice(filter(str.strip, io.StringIO(text[:_SAMPLE], newline=None)), _TOP))

    def fit(delimiter: str) -> tuple[bool, int, float]:
        rows = list(csv.reader(sample, delimiter=delimiter, skipinitialspace=True))
        runs = (len([*run]) for is_cut, run in groupby(len(row) > 1 for row in rows) if is_cut)
        evenness = pattern_score("".join(sample), SimpleDialect(delimiter, '"', ""))
        return any(map(expected, rows)), max(runs, default=0), evenness

    return max(_DELIMITERS, key=fit)


def _is_one_row(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether a quoted note joins these lines, and not a stray quotation mark."""
    try:
        next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    # An inch mark further down closes a stray one. Then each line is a whole row by itself.
    return width < 3 or any(line.count(delimiter) != width - 1 for line in lines)


def _split(text: str, delimiter: str) -> Iterator[Line]:
    taken: list[str] = []  # the lines of the row that is being read

    def lines() -> Iterator[str]:
        # With one more, an open quote in the last line joins lines too.
        for line in chain(io.StringIO(text, newline=""), "\n"):
            taken.append(line)
            yield line

    number, width = 1, 0
    try:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
            if len(taken) > 1 and not _is_one_row(taken, delimiter, width):
                break
            if cells:
                yield number, [cell.strip() for cell in cells]
            number, width = number + len(taken), len(cells) or width
            taken.clear()
    except csv.Error:  # a cell has passed the module's limit
        if len(taken) == 1:
            raise ValueError(f"a cell in line {number} is too long. Shorten it") from None
    if taken:
        raise ValueError(f"a quotation mark in line {number} is never closed. Close or remove it")


def csv_lines(raw: bytes, path: Path, expected: Expected) -> tuple[Iterator[Line], str]:
    """The lines of a CSV file's content, and their delimiter. Raises ValueError."""
    text = _text(raw, path) if raw else ""
    delimiter = _delimiter(text, expected)
    return _split(text, delimiter), delimiter


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _header_place(top: list[list[str]], expected: Expected) -> int:
    """Titles and notes may stand above the header, and have fewer cells than it has."""
    usual = sorted(map(_filled, top))[len(top) // 2]
    wide = [at for at, cells in enumerate(top) if _filled(cells) >= max(usual - 1, min(usual, 2))]
    named = (at for at in wide if expected(top[at]))
    return next(named, next(at for at in wide if len(top[at]) >= usual))


def _value_among(titles: list[str], rows: list[list[str]]) -> str | None:
    """A title that is like the cells below it, unless another is plainly a column's name."""
    found = None
    for place, title in enumerate(titles):
        cells = [row[place] for row in rows if row != titles and any(row[place : place + 1])]
        are_figures = 2 * sum(_FIGURE.fullmatch(cell) is not None for cell in cells) > len(cells)
        if title.lower() == "name" or (are_figures and title and not re.search(r"\d", title)):
            return None
        is_figure = are_figures and _FIGURE.fullmatch(title) and not _YEAR.fullmatch(title)
        # A column "parking" may well hold "parking" and "no parking".
        if is_figure or (title in cells and not all(title in cell for cell in cells)):
            found = found or title
    return found


def _rows(lines: Iterable[Line], header: Line) -> Iterator[Line]:
    start, titles = header
    end = max(place for place, title in enumerate(titles, 1) if title)
    for number, cells in lines:
        if any(cells[end:]):
            raise ValueError(
                f"line {number} has more cells than the header in line {start}. Name every "
                "column, and put quotes around a cell that holds the separator"
            )
        if cells != titles:
            yield number, (cells + [""] * len(titles))[: len(titles)]


def split_header(lines: Iterable[Line], expected: Expected) -> tuple[list[str], Iterator[Line]]:
    """The header, and the filled rows below it with a cell for each title. Raises ValueError."""
    filled = (line for line in lines if any(line[1]))
    if not (top := list(islice(filled, _TOP))):
        raise ValueError("it is empty. Give a header, and rows below it")
    header, *below = top[_header_place([cells for _, cells in top], expected) :]
    number, titles = header
    if not expected(titles) and (value := _value_among(titles, [cells for _, cells in below])):
        raise ValueError(
            f"it seems to have no header, as line {number} holds {value[:40]!r} like the rows "
            "below. Start it with a line that gives each column a name"
        )
    return titles, _rows(chain(below, filled), header)
