"""The acts that a system can choose, when each is possible, and the values they carry."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, has, kernel, lowest
from ppo_tuner.dialogue.convlab.simulator.turn import append
from ppo_tuner.dialogue.data.multiwoz.database import Database, cell
from ppo_tuner.dialogue.data.multiwoz.ontology import (
    BOOK,
    BOOKABLE,
    BOOKING,
    CHOICE,
    COLUMNS,
    CONSTRAINTS,
    DETAILS,
    DOMAIN_NAMES,
    DOMAINS,
    GENERAL,
    INFORM,
    INTENT_NAMES,
    NO_DOMAIN,
    NO_OFFER,
    NO_SLOT,
    REF,
    REQUEST,
    REQUEST_MORE,
    SEARCHED,
    SLOT_NAMES,
    members,
)
from ppo_tuner.dialogue.data.multiwoz.values import EMPTY, FIRST_COUNT, FIRST_REF, NONE, UNKNOWN


def _list_acts() -> list[tuple[int, int, int]]:
    # Booking acts come first: the judge credits them to the domain named last, and
    # a system act of another domain would take the place of the user's.
    acts = [(BOOKING, BOOK, REF), (BOOKING, INFORM, NO_SLOT)]
    acts += [(BOOKING, REQUEST, slot) for slot in members(np.bitwise_or.reduce(DETAILS))]
    for domain in range(DOMAINS):
        if SEARCHED >> domain & 1:
            acts += [(domain, NO_OFFER, NO_SLOT), (domain, INFORM, CHOICE)]
        acts += [(domain, INFORM, slot) for slot in members(COLUMNS[domain])]
        acts += [(domain, REQUEST, slot) for slot in members(CONSTRAINTS[domain])]
    return [*acts, (GENERAL, REQUEST_MORE, NO_SLOT)]


SYSTEM_ACTS = np.array(_list_acts())  # [act]: domain, intent, slot
ACT_NAMES = tuple(
    f"{DOMAIN_NAMES[domain]}.{INTENT_NAMES[intent]}.{SLOT_NAMES[slot]}"
    for domain, intent, slot in SYSTEM_ACTS
)


# What an act can need, as places in a set of bits. Add a domain or a slot to the last three.
_NOTHING, _BOOKABLE_ROW, _SOME_ROW, _NO_ROW, _DETAIL = 0, 1, 2, 2 + DOMAINS, 2 + 2 * DOMAINS


def _need(domain: int, intent: int, slot: int) -> int:
    if domain == BOOKING:
        return _DETAIL + slot if intent == REQUEST else _BOOKABLE_ROW
    return {INFORM: _SOME_ROW + domain, NO_OFFER: _NO_ROW + domain}.get(intent, _NOTHING)


_NEEDS = np.array([_need(*act) for act in SYSTEM_ACTS.tolist()])


@kernel
def _needs_met(tracker: Record) -> int:
    met = 1 << _NOTHING
    for domain in range(DOMAINS):
        met |= 1 << ((_SOME_ROW if tracker.matches[domain] else _NO_ROW) + domain)
    topic = tracker.topic
    if topic != NO_DOMAIN and has(BOOKABLE, topic):
        met |= DETAILS[topic] << _DETAIL | (tracker.matches[topic] > 0) << _BOOKABLE_ROW
    return met


@kernel
def write_mask(tracker: Record, mask: np.ndarray) -> None:
    """Rule out describing or booking a row that does not exist, and denying one that does."""
    met = _needs_met(tracker)
    for act in range(len(_NEEDS)):
        mask[act] = has(met, _NEEDS[act])


@kernel
def _value(db: Database, tracker: Record, domain: int, intent: int, slot: int) -> int:
    """Facts are those of the first matching row."""
    if intent == REQUEST:
        return UNKNOWN
    if domain == BOOKING:
        domain = tracker.topic
    if slot == NO_SLOT:
        return NONE
    if slot == CHOICE:
        return int(FIRST_COUNT + tracker.matches[domain])
    if slot == REF:
        return int(FIRST_REF + tracker.first_match[domain])
    value = cell(db, domain, tracker.first_match[domain], slot)
    return NONE if value == EMPTY else value


def pack_acts(chosen: np.ndarray) -> np.ndarray:
    """Pack eight acts a byte, so that `write_turn` passes over the unchosen ones at once."""
    return np.packbits(chosen.astype(bool, copy=False), axis=-1, bitorder="little")


@kernel
def write_turn(db: Database, tracker: Record, packed: np.ndarray, said: Record) -> None:
    """Give the chosen acts their values. Impossible ones are left unsaid."""
    said.count, met = 0, _needs_met(tracker)
    for byte in range(len(packed)):
        chosen = packed[byte] & 255
        while chosen:
            act, chosen = 8 * byte + lowest(chosen), chosen & (chosen - 1)
            if has(met, _NEEDS[act]):
                domain, intent, slot = SYSTEM_ACTS[act, 0], SYSTEM_ACTS[act, 1], SYSTEM_ACTS[act, 2]
                append(said, domain, intent, slot, _value(db, tracker, domain, intent, slot))
