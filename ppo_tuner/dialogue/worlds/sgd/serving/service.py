"""The services that a responder offers, with the names by which callers know their parts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.acts import Ontology
from ppo_tuner.dialogue.serving import Backend
from ppo_tuner.dialogue.worlds.sgd.data.corpus import Names
from ppo_tuner.dialogue.worlds.values import Slot, find_name, name_key


class Offering(NamedTuple):
    """All that serving needs of some data."""

    intents: np.ndarray  # of `catalog.INTENT`
    names: Names
    slots: Sequence[Sequence[Slot]]  # [service]
    backend: Backend  # that answers from the tables
    ontology: Ontology


class Service:
    """One service of an `Offering`."""

    def __init__(self, offering: Offering, index: int) -> None:
        self.name, self.slots = offering.names.services[index], offering.slots[index]
        self.slot_names = [slot.name for slot in self.slots]
        self.places = {name: place for place, name in enumerate(self.slot_names)}
        self.slots_by_key = {name_key(name): name for name in self.slot_names}
        own = np.flatnonzero(offering.intents["service"] == index).tolist()
        self.intents = {offering.names.intents[intent]: intent for intent in own}
        self.intent_names = {intent: name for name, intent in self.intents.items()}
        self.first_intent: int = own[0]
        self.settable = int(np.bitwise_or.reduce(offering.intents["parameters"][own]))
        self.facts = int(np.bitwise_or.reduce(offering.intents["facts"][own]))
        transactions = offering.intents[own][offering.intents["transactional"][own] != 0]
        searches = offering.intents[own][offering.intents["transactional"][own] == 0]
        needed, searched = transactions["required"], searches["parameters"]
        # Those that only a transaction takes, and of which it needs a value.
        self.details = int(np.bitwise_or.reduce(needed) & ~np.bitwise_or.reduce(searched))
        self.choices = {slot.name: slot.choices for slot in self.slots if slot.choices}
        self.limits = {slot.name: slot.limit for slot in self.slots if slot.limit}
        # The codes of default values are in the intents, so a session must keep them.
        codes = {0, 1, *offering.intents["defaults"][own].ravel().tolist()}
        self.fixed_codes = {offering.names.values[code]: code for code in codes}
        self._slot_keys = {name_key(name): place for name, place in self.places.items()}
        self._intent_keys = {name_key(name): intent for name, intent in self.intents.items()}

    def find_slot(self, name: str) -> int:
        return find_name(name, self._slot_keys, self.slot_names, f"slot of {self.name} named")

    def find_intent(self, name: str) -> int:
        return find_name(name, self._intent_keys, self.intents, f"intent of {self.name} named")
