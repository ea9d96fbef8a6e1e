"""The default back end, which answers from MultiWOZ's tables."""

from collections.abc import Mapping, Sequence

import numpy as np

from ppo_tuner.dialogue.serving import BOOK, REFERENCE
from ppo_tuner.dialogue.worlds.calls import LazyRows, new_reference
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.database import Database
from ppo_tuner.dialogue.worlds.multiwoz.data.values import (
    EMPTY,
    FIRST_LISTED,
    MIDNIGHT,
    UNKNOWN,
    Lexicon,
)


class TableBackend:
    """A `Backend` that finds the rows that a simulation would, and makes any booking."""

    def __init__(self, db: Database, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._columns = {
            name: db.cells[start : start + size].T.copy()
            for name, start, size in zip(o.DOMAIN_NAMES, db.start, db.size, strict=False)
        }

    def matches(self, service: str, values: Mapping[str, str]) -> np.ndarray:
        """Return the numbers of the rows that fit. One without a value fits them all."""
        columns, held = self._columns[service], o.COLUMNS[o.DOMAIN_NAMES.index(service)]
        fits = np.ones(columns.shape[1], bool)
        for name, text in values.items():
            slot, value = o.SLOT_NAMES.index(name), self._lexicon.code(text)
            cells = columns[slot]
            if slot in (o.LEAVE_AT, o.ARRIVE_BY):
                is_in_time = cells >= value if slot == o.LEAVE_AT else cells <= value
                fits &= is_in_time | (cells < MIDNIGHT) | (cells >= FIRST_LISTED)
            elif held >> slot & 1:
                fits &= (cells == value) | (cells == EMPTY) | (cells == UNKNOWN)
        return np.flatnonzero(fits)

    def __call__(
        self, service: str, intent: str, values: dict[str, str]
    ) -> Sequence[Mapping[str, str]]:
        if intent == BOOK:
            return [{**values, REFERENCE: new_reference()}]
        rows = self._columns[service].T
        return LazyRows(rows, self.matches(service, values), o.SLOT_NAMES, self._lexicon.text)
