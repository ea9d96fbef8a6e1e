"""A trial's parameters as a frozen dataclass, whose fields check what they are given."""

import difflib
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, TypeVar

from ppo_tuner.errors import InputError

_Own = TypeVar("_Own", bound="Parameters")


def _setting(default: Any, expected: str, read: Callable[[Any], Any]) -> Any:
    """`read` returns the clean value, or None for one that is not as `expected`."""
    return field(default=default, metadata={"expected": expected, "read": read})


def _as_number(value: Any) -> float:
    """NaN for anything else. Text is tried because YAML reads 1e-4 as text."""
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def number(default: float, low: float, high: float) -> Any:
    def read(value: Any) -> float | None:
        given = _as_number(value)
        return given if low <= given <= high else None

    return _setting(default, f"a number from {low:g} to {high:g}", read)


def whole(default: int, low: int, high: int) -> Any:
    def read(value: Any) -> int | None:
        given = _as_number(value)
        return int(given) if low <= given <= high and given.is_integer() else None

    return _setting(default, f"a whole number from {low} to {high}", read)


def one_of(default: str, *names: str) -> Any:
    def read(value: Any) -> str | None:
        return value.lower() if isinstance(value, str) and value.lower() in names else None

    return _setting(default, f"one of {', '.join(names)}", read)


def some_of(default: tuple[str, ...], names: tuple[str, ...], fewest: int) -> Any:
    def read(value: Any) -> tuple[str, ...] | None:
        given = {str(item).lower() for item in value} if isinstance(value, list | tuple) else None
        fits = given is not None and given <= set(names) and len(given) >= fewest
        return tuple(name for name in names if name in (given or ())) if fits else None

    return _setting(default, f"a list of {fewest} or more of {', '.join(names)}", read)


@dataclass(frozen=True)
class Parameters:
    def __post_init__(self) -> None:
        for setting in fields(self):
            given = getattr(self, setting.name)
            clean = setting.metadata["read"](given)
            if clean is None:
                raise InputError(
                    f"The parameter {setting.name} is {given!r}. "
                    f"Give {setting.metadata['expected']}."
                )
            object.__setattr__(self, setting.name, clean)

    @classmethod
    def from_parameters(cls: type[_Own], parameters: Mapping[str, Any], **defaults: Any) -> _Own:
        """Read what a tuner sent, where architecture choices come as {"_value": ...}."""
        names = [setting.name for setting in fields(cls)]
        given = {str(key).lower(): _unwrapped(value) for key, value in parameters.items()}
        for key in given:
            if key not in names:
                raise InputError(f"There is no parameter {key!r}. {_advice(key, names)}")
        if len(given) < len(parameters):
            raise InputError(f"A parameter stands twice in {', '.join(parameters)}. Keep one.")
        return cls(**defaults | given)

    def to_parameters(self) -> dict[str, Any]:
        return asdict(self)


def _unwrapped(value: Any) -> Any:
    return (
        value["_value"]
        if isinstance(value, dict) and "_idx" in value and "_value" in value
        else value
    )


def _advice(key: str, names: list[str]) -> str:
    if key in ("turns", "steps"):
        return f"The budget is not tuned: set it with --{key}."
    if close := difflib.get_close_matches(key, names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"The parameters are {', '.join(names)}."


def no_effect(idle: Mapping[str, str]) -> str:
    """One sentence on parameters that have no effect, from the reason for each."""
    groups = (
        f"{', '.join(key for key in idle if idle[key] == reason)} ({reason})"
        for reason in dict.fromkeys(idle.values())
    )
    return f"These have no effect: {'; '.join(groups)}."
