"""Trials as a pandas data frame."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import pandas as pd

from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.table import flatten
from ppo_tuner.study.trial import Trial

_TIMES = "datetime_start", "datetime_complete", "duration"
_MIDDLE = "params_", "metrics_", "user_attrs_", "feasible"
_LAST = "state", *_TIMES, "last_step", "source", "failure", "seed"


def _time(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds)


def as_frame(trials: Sequence[Trial], objectives: Objectives) -> pd.DataFrame:
    names = objectives.names
    scores = [f"values_{name}" for name in names] if len(names) > 1 else ["value"]
    feasible, rows = set(objectives.feasible(trials)), []
    for trial in trials:
        start, end = _time(trial.start_time), _time(trial.end_time)
        row: dict[str, Any] = {"number": trial.number}
        row |= dict(zip(scores, trial.values or (), strict=False))
        row |= {f"params_{name}": value for name, value in flatten(trial.params).items()}
        row |= {f"metrics_{k}": value for k, value in trial.metrics.items() if k not in names}
        row |= {f"user_attrs_{key}": value for key, value in trial.user_attrs.items()}
        if objectives.constraints.texts:
            row["feasible"] = trial in feasible
        row |= {"state": trial.state.value, "datetime_start": start, "datetime_complete": end}
        row["duration"] = start and end and end - start
        row |= {"last_step": trial.last_step, "seed": trial.given_seed}
        rows.append(row | {"source": trial.source, "failure": trial.failure})
    found = dict.fromkeys(name for row in rows for name in row)
    middle = [n for kind in _MIDDLE for n in found if n.startswith(kind)]
    frame = pd.DataFrame(rows, columns=["number", *scores, *middle, *_LAST])
    return frame.astype({"last_step": "Int64", "seed": "Int64"} | dict.fromkeys(scores, "float64"))
