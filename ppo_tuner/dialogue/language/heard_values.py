"""Codes for the values that an understander hears, which need be in no table or goal."""

from typing import TypeAlias

import numpy as np

from ppo_tuner.dialogue.data.corpus import NO_WISHES
from ppo_tuner.dialogue.data.dataset import Offering, Stage
from ppo_tuner.dialogue.schema import DONT_CARE
from ppo_tuner.dialogue.slots import Slot
from ppo_tuner.dialogue.values import folded
from ppo_tuner.dialogue.wishes import admits, conditions_of

Meaning: TypeAlias = frozenset[tuple[str, str]]


def meaning(slot: Slot, wish: str) -> Meaning:
    """Return what all spellings of a wish have in common."""
    return frozenset((operator, folded(value)) for operator, value in conditions_of(slot, wish))


class HeardValues:
    """Keeps a copy of a stage, to which it adds each new value as a wish."""

    def __init__(self, stage: Stage, offering: Offering) -> None:
        corpus, count = stage.corpus, len(stage.names.values)
        if corpus.first_wish == NO_WISHES:
            admitted = np.zeros((0, (count + 7) // 8), np.uint8)
            corpus = corpus._replace(first_wish=count, admitted=admitted)
        numbers = np.pad(corpus.numbers, (0, count - len(corpus.numbers)), constant_values=np.nan)
        self.corpus, self.texts = corpus._replace(numbers=numbers), list(stage.names.values)
        self._slots = offering.slots
        self._known: dict[tuple[int, int], dict[Meaning, int]] = {}

    def said(self, service: int, place: int) -> list[int]:
        """Return the codes of the values that users give to a slot."""
        first, end = self.corpus.choice_spans[service, place]
        codes: list[int] = self.corpus.choices[first:end].tolist()
        return codes

    def cells(self, service: int, place: int) -> list[int]:
        """Return the codes of the values in a slot's column."""
        intents = self.corpus.intents[self.corpus.intents["service"] == service]
        spans = intents[["first_row", "end_row"]].tolist()
        column = np.concatenate([self.corpus.rows[first:end, place] for first, end in spans])
        codes: list[int] = np.unique(column[column > DONT_CARE]).tolist()
        return codes

    def code(self, service: int, place: int, wish: str) -> int:
        slot = self._slots[service][place]
        if (service, place) not in self._known:
            # As a plain value, a part of "Sam / Priya" would match only cells that list no other.
            cells = [] if slot.has_several or slot.limit else self.cells(service, place)
            codes = DONT_CARE, *cells, *self.said(service, place)
            self._known[service, place] = {meaning(slot, self.texts[at]): at for at in codes}
        known, key = self._known[service, place], meaning(slot, wish)
        if key not in known:
            known[key] = self._add(slot, wish, self.cells(service, place))
        return known[key]

    def _add(self, slot: Slot, wish: str, cells: list[int]) -> int:
        corpus, conditions = self.corpus, conditions_of(slot, wish)
        is_met = np.zeros(8 * corpus.admitted.shape[1], bool)
        is_met[cells] = [admits(slot, conditions, self.texts[cell]) for cell in cells]
        self.corpus = corpus._replace(
            admitted=np.vstack([corpus.admitted, np.packbits(is_met, bitorder="little")]),
            numbers=np.append(corpus.numbers, float(wish) if wish.isdecimal() else np.nan),
        )
        self.texts.append(wish)
        return len(self.texts) - 1
