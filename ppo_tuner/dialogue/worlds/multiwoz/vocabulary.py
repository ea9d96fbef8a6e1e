"""The acts that a system can choose, when each is possible, and the values they carry."""

import numpy as np

from ppo_tuner.dialogue.worlds.compiled import Record, has, kernel
from ppo_tuner.dialogue.worlds.multiwoz.acts import append
from ppo_tuner.dialogue.worlds.multiwoz.database import Database, cell
from ppo_tuner.dialogue.worlds.multiwoz.ontology import (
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
from ppo_tuner.dialogue.worlds.multiwoz.values import EMPTY, FIRST_COUNT, FIRST_REF, NONE, UNKNOWN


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


@kernel
def _is_possible(tracker: Record, domain: int, intent: int, slot: int) -> bool:
    if domain == BOOKING:
        topic = tracker.topic
        if topic == NO_DOMAIN or not has(BOOKABLE, topic):
            return False
        return has(DETAILS[topic], slot) if intent == REQUEST else bool(tracker.matches[topic] > 0)
    if intent == INFORM:
        return bool(tracker.matches[domain] > 0)
    if intent == NO_OFFER:
        return bool(tracker.matches[domain] == 0)
    return True


@kernel
def write_mask(tracker: Record, mask: np.ndarray) -> None:
    """Rule out describing or booking a row that does not exist, and denying one that does."""
    for act in range(len(SYSTEM_ACTS)):
        domain, intent, slot = SYSTEM_ACTS[act, 0], SYSTEM_ACTS[act, 1], SYSTEM_ACTS[act, 2]
        mask[act] = _is_possible(tracker, domain, intent, slot)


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


@kernel
def write_turn(db: Database, tracker: Record, chosen: np.ndarray, said: Record) -> None:
    """Give the chosen acts their values. Impossible ones are left unsaid."""
    said.count = 0
    for act in range(len(SYSTEM_ACTS)):
        domain, intent, slot = SYSTEM_ACTS[act, 0], SYSTEM_ACTS[act, 1], SYSTEM_ACTS[act, 2]
        if chosen[act] and _is_possible(tracker, domain, intent, slot):
            append(said, domain, intent, slot, _value(db, tracker, domain, intent, slot))
