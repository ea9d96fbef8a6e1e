"""Every trial as a row of CSV."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from ppo_tuner.common.text import readable
from ppo_tuner.integrations.nni.jobs import Outcome

_MOST_METRICS, _LONGEST_METRIC = 200, 1000


def flatten(value: Any, name: str = "") -> dict[str, Any]:
    """A branch's parameters get columns of their own."""
    if isinstance(value, Mapping) and value.keys() == {"_value", "_idx"}:
        return {name: value["_value"]}
    if not isinstance(value, Mapping):
        return {name: value}
    parts = [
        flatten(part, name if key == "_name" else f"{name}.{key}" if name else str(key))
        for key, part in value.items()
    ]
    return {column: cell for part in parts for column, cell in part.items()}


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False)
    # A spreadsheet would run such text as a formula.
    is_formula = isinstance(value, str) and value.lstrip().startswith(tuple("=+-@"))
    return f"'{value}" if is_formula else value


def _metrics(reported: Any) -> dict[str, Any]:
    """A trial may report anything, and a spreadsheet holds only so much."""
    found = flatten(reported if isinstance(reported, Mapping) else {}, "metric")
    first = ((name, _cell(value)) for name, value in islice(found.items(), _MOST_METRICS))
    return {
        readable(name): readable(cell, _LONGEST_METRIC) if isinstance(cell, str) else cell
        for name, cell in first
    }


def as_csv(outcomes: Sequence[Outcome]) -> bytes:
    rows = [
        {"trial": each.job, "status": each.status, "score": each.score}
        | {"failure": each.cause if each.score is None else None}
        | flatten(each.parameters or {}, "parameter")
        | _metrics(each.reported)
        for each in outcomes
    ]
    names, text = list(dict.fromkeys(name for row in rows for name in row)), io.StringIO()
    csv.writer(text).writerows([names, *([_cell(row.get(name)) for name in names] for row in rows)])
    return text.getvalue().encode("utf-8-sig", "replace")  # Excel needs the mark to read UTF-8
