"""Searches coded tables by wishes that are given as text."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from ppo_tuner.dialogue.schema import Names
from ppo_tuner.dialogue.slots import ORDERED, TIME, Slot, parts_of
from ppo_tuner.dialogue.values import DAY, folded, magnitude
from ppo_tuner.dialogue.wishes import EQUAL, Condition, admits_sizes, conditions_of


class Rows:
    """The tables of some intents. `cells` is [row, slot]."""

    def __init__(
        self, cells: np.ndarray, intents: np.ndarray, names: Names, slots: Sequence[Sequence[Slot]]
    ) -> None:
        self.cells, self._intents, self._names, self._slots = cells, intents, names, slots
        self.codes = {text: code for code, text in enumerate(names.values)}
        self._columns: dict[tuple[int, int], np.ndarray] = {}
        self._holders: dict[tuple[int, int], dict[str, list[int]]] = {}

    def _slot(self, nth: int, place: int) -> Slot:
        return self._slots[int(self._intents[nth]["service"])][place]

    def column(self, nth: int, place: int) -> np.ndarray:
        """Return one column of an intent's table: its sizes if it is ordered, or else its codes.

        It is in one piece, which makes a scan ten times as fast.
        """
        if (nth, place) not in self._columns:
            intent, slot = self._intents[nth], self._slot(nth, place)
            column = self.cells[intent["first_row"] : intent["end_row"], place].copy()
            if slot.kind in ORDERED:
                codes, places = np.unique(column, return_inverse=True)
                sizes = [magnitude(self._names.values[code]) if code else np.nan for code in codes]
                column = np.array(sizes, float)[places]
            if slot.kind == TIME:
                starts = (
                    slot.night_until if slot.follows is None else self.column(nth, slot.follows)
                )
                column[column < starts] += DAY
            self._columns[nth, place] = column
        return self._columns[nth, place]

    def _codes_with(self, nth: int, place: int, value: str) -> list[int]:
        """Return the codes of the cells that are a value, or list it."""
        whole = [self.codes.get(value, -1)]
        if not self._slot(nth, place).has_several:
            return whole
        if (nth, place) not in self._holders:
            holders = defaultdict(list)
            for code in np.unique(self.column(nth, place)).tolist():
                for part in parts_of(self._names.values[code]):
                    holders[folded(part)].append(code)
            self._holders[nth, place] = holders
        return self._holders[nth, place].get(folded(value), whole)

    def _admits(self, nth: int, place: int, conditions: Sequence[Condition]) -> np.ndarray:
        slot, column = self._slot(nth, place), self.column(nth, place)
        if slot.kind in ORDERED:
            return admits_sizes(slot, conditions, column)
        wanted, unwanted = list[int](), [0]
        for operator, value in conditions:
            (wanted if operator == EQUAL else unwanted).extend(self._codes_with(nth, place, value))
        if len(wanted) == len(conditions) == 1:
            return np.asarray(column == wanted[0])
        is_admitted = np.full(len(self.codes) + 1, not wanted)  # the last stands for no known value
        is_admitted[wanted], is_admitted[unwanted] = True, False
        return np.asarray(is_admitted.take(column))

    def fitting(self, nth: int, wishes: Mapping[str, str]) -> np.ndarray:
        """Say which rows of one intent's table meet the wishes."""
        intent = self._intents[nth]
        names = self._names.slots[intent["service"]]
        fits = np.ones(intent["end_row"] - intent["first_row"], bool)
        for name, wish in wishes.items():
            place = names.index(name)
            fits &= self._admits(nth, place, conditions_of(self._slot(nth, place), wish))
        return fits

    def matches(self, nth: int, wishes: Mapping[str, str]) -> np.ndarray:
        """Return the numbers of those rows."""
        return np.flatnonzero(self.fitting(nth, wishes)) + int(self._intents[nth]["first_row"])
