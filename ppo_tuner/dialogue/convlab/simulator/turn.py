"""A list of dialogue acts with fixed room: one side's turn, or the user's agenda."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, kernel
from ppo_tuner.dialogue.data.multiwoz.ontology import INFORM, OFFER_BOOK, OFFER_BOOKED, RECOMMEND

# More than any act vocabulary, and than the (domain, intent, slot) triples of an agenda.
MAX_ACTS = 256

ACT = np.dtype(
    [("domain", np.uint8), ("intent", np.uint8), ("slot", np.uint8), ("value", np.int32)],
    align=True,
)
ACTS = np.dtype([("count", np.int64), ("items", ACT, (MAX_ACTS,))], align=True)


@kernel
def _write(act: Record, domain: int, intent: int, slot: int, value: int) -> None:
    act.domain, act.intent, act.slot, act.value = domain, intent, slot, value


@kernel
def insert(acts: Record, index: int, domain: int, intent: int, slot: int, value: int) -> None:
    for later in range(acts.count, index, -1):
        acts.items[later] = acts.items[later - 1]
    _write(acts.items[index], domain, intent, slot, value)
    acts.count += 1


@kernel
def append(acts: Record, domain: int, intent: int, slot: int, value: int) -> None:
    _write(acts.items[acts.count], domain, intent, slot, value)
    acts.count += 1


@kernel
def remove(acts: Record, domain: int, intent: int, slot: int) -> None:
    """Remove the first such act, if there is one."""
    for index in range(acts.count):
        act = acts.items[index]
        if act.domain == domain and act.intent == intent and act.slot == slot:
            acts.count -= 1
            for later in range(index, acts.count):
                acts.items[later] = acts.items[later + 1]
            return


@kernel
def same_group(first: Record, second: Record) -> bool:
    return bool(first.domain == second.domain and first.intent == second.intent)


@kernel
def states_a_fact(intent: int) -> bool:
    return intent in (INFORM, RECOMMEND, OFFER_BOOK, OFFER_BOOKED)
