"""The acts that the system can choose, when each is possible, and what saying it does.

All are about the domain that the user last spoke of. Each of its slots has a place of its own.
"""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, has, kernel, lowest
from ppo_tuner.dialogue.layout import names_by_slot
from ppo_tuner.dialogue.worlds.confidence import CERTAIN
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.database import NO_ROW, Database, cell, next_match
from ppo_tuner.dialogue.worlds.multiwoz.data.values import (
    EMPTY,
    FIRST_COUNT,
    FIRST_REF,
    NONE,
    UNKNOWN,
)
from ppo_tuner.dialogue.worlds.multiwoz.realistic import tracker as t
from ppo_tuner.dialogue.worlds.multiwoz.realistic import vocabulary as v
from ppo_tuner.dialogue.worlds.multiwoz.turn import append

SHARED_ACTS = (
    "greet", "repeat", "req_more", "goodbye",
    "offer_next", "inform_count", "no_offer", "offer_booking", "book", "cancel",
)  # fmt: skip
_OFFER_NEXT, _COUNT, _NO_OFFER, _OFFER_BOOKING, _BOOK, _CANCEL = range(4, len(SHARED_ACTS))
_REPEAT = SHARED_ACTS.index("repeat")
_GENERAL_INTENTS = np.array([o.GREET, v.REPEAT, o.REQUEST_MORE, o.BYE])
SLOT_ACTS = "inform", "request", "confirm"
_INFORM, _REQUEST, _CONFIRM = range(len(SLOT_ACTS))
_SHARED, _PER_SLOT = len(SHARED_ACTS), len(SLOT_ACTS)

_OWN_SLOTS = [o.members(slots) for slots in (o.COLUMNS | v.SETTABLE)[: o.DOMAINS]]
MAX_SLOTS = max(map(len, _OWN_SLOTS))
# [domain, place]: the slot there, or NO_SLOT.
SLOT_AT = np.array([slots + [o.NO_SLOT] * (MAX_SLOTS - len(slots)) for slots in _OWN_SLOTS])
ACT_NAMES = names_by_slot(SHARED_ACTS, SLOT_ACTS, MAX_SLOTS)


def slot_act(kind: str, domain: int, slot: int) -> str | None:
    """Return the name of an act of `SLOT_ACTS`, or None if the domain has no such slot."""
    if domain == o.NO_DOMAIN or slot not in _OWN_SLOTS[domain]:
        return None
    return ACT_NAMES[_SHARED + _PER_SLOT * _OWN_SLOTS[domain].index(slot) + SLOT_ACTS.index(kind)]


@kernel
def write_mask(tracker: Record, mask: np.ndarray) -> None:
    """Allow all but the impossible. `mask` must be all false."""
    for act in range(len(_GENERAL_INTENTS)):
        mask[act] = True
    domain = t.domain_to_answer(tracker)
    if domain == o.NO_DOMAIN:
        return
    matches = tracker.matches[domain]
    has_row = matches > 0 and t.missing_route(tracker, domain) == 0
    bookable = has_row and has(o.BOOKABLE, domain)
    mask[_OFFER_NEXT] = has_row and matches > 1 and v.NAME_SLOT[domain] != o.NO_SLOT
    mask[_COUNT] = has_row and v.NAME_SLOT[domain] != o.NO_SLOT
    mask[_NO_OFFER] = matches == 0
    mask[_OFFER_BOOKING] = bookable
    is_ready = bookable and t.is_named(tracker, domain) and t.missing_details(tracker, domain) == 0
    mask[_BOOK] = is_ready and not t.is_settled(tracker, domain)
    mask[_CANCEL] = tracker.booking[domain] != t.NO_BOOKING
    for place in range(MAX_SLOTS):
        slot, first = SLOT_AT[domain, place], _SHARED + _PER_SLOT * place
        mask[first + _INFORM] = has_row and has(o.COLUMNS[domain], slot)
        mask[first + _REQUEST] = has(v.SETTABLE[domain], slot)
        is_filled = has(tracker.notes[t.FILLED, domain], slot)
        mask[first + _CONFIRM] = is_filled and tracker.confidence[domain, slot] < CERTAIN


@kernel
def _slots_of(domain: int, chosen: np.ndarray, act: int) -> int:
    slots = 0
    for place in range(MAX_SLOTS):
        if chosen[_SHARED + _PER_SLOT * place + act]:
            slots |= 1 << SLOT_AT[domain, place]
    return slots


