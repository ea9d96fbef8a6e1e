"""A search's budgets of trials and of time, as NNI's configs write them."""

import math
import re
from dataclasses import dataclass
from typing import Any

from ppo_tuner.errors import InputError

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
TRIALS_SPENT = "Its budget of trials is spent; `ppo-tuner resume --trials N` raises it."

Duration = str | int  # such as "90m", or seconds


def in_seconds(duration: Duration, name: str = "A duration") -> int:
    """Rounds up, as NNI does. `name` is for the message if it is no duration."""
    text = f"{duration}s" if type(duration) is int else str(duration).lower()
    if not (found := re.fullmatch(r"(?=.*[1-9])(\d*\.?\d+) ?([smhd])", text)):
        raise InputError(f"{name} is {duration!r}. Give one like 90s, 30m, 2h or 1d.")
    return math.ceil(float(found[1]) * _UNITS[found[2]])


def time_is_spent(duration: Duration | None, seconds: float) -> bool:
    return duration is not None and seconds > in_seconds(duration)


def time_spent(duration: Duration | None) -> str:
    return f"Its time budget of {duration} is spent; `ppo-tuner resume --duration T` raises it."


@dataclass(frozen=True)
class Budget:
    """What a command's options set in place of the config's own budgets."""

    trials: int | None = None
    duration: str | None = None
    finalists: int | None = None

    def __post_init__(self) -> None:
        if self.duration is not None:
            in_seconds(self.duration, "--duration")

    def in_arguments(self, tuners: dict[str, Any]) -> dict[str, Any]:
        """A tuner's class arguments, with these `finalists` if it holds finals itself."""
        if self.finalists is None or not tuners.get("finalists"):
            return tuners
        return tuners | {"finalists": self.finalists}
