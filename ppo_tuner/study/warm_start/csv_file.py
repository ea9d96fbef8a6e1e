"""Reads results from a table: `trials.csv`, or a saved `trials_dataframe()`, Optuna's too."""

import math
import re
from collections import Counter
from pathlib import Path
from typing import Any

from ppo_tuner.storage.limits import content_of
from ppo_tuner.storage.tables import Line, csv_lines, split_header

_MOST_MIB = 256
_PARAMETER = re.compile(r"(?:parameter\.|params_)(.+)", re.IGNORECASE | re.DOTALL)
_OBJECTIVE = re.compile(r"values?_(.+)", re.IGNORECASE)
_METRIC = re.compile(r"(?:metric\.|metrics_|values?_)(.+)", re.IGNORECASE)
_COMPLETE = re.compile(r"(\W*(trialstate\.)?(completed?|succeeded|finished)\W*)?", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")  # a thousand and more, or a decimal
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?")
_EMPTY = "", "na", "n/a", "#n/a", "<na>", "none", "null"
_SUMMARY = re.compile(r"(grand )?total|sum|mean|average", re.IGNORECASE)


def _scores(names: list[str]) -> list[str]:
    """The column of the score, or else those of Optuna's named or numbered objectives."""
    plain = [name for name in names if name.lower() in ("score", "value")]
    return plain[:1] or list(filter(_OBJECTIVE.fullmatch, names))


def _is_header(cells: list[str]) -> bool:
    names = [cell.strip() for cell in cells]
    return bool(_scores(names)) and any(map(_PARAMETER.fullmatch, names))


def _with_points(line: int, cells: list[str]) -> Line:
    if any(map(_DECIMAL_COMMA.fullmatch, cells)) and (
        grouped := next(filter(_THOUSANDS.fullmatch, cells), None)
    ):
        raise ValueError(
            f"line {line} has {grouped} beside decimal commas. Save it with no separator of "
            "thousands"
        )
    return line, [c.replace(",", ".") if _DECIMAL_COMMA.fullmatch(c) else c for c in cells]


def _table(raw: bytes, path: Path) -> tuple[list[str], list[Line]]:
    lines, delimiter = csv_lines(raw, path, _is_header)
    names, below = split_header(lines, _is_header)
    if not _is_header(names):
        raise ValueError(
            "it is no table of trials. Its header needs the column `score`, and one such as "
            "`parameter.rate` for each parameter"
        )
    rows, place = list(below), names.index(_scores(names)[0])
    commas = filter(_DECIMAL_COMMA.fullmatch, (cells[place] for _, cells in rows))
    # Spreadsheets write semicolons where the comma is the decimal sign.
    if delimiter == ";" or not all(map(_GROUPED.fullmatch, commas)):
        rows = [_with_points(*row) for row in rows]
    return names, rows


def _named(row: dict[str, str], column: re.Pattern[str]) -> dict[str, str]:
    return {found[1]: cell for name, cell in row.items() if (found := column.fullmatch(name))}


def _number(cell: str) -> float | None:
    """NaN for an empty cell, and None for text."""
    try:
        return math.nan if cell.lower() in _EMPTY else float(cell)
    except ValueError:
        return None


def _why_no_result(line: int, row: dict[str, str], score: str) -> str | None:
    (title, label), *_ = row.items()
    # In a parameter's column, "mean" is an option.
    if _SUMMARY.fullmatch(label.strip(" :")) and not _PARAMETER.fullmatch(title):
        return "with totals"
    state = next((cell for name, cell in row.items() if name.lower() == "state"), "")
    if not _COMPLETE.fullmatch(state):  # Optuna gives a pruned trial its last intermediate value
        return f"in the state {state[:40]!r}"
    value = _number(row[score])
    if value is None and any(_named(row, _PARAMETER).values()):  # else it is a footnote
        raise ValueError(
            f"line {line} has the score {row[score][:40]!r}. Write a number such as 0.25, or "
            "leave the cell empty"
        )
    return None if value is not None and math.isfinite(value) else "with no finite score"


def read_results(path: Path) -> dict[str, Any]:
    """The fields of a `warm_start` event.

    Parameters stay text, as only a space can tell the option 1 from the option "1", and an empty
    cell from the option None.
    """
    results, left_out = [], Counter[str]()
    with content_of(path, _MOST_MIB, "Keep only its best rows") as raw:
        names, rows = _table(raw, path)
        score, *others = _scores(names)
        for line, cells in rows:
            row = dict(zip(names, cells, strict=True))
            if cause := _why_no_result(line, row, score):
                left_out[cause] += 1
                continue
            numbers = {name: _number(cell) for name, cell in _named(row, _METRIC).items()}
            metrics = {k: v for k, v in numbers.items() if v is not None and math.isfinite(v)}
            parameters, value = _named(row, _PARAMETER), float(row[score])
            results.append({"parameters": parameters, "value": value, "metrics": metrics})
    return {"results": results, "left_out": left_out} | ({"score": score} if others else {})