@kernel
def _read_back(said: Record, domain: int, intent: int, slots: int, values: np.ndarray) -> None:
    while slots:
        append(said, domain, intent, lowest(slots), values[lowest(slots)])
        slots &= slots - 1


@kernel
def _describe(db: Database, tracker: Record, chosen: np.ndarray, facts: int, said: Record) -> None:
    domain, belief = tracker.domain, tracker.belief[tracker.domain]
    if chosen[_OFFER_NEXT]:
        row = next_match(db, domain, belief, tracker.row[domain])
        tracker.row[domain] = next_match(db, domain, belief, NO_ROW) if row == NO_ROW else row
        tracker.notes[t.TOLD, domain] = 0
        tracker.alternative_set &= ~(1 << domain)
        facts |= 1 << v.NAME_SLOT[domain]
    if facts and v.NAME_SLOT[domain] != o.NO_SLOT and not t.is_named(tracker, domain):
        facts |= 1 << v.NAME_SLOT[domain]  # a fact means nothing without its row
    if chosen[_COUNT]:
        append(said, domain, o.INFORM, o.CHOICE, FIRST_COUNT + tracker.matches[domain])
    if chosen[_NO_OFFER]:
        append(said, domain, o.NO_OFFER, o.NO_SLOT, NONE)
        given = tracker.notes[t.FILLED, domain] & ~tracker.notes[t.INDIFFERENT, domain]
        _read_back(said, domain, o.NO_OFFER, given & o.CONSTRAINTS[domain], belief)
    while facts:
        slot, facts = lowest(facts), facts & (facts - 1)
        value = cell(db, domain, tracker.row[domain], slot)
        append(said, domain, o.INFORM, slot, UNKNOWN if value == EMPTY else value)


@kernel
def _book(tracker: Record, said: Record) -> None:
    domain = tracker.domain
    intent = v.REMIND if t.is_as_booked(tracker, domain) else v.AMEND
    if tracker.booking[domain] == t.NO_BOOKING:
        tracker.bookings += 1
        intent, tracker.booking[domain] = o.BOOK, tracker.bookings
    tracker.booked_row[domain] = tracker.row[domain]
    for slot in range(o.SLOTS):
        tracker.booked[domain, slot] = tracker.belief[domain, slot]
    append(said, domain, intent, o.REF, FIRST_REF + tracker.booking[domain])


@kernel
def take_turn(db: Database, tracker: Record, chosen: np.ndarray, said: Record) -> None:
    """Carry out the chosen acts, which the mask must allow, and write them with their values.

    Questions wait for their answers. A turn that asks for a repeat says nothing else, one that
    confirms a value books nothing and sends no taxi, and one that asks for a constraint gives no
    fact unasked. A booking is offered beside no other question, and no new row is booked at once.
    """
    said.count, domain = 0, tracker.domain
    if domain != o.NO_DOMAIN and not chosen[_REPEAT]:
        confirmed, asked = _slots_of(domain, chosen, _CONFIRM), _slots_of(domain, chosen, _REQUEST)
        facts = 0 if confirmed and domain == o.TAXI else _slots_of(domain, chosen, _INFORM)
        if asked & o.CONSTRAINTS[domain]:
            facts &= tracker.notes[t.OPEN, domain]
        _describe(db, tracker, chosen, facts, said)
        if chosen[_CANCEL]:
            append(said, domain, v.CANCEL, o.REF, FIRST_REF + tracker.booking[domain])
            tracker.booking[domain] = t.NO_BOOKING
        if chosen[_BOOK] and not (confirmed or chosen[_OFFER_NEXT]):
            _book(tracker, said)
        if chosen[_OFFER_BOOKING] and not (confirmed or asked):
            append(said, domain, o.OFFER_BOOK, o.NO_SLOT, NONE)
        _read_back(said, domain, v.CONFIRM, confirmed, tracker.belief[domain])
        refused = asked & tracker.notes[t.REFUSED, domain]
        _read_back(said, domain, v.REFUSE, refused, tracker.refused[domain])
        while asked:
            append(said, domain, o.REQUEST, lowest(asked), UNKNOWN)
            asked &= asked - 1
    for act in range(len(_GENERAL_INTENTS)):
        if chosen[act] and (act == _REPEAT or not chosen[_REPEAT]):
            append(said, o.GENERAL, _GENERAL_INTENTS[act], o.NO_SLOT, NONE)
    t.track_system(tracker, said)
