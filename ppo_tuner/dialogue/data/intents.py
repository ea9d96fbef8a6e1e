"""Codes services that are described in the form of SGD's `schema.json`, and their values."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ppo_tuner.dialogue.compiled import bits
from ppo_tuner.dialogue.schema import (
    CARRIED,
    CHANGE_FIELDS,
    DONT_CARE,
    EMPTY,
    INTENT,
    MAX_SLOTS,
    NAME,
    NOTHING,
    OPTIONAL,
    REQUIRED,
    RESULT,
    Names,
)
from ppo_tuner.errors import InputError

# For the last four of TRAITS.
_WORDS = (
    "name|title|track",
    "price|fare|rent|cost|fee|amount|balance|rating",
    "time|date",
    "phone|address|station|location|airport",
)


class Coder:
    """Some services, with the integer of each slot, intent and value."""

    def __init__(self, services: Any) -> None:
        self.values: dict[str, int] = {"": EMPTY, "dontcare": DONT_CARE}
        self.slots: dict[str, dict[str, int]] = {}  # by service
        self.intent_codes: dict[tuple[str, str], int] = {}
        self.intents = np.concatenate([self._read_service(service) for service in services])
        _derive(self.intents)

    def names(self, unusable: dict[str, str]) -> Names:
        slots, intents = [[*own] for own in self.slots.values()], [*self.intent_codes]
        return Names([*self.slots], slots, [name for _, name in intents], [*self.values], unusable)

    def code(self, value: str) -> int:
        return self.values.setdefault(value, len(self.values))

    def bits(self, service: str, names: Iterable[str]) -> int:
        return bits(self.slots[service][name] for name in names)

    def row(self, service: str, values: Mapping[str, str]) -> tuple[int, ...]:
        cells = [EMPTY] * MAX_SLOTS
        for name, value in values.items():
            cells[self.slots[service][name]] = self.code(value)
        return tuple(cells)

    def call_values(self, intent: int, given: tuple[int, ...]) -> list[int]:
        """Fill in a call's defaults. A few logged calls lack a required value; any will do."""
        taken = int(self.intents[intent]["parameters"])
        defaults = self.intents[intent]["defaults"].tolist()
        return [
            (value if value > DONT_CARE else defaults[slot] or DONT_CARE) * (taken >> slot & 1)
            for slot, value in enumerate(given)
        ]

    def _read_service(self, service: Mapping[str, Any]) -> np.ndarray:
        name, slots = service["service_name"], [slot["name"] for slot in service["slots"]]
        if len(slots) > MAX_SLOTS:
            raise InputError(f"{name} has {len(slots)} slots; the most is {MAX_SLOTS}. Split it.")
        if name in self.slots:
            raise InputError(f"The service {name} stands twice. Keep one.")
        if len(set(slots)) < len(slots):
            raise InputError(f"A slot of {name} stands twice. Keep one.")
        self.slots[name] = {slot: index for index, slot in enumerate(slots)}
        categorical = [slot["name"] for slot in service["slots"] if slot["is_categorical"]]
        transactions = [each for each in service["intents"] if each["is_transactional"]]
        carried = [slot for each in transactions for slot in each["required_slots"]]
        worded = [[slot for slot in slots if re.search(words, slot.lower())] for words in _WORDS]

        first, intents = len(self.intent_codes), np.zeros(len(service["intents"]), INTENT)
        for nth, each in enumerate(service["intents"]):
            self.intent_codes[name, each["name"]] = first + nth
            roles = each["required_slots"], list(each["optional_slots"]), each["result_slots"]
            used = [slot for role in roles for slot in role]
            traits = used, *roles, categorical, carried, *worded
            intent = intents[nth]
            intent["service"] = len(self.slots) - 1
            intent["transactional"] = each["is_transactional"]
            intent["traits"] = [self.bits(name, set(some) & set(used)) for some in traits]
            intent["defaults"] = self.row(name, each["optional_slots"])
        if len(self.intent_codes) < first + len(intents):
            raise InputError(f"An intent of {name} stands twice. Keep one.")
        for intent in intents:
            intent["follow_up"] = _follow_up(intent, intents, first)
        return intents


def _follow_up(intent: Any, intents: np.ndarray, first: int) -> int:
    """Return the transaction that lacks the fewest values after this search."""
    transactions = np.flatnonzero(intents["transactional"])
    if intent["transactional"] or not len(transactions):
        return NOTHING
    given = intent["traits"][RESULT] & intent["traits"][CARRIED]
    needed = intents["traits"][transactions, REQUIRED]
    gain = np.bitwise_count(needed & given).astype(int) - np.bitwise_count(needed & ~given)
    return first + int(transactions[gain.argmax()])


def _naming_slot(intent: np.void) -> int:
    """SGD declares no key, so take the result that tells rows apart best."""
    traits, facts = intent["traits"], int(intent["facts"])
    novel = facts & ~intent["parameters"]
    options = novel & traits[NAME], facts & traits[NAME] & ~intent["required"]
    slots = int(next(filter(None, (*options, novel & traits[CARRIED], novel, facts)), 0))
    return slots & -slots


def _derive(intents: np.ndarray) -> None:
    """Fill in the rules that the traits imply."""
    for name in *CHANGE_FIELDS, "places", "takes":
        intents[name] = NOTHING
    traits, services = intents["traits"], intents["service"]
    intents["first_intent"] = np.searchsorted(services, services)
    intents["end_intent"] = np.searchsorted(services, services, "right")
    intents["search"] = np.where(intents["transactional"], NOTHING, np.arange(len(intents)))
    intents["required"], intents["carried"] = traits[:, REQUIRED], traits[:, CARRIED]
    intents["parameters"] = intents["accepts"] = traits[:, REQUIRED] | traits[:, OPTIONAL]
    intents["facts"] = traits[:, RESULT]
    intents["name"] = [0 if each["transactional"] else _naming_slot(each) for each in intents]
