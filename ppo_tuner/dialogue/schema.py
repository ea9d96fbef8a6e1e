"""Services, their slots and their intents: all that the rest knows of a domain.

Kernels see them as integers. A slot is its place in its service, and a set of slots is bits.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.acts import DONT_CARE as NO_PREFERENCE
from ppo_tuner.dialogue.clock import read_time
from ppo_tuner.dialogue.values import folded, read_number

MAX_SLOTS = 24  # of a service; those of SGD have at most 17
EMPTY, DONT_CARE = range(2)  # values
NOTHING = -1  # no intent, row, task or call

TEXT, NUMBER, TIME = "text", "numbers", "times"  # the types of slot
LONGEST_VALUE = 200  # characters, of what a user gives
_FEW = 8  # choices that a question lists

# What the schema says of a slot, for one intent.
TRAITS = (
    "exists", "required", "optional", "result", "categorical",
    "carried",  # a transaction needs it, so it outlives the selection of a row
    "name", "price", "time", "contact",  # by the words in its name
)  # fmt: skip
EXISTS, REQUIRED, OPTIONAL, RESULT, CATEGORICAL, CARRIED, NAME = range(7)

_NUMBERS = (
    "service", "transactional",
    "follow_up",  # the transaction that its results lead to
    "first_row", "end_row",  # of its table
    "first_intent", "end_intent",  # of its service
    "search",  # itself, or the search whose row a transaction must take, or NOTHING
    # Sets of slots:
    "required", "parameters", "facts", "carried",
    "accepts",  # its parameters, and those of its search
    "name",  # the one by which a search's rows are offered
    "lookup",  # the name, if a row can be asked for by that alone
    "bound",  # a transaction's parameters that only its row, or a change's booking, can fill
    "at_most", "at_least",
)  # fmt: skip
# A *change* is a transaction that amends or cancels a booking. Each is an intent or NOTHING:
CHANGE_FIELDS = (
    "amendment",  # of its service
    "cancellation",
    "changed",  # the booking's, if this intent is a change
)
INTENT = np.dtype(
    [
        *((name, np.int64) for name in _NUMBERS),
        ("traits", np.int64, (len(TRAITS),)),
        ("defaults", np.int32, (MAX_SLOTS,)),
        *((name, np.int64) for name in CHANGE_FIELDS),
        ("trusts_a_yes", np.int64),  # that is likelier than not, where others wait for a sure one
    ]
)


class Names(NamedTuple):
    """The texts behind the integers."""

    services: list[str]
    slots: list[list[str]]  # [service]
    intents: list[str]
    values: list[str]
    unusable: dict[str, str]  # why a logged dialogue gave no goal, by its id


@dataclass(frozen=True)
class Slot:
    """The values that one slot of a service takes."""

    name: str
    kind: str = TEXT
    spellings: Mapping[str, str] = field(default_factory=dict)  # the known values, when folded
    is_closed: bool = False  # to any other value
    limit: str | None = None  # "at most" or "at least"
    is_listed: bool = True  # in a question, if they are few

    @property
    def choices(self) -> list[str]:
        """The known values, if they are few enough to be listed."""
        is_listed = self.is_listed and len(self.spellings) <= _FEW and not self.limit
        return list(self.spellings.values()) if is_listed else []

    def read(self, text: str) -> str | None:
        """Return a user's value as the service spells it, or None if the slot cannot take it."""
        key = folded(text)
        if key == NO_PREFERENCE or key in self.spellings:
            return self.spellings.get(key, NO_PREFERENCE)
        value: str | None = text
        if self.kind == NUMBER:
            value = read_number(text, ".") or read_number(text, ",")
        elif self.kind == TIME:
            value = read_time(text)
        elif re.fullmatch(r"\d+:\d\d", text) and not read_time(text):
            return None
        if not value or len(value) > LONGEST_VALUE or not value.isprintable():
            return None
        return None if self.is_closed and value not in self.spellings else value


def spellings_of(values: Iterable[str]) -> dict[str, str]:
    """Return the values by their folded form. Of several with the same, the first is kept."""
    spellings: dict[str, str] = {}
    for value in values:
        spellings.setdefault(folded(value), value)
    return spellings
