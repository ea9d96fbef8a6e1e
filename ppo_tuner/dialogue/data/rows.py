"""Searches coded tables by values that are given as text."""

from collections.abc import Mapping

import numpy as np

from ppo_tuner.dialogue.compiled import members
from ppo_tuner.dialogue.schema import Names
from ppo_tuner.dialogue.values import magnitude


class Rows:
    """The tables of some intents. `cells` is [row, slot]."""

    def __init__(
        self, cells: np.ndarray, intents: np.ndarray, names: Names, numbers: np.ndarray
    ) -> None:
        """`numbers` is that of a `Corpus`."""
        self.cells, self._intents, self._names = cells, intents, names
        self.codes = {text: code for code, text in enumerate(names.values)}
        self._columns = {}  # in one piece each, which makes a scan ten times as fast
        for nth, intent in enumerate(intents):
            for slot in members(intent["parameters"] | intent["name"]):
                column = cells[intent["first_row"] : intent["end_row"], slot].copy()
                is_limit = (intent["at_most"] | intent["at_least"]) >> slot & 1
                self._columns[nth, slot] = numbers[column] if is_limit else column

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
                fits &= column == self.codes.get(value, -1)
        return np.flatnonzero(fits) + int(intent["first_row"])
