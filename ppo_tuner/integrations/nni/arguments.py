"""Checks the tuner's arguments, and maps NNI's names for them onto `SearchSettings`."""

import copy
import difflib
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from schema import And, Or, Schema, SchemaError, Use


def _number(test: Callable[[float], bool]) -> Any:
    # Use(float) also reads "3e-4", which is how YAML hands over 3e-4.
    return And(lambda value: not isinstance(value, bool), Use(float), math.isfinite, test)


def _whole(least: int) -> Any:
    return And(lambda value: _number(float.is_integer).validate(value) >= least, Use(_to_int))


def _to_int(value: Any) -> int:
    return value if isinstance(value, int) else int(float(value))


def _list_of(kind: type) -> Any:
    """One item will do for a list of one."""
    items = And(Or(list, tuple), lambda given: all(isinstance(item, kind) for item in given))
    listed = Or(And(None, Use(lambda _: [])), And(kind, Use(lambda item: [item])), items)
    return And(listed, Use(list), Use(copy.deepcopy))


class _Argument(NamedTuple):
    setting: str
    schema: Any
    expected: str


_COUNT = _whole(1), "a whole number of at least 1"
_POSITIVE = _number(lambda number: number > 0), "a number above 0"
_WEIGHT = _number(lambda number: number >= 0), "a number of at least 0"
_FRACTION = _number(lambda number: 0 <= number <= 1), "a number from 0 to 1"
_MODE = And(str, Use(str.lower), Or("maximize", "minimize"), Use(lambda mode: mode == "maximize"))

_ARGUMENTS = {
    "optimize_mode": _Argument("maximize", _MODE, "'maximize' or 'minimize'"),
    "trials_per_update": _Argument("trials_per_update", *_COUNT),
    "epochs_per_update": _Argument("epochs", *_COUNT),
    "minibatch_size": _Argument("minibatch_size", *_COUNT),
    "ent_coef": _Argument("entropy_coef", *_WEIGHT),
    "lr": _Argument("learning_rate", *_POSITIVE),
    "vf_coef": _Argument("value_coef", *_WEIGHT),
    "max_grad_norm": _Argument("max_grad_norm", *_POSITIVE),
    "gamma": _Argument("gamma", *_FRACTION),
    "lam": _Argument("gae_lambda", *_FRACTION),
    "cliprange": _Argument("clip_range", *_POSITIVE),
    "seed": _Argument("seed", Or(None, _whole(0)), "a whole number of at least 0, or None"),
    "surrogate": _Argument("surrogate", bool, "true or false"),
    "try_first": _Argument(
        "try_first", _list_of(dict), "a list of configurations, such as [{'rate': 0.01}]"
    ),
    "constraints": _Argument(
        "constraints", _list_of(str), "a list of texts, such as ['a + b <= 10']"
    ),
}
# Imagined trials are cheap and real ones are not, so these depend on `surrogate`.
_DEFAULTS: dict[bool, dict[str, Any]] = {
    True: {
        "trials_per_update": 64,
        "epochs": 2,
        "minibatch_size": 64,
        "entropy_coef": None,
        "learning_rate": 0.01,
    },
    False: {
        "trials_per_update": 8,
        "epochs": 4,
        "minibatch_size": 4,
        "entropy_coef": 0.01,
        "learning_rate": 0.005,
    },
}


def read_arguments(given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings for these arguments. Raises SchemaError with the cause and the fix."""
    settings = {}
    for name, value in given.items():
        if name not in _ARGUMENTS:
            close = difflib.get_close_matches(name, _ARGUMENTS, n=1)
            advice = f"Did you mean {close[0]!r}?" if close else f"Use {', '.join(_ARGUMENTS)}."
            raise SchemaError(f"PPOTuner has no argument {name!r}. {advice}")
        argument = _ARGUMENTS[name]
        if value is None and argument.setting in _DEFAULTS[True]:
            continue
        try:
            settings[argument.setting] = Schema(argument.schema).validate(value)
        except SchemaError:
            raise SchemaError(
                f"PPOTuner's {name} is {value!r}. Give {argument.expected}."
            ) from None
    if "optimize_mode" not in given:
        raise SchemaError("PPOTuner needs optimize_mode. Give 'maximize' or 'minimize'.")
    return _DEFAULTS[settings.get("surrogate", True)] | settings
