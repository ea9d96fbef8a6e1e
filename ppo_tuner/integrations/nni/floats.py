"""Keeps floats from becoming integers. NNI's manager is JavaScript, where 1.0 is 1.

To scikit-learn, `max_features=1.0` is every feature and `max_features=1` is one.
"""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ppo_tuner.errors import InputError

_EXACT = "_exact"  # in an entry of a space: its `_value` as JSON text
_CONTINUOUS = ("uniform", "loguniform", "normal", "lognormal")


def _is_entry(value: Any) -> bool:
    return isinstance(value, dict) and "_type" in value and "_value" in value


def _guessed(value: Any) -> Any:
    """Among shares, as in [0.5, 1], the options 0 and 1 were most likely written as floats."""
    if isinstance(value, dict):
        return {key: _guessed(part) for key, part in value.items()}
    if not isinstance(value, list):
        return value
    numbers = [each for each in value if type(each) in (int, float)]
    shares = any(each % 1 for each in numbers) and all(0 <= each <= 1 for each in numbers)
    return [float(each) if shares and type(each) is int else _guessed(each) for each in value]


def _through_manager(value: Any) -> Any:
    def number(text: str) -> float:
        return int(float(text)) if float(text).is_integer() else float(text)

    return json.loads(json.dumps(value), parse_float=number, parse_int=number)


def with_exact_options(space: Any) -> Any:
    """The space, with a note in each choice whose options could not be restored without it."""

    def noted(entry: Any) -> Any:
        if not _is_entry(entry) or "choice" not in str(entry["_type"]).lower():
            return entry
        exact = json.dumps(entry["_value"])
        if json.dumps(_guessed(_through_manager(entry["_value"]))) == exact:
            return entry
        return entry | {_EXACT: exact}

    return {key: noted(entry) for key, entry in space.items()} if isinstance(space, dict) else space


def space_as_written(config: Mapping[str, Any]) -> Any:
    """The space of a config that has passed through the manager, with its floats restored."""
    space, file = config.get("searchSpace"), config.get("searchSpaceFile")
    if not isinstance(space, dict):
        return space
    written = None
    if file and Path(file).is_file():
        from ppo_tuner.storage.documents import read_document

        with contextlib.suppress(InputError):
            written = read_document(Path(file))

    def restored(key: str, entry: Any) -> Any:
        if not _is_entry(entry) or "choice" not in str(entry["_type"]).lower():
            return entry
        if isinstance(written, dict) and written.get(key) == entry:
            return written[key]
        value = json.loads(entry[_EXACT]) if _EXACT in entry else _guessed(entry["_value"])
        return {"_type": entry["_type"], "_value": value}

    return {key: restored(key, entry) for key, entry in space.items()}


def _same(a: Any, b: Any) -> bool:
    return bool(a == b) and isinstance(a, bool) == isinstance(b, bool)


def _typed(value: Any, entry: Any) -> Any:
    if not _is_entry(entry):  # a constant of a branch
        return entry if _same(entry, value) else value
    kind, given = str(entry["_type"]).lower(), entry["_value"]
    if not isinstance(given, list):
        return value
    if kind == "layer_choice" and isinstance(value, dict):
        return with_floats(value, {"_value": {"_type": "choice", "_value": given}})
    if kind == "choice":
        name = value.get("_name") if isinstance(value, dict) else None
        for option in given:
            if _same(option, value):
                return option
            if name is not None and isinstance(option, dict) and option.get("_name") == name:
                return with_floats(value, option)
        return value
    if type(value) is not int:
        return value
    if kind.removeprefix("q") not in _CONTINUOUS:
        return value
    grid = given[-1:] if "normal" in kind else given
    with contextlib.suppress(TypeError, ValueError):
        if kind in _CONTINUOUS or not all(float(each).is_integer() for each in grid):
            return float(value)
    return value


def with_floats(parameters: Any, space: Any) -> Any:
    """Parameters that have passed through the manager, with the types that `space` gives them."""
    if not (isinstance(parameters, dict) and isinstance(space, Mapping)):
        return parameters
    return {key: _typed(value, space.get(key)) for key, value in parameters.items()}
