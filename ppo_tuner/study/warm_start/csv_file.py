"""Reads results from a table: `trials.csv`, or a saved `trials_dataframe()`, Optuna's too."""

import csv
import io
import math
import re
from pathlib import Path
from typing import Any

from ppo_tuner.common.text import readable
from ppo_tuner.errors import InputError

_PARAMETER = re.compile(r"(?:parameter\.|params_)(.+)", re.IGNORECASE)
_METRIC = re.compile(r"(?:metric\.|metrics_|values_)(.+)", re.IGNORECASE)
_SCORE = re.compile(r"score|value|values_.+", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+(e[-+]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?")
_SUMMARY = re.compile(r"(grand )?total|sum|mean|average", re.IGNORECASE)


def _rows(path: Path) -> list[tuple[int, dict[str, str]]]:
    """The rows below the header, with their line numbers."""
    try:
        text = path.read_text("utf-8-sig")
        for delimiter in ",;\t":
            lines = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            for cells in lines:  # a title may stand above the header
                names = [cell.strip() for cell in cells]
                if any(map(_SCORE.fullmatch, names)) and any(map(_PARAMETER.fullmatch, names)):
                    return [
                        (lines.line_num, _row(names, row, delimiter, f"{lines.line_num} of {path}"))
                        for row in lines
                        if not _is_summary(names, row)
                    ]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (UnicodeDecodeError, csv.Error):
        raise InputError(f"{path} is not CSV in UTF-8. Save it as that.") from None
    raise InputError(
        f"{path} is no table of trials. It needs the column `score`, and one such as "
        "`parameter.rate` for each parameter."
    )


def _is_summary(names: list[str], cells: list[str]) -> bool:
    """A spreadsheet's row of totals. In a parameter's column, "mean" is an option."""
    label = "".join(cells[:1]).strip(" :")
    return bool(_SUMMARY.fullmatch(label)) and not _PARAMETER.fullmatch(names[0])


def _row(names: list[str], cells: list[str], delimiter: str, line: str) -> dict[str, str]:
    cells = [cell.strip() for cell in cells]
    if any(cells[len(names) :]):
        raise InputError(f"Line {line} has more cells than the header. Quote text with a comma.")
    # Spreadsheets write semicolons where the comma is the decimal sign.
    if delimiter == ";" and any(map(_DECIMAL_COMMA.fullmatch, cells)):
        if grouped := next(filter(_THOUSANDS.fullmatch, cells), None):
            raise InputError(
                f"Line {line} has {grouped} beside decimal commas. Save it with no separator of "
                "thousands."
            )
        cells = [c.replace(",", ".") if _DECIMAL_COMMA.fullmatch(c) else c for c in cells]
    return dict(zip(names, cells, strict=False))


def _named(row: dict[str, str], column: re.Pattern[str]) -> dict[str, str]:
    return {found[1]: cell for name, cell in row.items() if (found := column.fullmatch(name))}


def _number(cell: str) -> float | None:
    """NaN for an empty cell, and None for text."""
    try:
        return float(cell or "nan")
    except ValueError:
        return None


def read_results(path: Path) -> list[dict[str, Any]]:
    """Parameters stay text, as only a space can tell the option 1 from the option "1"."""
    results = []
    for line, row in _rows(path):
        parameters = _named(row, _PARAMETER)
        state = next((cell for name, cell in row.items() if name.lower() == "state"), "")
        # Optuna gives a pruned trial its last intermediate value.
        if not any(parameters.values()) or state.lower() not in ("", "complete"):
            continue
        score = next((cell for name, cell in row.items() if _SCORE.fullmatch(name)), "")
        if (value := _number(score)) is None:
            raise InputError(
                f"Line {line} of {path} has the score {readable(score, 40)!r}. Write a number "
                "such as 0.25, or leave the cell empty."
            )
        if math.isfinite(value):
            numbers = {name: _number(cell) for name, cell in _named(row, _METRIC).items()}
            metrics = {k: v for k, v in numbers.items() if v is not None and math.isfinite(v)}
            results.append({"parameters": parameters, "value": value, "metrics": metrics})
    return results
