"""The default back end, which answers from a dataset's tables."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ppo_tuner.dialogue.acts import REFERENCE
from ppo_tuner.dialogue.data.dataset import Offering
from ppo_tuner.dialogue.schema import NOTHING

_REFERENCE_LETTERS = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ"  # none that looks like another


@dataclass
class LazyRows(Sequence[Mapping[str, str]]):
    """The matches in a coded table, each of which becomes a dictionary only when it is read."""

    table: np.ndarray  # [row, slot], with 0 for an empty cell
    found: np.ndarray
    slots: Sequence[str]
    text: Callable[[int], str]

    def __len__(self) -> int:
        return len(self.found)

    def __getitem__(self, place: Any) -> Any:
        cells = zip(self.slots, self.table[self.found[place]].tolist(), strict=False)
        return {slot: self.text(code) for slot, code in cells if code}


def new_reference() -> str:
    """Draw one of 10^15 references, so that no process needs to know of another's."""
    return "".join(secrets.choice(_REFERENCE_LETTERS) for _ in range(10))


class TableBackend:
    """A `Backend` that searches the tables, and makes any booking of a row that they hold."""

    def __init__(self, offering: Offering) -> None:
        self._rows, self._intents, self._names = offering.rows, offering.intents, offering.names
        self._by_name = {
            (self._names.services[intent["service"]], self._names.intents[nth]): nth
            for nth, intent in enumerate(self._intents)
        }

    def __call__(
        self, service: str, intent: str, values: dict[str, str]
    ) -> Sequence[Mapping[str, str]]:
        nth = self._by_name[service, intent]
        own, slots = self._intents[nth], self._names.slots[self._intents[nth]["service"]]
        if own["changed"] != NOTHING:
            return [values]
        is_given_any = own["transactional"] and not own["facts"] & own["parameters"]
        found = self._rows.matches(nth, {} if is_given_any else values)
        rows = LazyRows(self._rows.cells, found, slots, self._names.values.__getitem__)
        if not own["transactional"]:
            return rows
        searches = range(own["first_intent"], own["end_intent"])
        for slot, value in values.items():
            naming = [at for at in searches if self._intents[at]["name"] == 1 << slots.index(slot)]
            if naming and not any(len(self._rows.matches(at, {slot: value})) for at in naming):
                return []
        return [{**(rows[0] if len(rows) else {}), **values, REFERENCE: new_reference()}]
