"""Everything that a search space or a parameter file can set for a dialogue trial."""

import difflib
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from ppo_tuner.errors import InputError
from ppo_tuner.models._blocks import ACTIVATIONS, BLOCKS

FEATURE_GROUPS = ("user_acts", "system_acts", "belief", "database", "history")
SKIP_SOURCES = ("input", "stem")
NO_BLOCK = "none"


def _setting(default: Any, expected: str, read: Callable[[Any], Any]) -> Any:
    """`read` returns the clean value, or None for one that is not as `expected`."""
    return field(default=default, metadata={"expected": expected, "read": read})


def _as_number(value: Any) -> float:
    """NaN for anything else. Text is tried because YAML reads 1e-4 as text."""
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _number(default: float, low: float, high: float) -> Any:
    def read(value: Any) -> float | None:
        number = _as_number(value)
        return number if low <= number <= high else None

    return _setting(default, f"a number from {low:g} to {high:g}", read)


def _whole(default: int, low: int, high: int) -> Any:
    def read(value: Any) -> int | None:
        number = _as_number(value)
        return int(number) if low <= number <= high and number.is_integer() else None

    return _setting(default, f"a whole number from {low} to {high}", read)


def _one_of(default: str, *names: str) -> Any:
    def read(value: Any) -> str | None:
        return value.lower() if isinstance(value, str) and value.lower() in names else None

    return _setting(default, f"one of {', '.join(names)}", read)


def _some_of(default: tuple[str, ...], names: tuple[str, ...], fewest: int) -> Any:
    def read(value: Any) -> tuple[str, ...] | None:
        given = {str(item).lower() for item in value} if isinstance(value, list | tuple) else None
        fits = given is not None and given <= set(names) and len(given) >= fewest
        return tuple(name for name in names if name in (given or ())) if fits else None

    return _setting(default, f"a list of {fewest} or more of {', '.join(names)}", read)


@dataclass(frozen=True)
class Settings:
    """docs/dialogue.md explains each."""

    # Optimiser and PPO
    learning_rate: float = _number(3e-3, 1e-8, 1)
    batch_turns: int = _whole(2048, 16, 131_072)
    minibatch_size: int = _whole(512, 1, 131_072)
    epochs: int = _whole(2, 1, 100)
    clip_range: float = _number(0.2, 1e-3, 10)
    gamma: float = _number(0.95, 0, 1)
    gae_lambda: float = _number(0.6, 0, 1)
    entropy_coef: float = _number(0.01, 0, 10)
    value_coef: float = _number(0.5, 0, 100)
    max_grad_norm: float = _number(0.5, 1e-6, 1e6)
    initial_act_prob: float = _number(0.06, 1e-4, 0.99)

    # What it trains on
    cloning_epochs: int = _whole(0, 0, 1000)
    mishear_rate: float = _number(0.0, 0, 1)

    # Reward, beside the 1 that is paid once for success
    clean_bonus: float = _number(1.0, 0, 100)
    progress_bonus: float = _number(0.5, 0, 100)
    slip_cost: float = _number(0.2, 0, 100)
    turn_cost: float = _number(0.05, 0, 100)
    act_cost: float = _number(0.03, 0, 100)

    # Network
    hidden_size: int = _whole(64, 1, 2048)
    activation: str = _one_of("relu", *ACTIVATIONS)
    block_1: str = _one_of("normed", *BLOCKS)
    block_2: str = _one_of(NO_BLOCK, NO_BLOCK, *BLOCKS)
    skips: tuple[str, ...] = _some_of(("input",), SKIP_SOURCES, fewest=0)
    features: tuple[str, ...] = _some_of(FEATURE_GROUPS, FEATURE_GROUPS, fewest=1)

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
    def from_parameters(cls, parameters: Mapping[str, Any], **defaults: Any) -> "Settings":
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
    if key == "turns":
        return "The budget is not tuned: set it with --turns."
    if close := difflib.get_close_matches(key, names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"The parameters are {', '.join(names)}."
