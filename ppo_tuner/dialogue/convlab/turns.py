"""The record of a dialogue's turns, which is also what `to_cache` gives a web server."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from ppo_tuner.dialogue.convlab.basic.text_tracker import BeliefState, TextActs
from ppo_tuner.dialogue.convlab.vectors import State
from ppo_tuner.errors import InputError

_CACHE_FORMAT = 1


@dataclass(frozen=True)
class Turn:
    """One state and the policy's reply, in ConvLab-2's format, sharing nothing with the host's."""

    system: list[list[str]]  # what the user had heard
    user: list[list[str]]
    belief: dict[str, dict[str, str]]  # domain, slot, value; no empty ones
    requests: list[list[str]]  # each a domain and a slot, as `request_state` spells them
    reply: list[list[str]] = field(default_factory=list)

    def state(self) -> State:
        """Return a state that moves a vector on as the original did."""
        belief = {domain: {"semi": slots} for domain, slots in self.belief.items()}
        return {"system_action": self.system, "user_action": self.user, "belief_state": belief}


def copy_acts(acts: TextActs) -> list[list[str]]:
    return [[str(part) for part in act] for act in acts]


def filled_values(belief_state: BeliefState) -> dict[str, dict[str, str]]:
    filled: dict[str, dict[str, str]] = {}
    for domain, parts in belief_state.items():
        for part in parts.values():
            for slot, value in part.items():
                if value and value != "not mentioned" and slot != "booked":
                    filled.setdefault(domain, {})[slot] = str(value)
    return filled


def write_cache(turns: list[Turn]) -> dict[str, Any]:
    return {"format": _CACHE_FORMAT, "turns": [asdict(turn) for turn in turns]}


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{value!r} is not text")
    return value


def _rows(rows: Any, width: int) -> list[list[str]]:
    if any(isinstance(row, str) or len(row) != width for row in rows):
        raise TypeError(f"{rows!r} is not lists of {width} texts")
    return [[_text(part) for part in row] for row in rows]


def _mapping(mapping: Mapping[str, Any], read: Callable[[Any], Any]) -> dict[str, Any]:
    return {_text(key): read(value) for key, value in mapping.items()}


def read_cache(cache: Any) -> list[Turn]:
    try:
        if cache["format"] != _CACHE_FORMAT:
            raise TypeError(f"its format is {cache['format']!r}, not {_CACHE_FORMAT}")
        return [
            Turn(
                system=_rows(turn["system"], 4),
                user=_rows(turn["user"], 4),
                belief=_mapping(turn["belief"], lambda slots: _mapping(slots, _text)),
                requests=_rows(turn["requests"], 2),
                reply=_rows(turn["reply"], 4),
            )
            for turn in cache["turns"]
        ]
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(
            f"The cache cannot be read ({type(error).__name__}: {error}). Give what the policy's "
            "to_cache() returned, or call init_session() to start a new dialogue."
        ) from None
