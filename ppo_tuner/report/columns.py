"""Each parameter as a column over the trials, cut into a few bands of values."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ppo_tuner.common.escapes import inert
from ppo_tuner.space.objects import stored
from ppo_tuner.study.table import flatten

ABSENT = -1  # the band of a parameter whose branch was not taken
_MOST_OPTIONS, _RANGES = 8, 5
_LONGEST_LABEL = 60


class Column(NamedTuple):
    name: str
    labels: list[str]  # of the bands
    bands: np.ndarray  # [trial]
    numbers: np.ndarray | None  # [trial], if it is cut into ranges; NaN where absent
    logarithmic: bool = False


def shown(value: Any) -> str:
    """A value as people read it."""
    value = stored(value)  # in which an option such as a class is text
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"
    if isinstance(value, list):
        return ", ".join(map(shown, value)) or "(none)"
    return value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)


def short(text: str, most: int = _LONGEST_LABEL) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in inert(text))
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300


def _ranges(name: str, given: Mapping[int, Any], trials: int, wants_log: bool) -> Column:
    numbers = np.full(trials, np.nan)
    numbers[list(given)] = list(given.values())
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    logarithmic = bool(wants_log and low > 0)
    edges = (np.geomspace if logarithmic else np.linspace)(low, high, _RANGES + 1)
    bands = np.where(np.isnan(numbers), ABSENT, np.searchsorted(edges[1:-1], numbers))
    # The fewest digits that keep every edge near its place.
    slack = np.gradient(edges) / 8
    spellings = ([float(f"{edge:.{digits}g}") for edge in edges] for digits in range(2, 18))
    rounded = next(each for each in spellings if (abs(each - edges) <= slack).all())
    labels = [f"{start:.15g} to {end:.15g}" for start, end in pairwise(rounded)]
    return Column(name, labels, bands, numbers, logarithmic)


def _options(name: str, given: Mapping[int, Any], trials: int) -> Column:
    keys = {trial: json.dumps(value, sort_keys=True) for trial, value in given.items()}
    counts = Counter(keys.values())
    room = _MOST_OPTIONS if len(counts) <= _MOST_OPTIONS else _MOST_OPTIONS - 1
    kept = [key for key, _ in counts.most_common(room)]
    numeric = all(map(_is_number, given.values()))
    kept.sort(key=json.loads if numeric else str)
    places, bands = {key: nth for nth, key in enumerate(kept)}, np.full(trials, ABSENT)
    bands[list(keys)] = [places.get(key, len(kept)) for key in keys.values()]
    labels = [short(shown(json.loads(key))) for key in kept]
    if len(counts) > len(kept):
        labels.append("(the others)")
    return Column(name, labels, bands, None)


def _are_subsets(values: Collection[Any]) -> bool:
    """Whether they are lists of names whose order tells nothing, as from an `input_choice`."""
    if not all(isinstance(v, list) and all(isinstance(n, str) for n in v) for v in values):
        return False
    return len(set(map(tuple, values))) == len(set(map(frozenset, values)))


def _members(name: str, given: Mapping[int, Any], trials: int) -> Iterator[Column]:
    for member in sorted(set().union(*given.values())):
        held = {trial: "with" if member in value else "without" for trial, value in given.items()}
        yield _options(f"{name}: {member}", held, trials)


def on_log_scale(space: Any, prefix: str = "") -> Iterator[str]:
    """The names of the parameters on a log scale, as `flatten` gives them."""
    for key, entry in space.items() if isinstance(space, Mapping) else ():
        if isinstance(entry, Mapping) and "log" in str(entry.get("_type")).lower():
            yield f"{prefix}{key}"
        elif isinstance(entry, Mapping) and isinstance(entry.get("_value"), list):
            for option in entry["_value"]:
                yield from on_log_scale(option, f"{prefix}{key}.")


def read_columns(configurations: Sequence[Any], space: Any) -> list[Column]:
    """A column for each parameter that varies among the configurations."""
    by_name: dict[str, dict[int, Any]] = {}
    for trial, parameters in enumerate(configurations):
        for name, value in flatten(stored(parameters or {})).items():
            by_name.setdefault(name, {})[trial] = value
    columns, trials, logarithmic = [], len(configurations), set(on_log_scale(space))
    for name, given in by_name.items():
        if all(map(_is_number, given.values())) and len(set(given.values())) > _MOST_OPTIONS:
            columns.append(_ranges(name, given, trials, name in logarithmic))
        elif _are_subsets(given.values()):
            columns.extend(_members(name, given, trials))
        else:
            columns.append(_options(name, given, trials))
    return [column for column in columns if len(column.labels) > 1]


def shares_over_time(column: Column, periods: Sequence[np.ndarray]) -> np.ndarray:
    """[band, period]: the share of the trials that had the parameter at all."""
    counts = np.array(
        [[(column.bands[p] == band).sum() for p in periods] for band in range(len(column.labels))]
    )
    shares: np.ndarray = counts / np.maximum(counts.sum(0), 1)
    return shares
