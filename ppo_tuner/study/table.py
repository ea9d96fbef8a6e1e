"""Trials as the rows of a table, and those in CSV that is safe to open in a spreadsheet."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

from ppo_tuner.common.escapes import inert
from ppo_tuner.common.text import readable
from ppo_tuner.study.trial import Trial

_MOST_METRICS, _LONGEST_METRIC = 200, 1000


def flatten(value: Any, name: str = "") -> dict[str, Any]:
    """Nested values by their columns' names. A branch's parameters get columns of their own."""
    if isinstance(value, Mapping) and value.keys() == {"_value", "_idx"}:
        return {name: value["_value"]}
    if not isinstance(value, Mapping):
        return {name: value}
    parts = [
        flatten(part, name if key == "_name" else f"{name}.{key}" if name else str(key))
        for key, part in value.items()
    ]
    return {column: cell for part in parts for column, cell in part.items()}


def as_cell(value: Any) -> Any:
    """A value as it is written, so that neither a spreadsheet nor a terminal acts on it."""
    if isinstance(value, datetime):
        return value.isoformat(" ", "milliseconds")
    if isinstance(value, list):
        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    is_formula = value.lstrip().startswith(tuple("=+-@"))
    return inert(f"'{value}" if is_formula else value)


def _first(kind: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """The first values, cut short: a trial may report more than a spreadsheet holds."""
    found = islice(flatten(values, kind).items(), _MOST_METRICS)
    first = ((name, as_cell(value) if isinstance(value, list) else value) for name, value in found)
    return {
        readable(name): readable(cell, _LONGEST_METRIC) if isinstance(cell, str) else cell
        for name, cell in first
    }


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds).astimezone()


def _course(trial: Trial) -> dict[str, Any]:
    return {
        "number": trial.number,
        "state": trial.state.value,
        "start_time": _moment(trial.start_time),
        "end_time": _moment(trial.end_time),
        "seconds": trial.seconds and round(trial.seconds, 3),
        "last_step": trial.last_step,
        "seed": trial.given_seed,
        "source": trial.source,
    }


def as_rows(trials: Sequence[Trial]) -> list[dict[str, Any]]:
    """A row for each trial. All have the same columns, with None where a trial has no value."""
    rows = [
        {"trial": each.name, "score": each.value, "failure": each.failure}
        | flatten(each.params or {}, "parameter")
        | _first("metric", each.metrics)
        | _first("attribute", each.user_attrs)
        for each in trials
    ]
    blank = dict.fromkeys(name for row in rows for name in row)
    return [blank | row | _course(trial) for row, trial in zip(rows, trials, strict=True)]


def as_csv(trials: Sequence[Trial]) -> bytes:
    rows, text = as_rows(trials), io.StringIO()
    lines = [*map(list, rows[:1]), *(row.values() for row in rows)]
    csv.writer(text).writerows(map(as_cell, line) for line in lines)
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark to read UTF-8
