"""The ranges, exclusions and choices that simulated users wish for, beside plain values."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.data.dataset import Stage
from ppo_tuner.dialogue.data.tables.coding import Tables
from ppo_tuner.dialogue.data.tables.service import Service
from ppo_tuner.dialogue.slots import ORDERED, Slot
from ppo_tuner.dialogue.wishes import AT_LEAST, AT_MOST, EQUAL, OTHER, Condition, spelt_out

_OF_A_KIND = 4  # wishes for each slot
_MOST_PARTS = 32  # that are wished for, of a column whose cells list several


class WishPool(NamedTuple):
    """Some wishes, whose codes follow those of the tables' values."""

    texts: list[str]
    codes: dict[tuple[int, int], list[int]]  # by service and slot
    admitted: np.ndarray  # as a `Corpus` has it

    def admits(self, nth: int, cell: int) -> bool:
        return bool(self.admitted[nth, cell >> 3] >> (cell & 7) & 1)

    def added_to(self, stage: Stage) -> Stage:
        corpus = stage.corpus._replace(first_wish=len(stage.names.values), admitted=self.admitted)
        names = stage.names._replace(values=[*stage.names.values, *self.texts])
        return stage._replace(corpus=corpus, names=names)


def _drawn(slot: Slot, draw: random.Random) -> Iterator[list[Condition]]:
    values = list(slot.spellings.values())  # in their order, if they have one
    if slot.has_several:
        yield from (
            [Condition(EQUAL, part)] for part in draw.sample(values, min(len(values), _MOST_PARTS))
        )
    for _ in range(_OF_A_KIND if len(values) > 2 else 0):
        low, high = (values[at] for at in sorted(draw.sample(range(len(values)), 2)))
        if slot.kind in ORDERED:
            yield [Condition(AT_LEAST, low), Condition(AT_MOST, high)]
            yield [
                Condition(AT_MOST, high) if slot.limit == "at least" else Condition(AT_LEAST, low)
            ]
        else:
            yield [Condition(EQUAL, low), Condition(EQUAL, high)]
            yield [Condition(OTHER, draw.choice(values))]


def draw_wishes(services: Sequence[Service], tables: Tables) -> WishPool:
    draw, count = random.Random(0), len(tables.names.values)
    texts, codes, admitted = list[str](), {}, []
    for nth, service in enumerate(services):
        search = int(tables.intents["service"].searchsorted(nth))
        for place in (place for place in service.searched if place not in service.naming[:1]):
            own = dict.fromkeys(map(spelt_out, _drawn(slot := service.slots[place], draw)))
            codes[nth, place] = [count + len(texts) + at for at in range(len(own))]
            texts += own
            for wish in own:
                is_met = np.zeros(count, bool)
                is_met[tables.rows.cells[tables.rows.matches(search, {slot.name: wish}), place]] = (
                    True
                )
                admitted.append(np.packbits(is_met, bitorder="little"))
    return WishPool(texts, codes, np.array(admitted, np.uint8).reshape(-1, (count + 7) // 8))
