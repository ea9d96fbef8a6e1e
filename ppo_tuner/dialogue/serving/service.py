"""The services that a responder offers, with the names by which callers know their parts."""

import numpy as np

from ppo_tuner.dialogue.compiled import members
from ppo_tuner.dialogue.data.dataset import Offering
from ppo_tuner.dialogue.schema import NOTHING
from ppo_tuner.dialogue.values import find_name, name_key


class Service:
    """One service of an `Offering`."""

    def __init__(self, offering: Offering, index: int) -> None:
        self.name, self.slots = offering.names.services[index], offering.slots[index]
        self.index = index
        self.slot_names = [slot.name for slot in self.slots]
        self.places = {name: place for place, name in enumerate(self.slot_names)}
        self.slots_by_key = {name_key(name): name for name in self.slot_names}
        intents = offering.intents
        own = np.flatnonzero(intents["service"] == index).tolist()
        self.intents = {offering.names.intents[intent]: intent for intent in own}
        self.intent_names = {intent: name for name, intent in self.intents.items()}
        self.first_intent: int = own[0]
        # SGD's schemas have none, though an intent there may have such a name.
        self.changes = [self.intent_names[at] for at in own if intents["changed"][at] != NOTHING]
        self.settable = int(np.bitwise_or.reduce(intents["parameters"][own]))
        self.facts = int(np.bitwise_or.reduce(intents["facts"][own]))
        transactions = intents[own][intents["transactional"][own] != 0]
        searches = intents[own][intents["transactional"][own] == 0]
        needed, searched = transactions["required"], searches["parameters"]
        # Those that only a transaction takes, and of which it needs a value.
        self.details = int(np.bitwise_or.reduce(needed) & ~np.bitwise_or.reduce(searched))
        bound = np.bitwise_or.reduce(transactions["bound"][transactions["changed"] == NOTHING])
        self.naming = [self.slot_names[place] for place in members(int(bound))]  # a booking's row
        self.choices = {slot.name: slot.choices for slot in self.slots if slot.choices}
        self.limits = {slot.name: slot.limit for slot in self.slots if slot.limit}
        # The codes of default values are in the intents, so a session must keep them.
        codes = {0, 1, *intents["defaults"][own].ravel().tolist()}
        self.fixed_codes = {offering.names.values[code]: code for code in codes}
        self._slot_keys = {name_key(name): place for name, place in self.places.items()}
        self._intent_keys = {name_key(name): intent for name, intent in self.intents.items()}

    def find_slot(self, name: str) -> int:
        return find_name(name, self._slot_keys, self.slot_names, f"slot of {self.name} named")

    def has_intent(self, name: str) -> bool:
        return name_key(name) in self._intent_keys

    def find_intent(self, name: str) -> int:
        return find_name(name, self._intent_keys, self.intents, f"intent of {self.name} named")
