"""The default back end, which answers from a corpus's tables."""

from collections.abc import Mapping, Sequence

import numpy as np

from ppo_tuner.dialogue.compiled import members
from ppo_tuner.dialogue.serving import REFERENCE
from ppo_tuner.dialogue.worlds.calls import LazyRows, new_reference
from ppo_tuner.dialogue.worlds.sgd.data.corpus import NOTHING, Corpus, Names
from ppo_tuner.dialogue.worlds.values import magnitude


class TableBackend:
    """A `Backend` that searches the tables, and makes any booking of a row that they hold."""

    def __init__(
        self, corpus: Corpus, intents: np.ndarray, names: Names, numbers: np.ndarray
    ) -> None:
        """`numbers` is that of a `Catalog`."""
        self._rows, self._intents, self._names = corpus.rows, intents, names
        self._codes = {text: code for code, text in enumerate(names.values)}
        self._by_name = {
            (names.services[intent["service"]], names.intents[nth]): nth
            for nth, intent in enumerate(intents)
        }
        self._columns = {}  # in one piece each, which makes a scan ten times as fast
        for nth, intent in enumerate(intents):
            for slot in members(intent["parameters"] | intent["name"]):
                cells = corpus.rows[intent["first_row"] : intent["end_row"], slot].copy()
                is_limit = (intent["at_most"] | intent["at_least"]) >> slot & 1
                self._columns[nth, slot] = numbers[cells] if is_limit else cells

    def matches(self, nth: int, values: Mapping[str, str]) -> np.ndarray:
        """Return the numbers of the rows in one intent's table that meet the values."""
        intent = self._intents[nth]
        slots = self._names.slots[intent["service"]]
        fits = np.ones(intent["end_row"] - intent["first_row"], bool)
        for name, value in values.items():
            slot = slots.index(name)
            column = self._columns[nth, slot]
            if intent["at_most"] >> slot & 1:
                fits &= column <= magnitude(value)
            elif intent["at_least"] >> slot & 1:
                fits &= column >= magnitude(value)
            else:
                fits &= column == self._codes.get(value, -1)
        return np.flatnonzero(fits) + int(intent["first_row"])

    def __call__(
        self, service: str, intent: str, values: dict[str, str]
    ) -> Sequence[Mapping[str, str]]:
        nth = self._by_name[service, intent]
        own, slots = self._intents[nth], self._names.slots[self._intents[nth]["service"]]
        if own["changed"] != NOTHING:
            return [values]
        is_given_any = own["transactional"] and not own["facts"] & own["parameters"]
        found = self.matches(nth, {} if is_given_any else values)
        rows = LazyRows(self._rows, found, slots, self._names.values.__getitem__)
        if not own["transactional"]:
            return rows
        searches = range(own["first_intent"], own["end_intent"])
        for slot, value in values.items():
            naming = [at for at in searches if self._intents[at]["name"] == 1 << slots.index(slot)]
            if naming and not any(len(self.matches(at, {slot: value})) for at in naming):
                return []
        return [{**(rows[0] if len(rows) else {}), **values, REFERENCE: new_reference()}]
