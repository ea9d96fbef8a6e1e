"""The tracker's state in the present domain as named bits. A name's first part is its group."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, count_bits, has, kernel
from ppo_tuner.dialogue.layout import Layout, names_by_slot
from ppo_tuner.dialogue.worlds.confidence import CERTAIN, MARKS, put_confidence
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.realistic import tracker as t
from ppo_tuner.dialogue.worlds.multiwoz.realistic import vocabulary as v
from ppo_tuner.dialogue.worlds.multiwoz.realistic.actions import ACT_NAMES, MAX_SLOTS, SLOT_AT

_USERS = {
    "greet": o.GREET, "thank_you": o.THANK, "affirm": v.AFFIRM, "negate": v.NEGATE,
    "request_alts": v.REQUEST_ALTS, "book": o.BOOK, "decline": o.NO_BOOK, "inform": o.INFORM,
    "request": o.REQUEST,
}  # fmt: skip
_SYSTEMS = {
    "greet": o.GREET, "repeat": v.REPEAT, "req_more": o.REQUEST_MORE, "inform": o.INFORM,
    "no_offer": o.NO_OFFER, "offer_booking": o.OFFER_BOOK, "book": o.BOOK, "amend": v.AMEND,
    "request": o.REQUEST, "confirm": v.CONFIRM,
}  # fmt: skip
_USER_INTENTS, _SYSTEM_INTENTS = np.array([*_USERS.values()]), np.array([*_SYSTEMS.values()])
# In the order of `_domain_flags`.
_FLAGS = (
    "belief.constraints.0", "belief.constraints.1", "belief.constraints.2+",
    "belief.route_missing", "belief.wants_booking", "belief.declined", "belief.details_complete",
    "belief.denied", "database.matches.0", "database.matches.1", "database.matches.2+",
    "database.matches.6+", "database.unmatched", "history.named", "history.booked",
    "history.settled", "history.open", "history.wants_other", "history.asked",
    "history.past_turn.0", "history.past_turn.2", "history.past_turn.4", "history.past_turn.6",
    "history.past_turn.8",
)  # fmt: skip
_IDENTIFIED = np.array(o.members(np.bitwise_or.reduce(v.SETTABLE)))


def _below(name: str) -> list[str]:
    return [f"{name}.below.{mark}" for mark in MARKS]


SHARED_FEATURES = (
    "user_acts.nothing",
    *(f"user_acts.{name}" for name in _USERS),
    *(f"system_acts.{name}" for name in _SYSTEMS),
    *_below("user_acts.confidence"),
    *(f"user_acts.topic.{name}" for name in o.DOMAIN_NAMES[: o.DOMAINS]),
    *_FLAGS,
    *_below("belief.constraint_confidence"),
    *_below("belief.detail_confidence"),
)
SLOT_FEATURES = (
    "slot.exists", "slot.constraint", "slot.detail", "slot.names_row", "belief.missing",
    # In the order of the tracker's notes.
    "user_acts.informed", "user_acts.requested", "system_acts.told", "system_acts.asked",
    "system_acts.confirmed", "belief.filled", "belief.dontcare", "belief.denied",
    "belief.refused", "database.unmatched", "history.asked", "history.told", "history.open",
    "belief.affirmed",
    *_below("belief.confidence"),
    *(f"slot.is.{o.SLOT_NAMES[slot]}" for slot in _IDENTIFIED),
)  # fmt: skip
LAYOUT = Layout.from_names(names_by_slot(SHARED_FEATURES, SLOT_FEATURES, MAX_SLOTS), ACT_NAMES)
_SHARED, _PER_SLOT, _FLAG_COUNT = len(SHARED_FEATURES), len(SLOT_FEATURES), len(_FLAGS)


@kernel
def _put_members(features: np.ndarray, at: int, bits: int, members: np.ndarray) -> int:
    """Write a bit for each of the members. Return the next column."""
    for nth in range(len(members)):
        features[at + nth] = has(bits, members[nth])
    return at + len(members)


@kernel
def _least_confidence(tracker: Record, slots: int) -> float:
    least = CERTAIN
    for slot in _IDENTIFIED:
        if has(slots & tracker.notes[t.FILLED, tracker.domain], slot):
            least = min(least, tracker.confidence[tracker.domain, slot])
    return least


@kernel
def _domain_flags(tracker: Record) -> tuple[bool, ...]:
    domain, notes = tracker.domain, tracker.notes
    given = notes[t.FILLED, domain] & ~notes[t.INDIFFERENT, domain]
    constraints, matches = count_bits(given & o.CONSTRAINTS[domain]), tracker.matches[domain]
    return (
        constraints == 0,
        constraints == 1,
        constraints > 1,
        t.missing_route(tracker, domain) != 0,
        has(tracker.booking_set, domain),
        has(tracker.declined_set, domain),
        has(o.BOOKABLE, domain) and t.missing_details(tracker, domain) == 0,
        notes[t.DENIED, domain] != 0,
        matches == 0,
        matches == 1,
        matches > 1,
        matches > 5,
        notes[t.UNMATCHED, domain] != 0,
        t.is_named(tracker, domain),
        tracker.booking[domain] != t.NO_BOOKING,
        t.is_settled(tracker, domain),
        notes[t.OPEN, domain] != 0,
        has(tracker.alternative_set, domain),
        notes[t.ASKED, domain] != 0,
        tracker.turns > 0,
        tracker.turns > 2,
        tracker.turns > 4,
        tracker.turns > 6,
        tracker.turns > 8,
    )


@kernel
def _write_slot(tracker: Record, slot: int, missing: int, features: np.ndarray, at: int) -> None:
    domain = tracker.domain
    features[at] = True
    features[at + 1] = has(o.CONSTRAINTS[domain], slot)
    features[at + 2] = has(o.DETAILS[domain], slot)
    features[at + 3] = slot == v.NAME_SLOT[domain]
    features[at + 4] = has(missing, slot)
    at += 5
    for kind in range(t.NOTE_KINDS):
        features[at + kind] = has(tracker.notes[kind, domain], slot)
    is_filled = has(tracker.notes[t.FILLED, domain], slot)
    # A needed value that was refused is simply missing. Simulated users give none to learn from.
    features[at + t.USER_INFORMED] &= is_filled
    features[at + t.REFUSED] &= not has(missing, slot)
    confidence = tracker.confidence[domain, slot] if is_filled else CERTAIN
    at = put_confidence(features, at + t.NOTE_KINDS, confidence)
    _put_members(features, at, 1 << slot, _IDENTIFIED)


@kernel
def write_features(tracker: Record, features: np.ndarray) -> None:
    """Set this state's bits in `features`, which must be all zeros."""
    features[0] = tracker.user_intents == 0
    at = _put_members(features, 1, tracker.user_intents, _USER_INTENTS)
    at = _put_members(features, at, tracker.system_intents, _SYSTEM_INTENTS)
    at = put_confidence(features, at, tracker.least_confidence)
    domain = t.domain_to_answer(tracker)
    if domain == o.NO_DOMAIN:
        return
    features[at + domain] = True
    at += o.DOMAINS
    for nth, holds in enumerate(_domain_flags(tracker)):
        features[at + nth] = holds
    at += _FLAG_COUNT
    at = put_confidence(features, at, _least_confidence(tracker, o.CONSTRAINTS[domain]))
    put_confidence(features, at, _least_confidence(tracker, o.DETAILS[domain]))
    missing = t.missing_route(tracker, domain) | t.missing_details(tracker, domain)
    if not has(tracker.booking_set, domain):
        missing &= ~o.DETAILS[domain]
    for place in range(MAX_SLOTS):
        if SLOT_AT[domain, place] != o.NO_SLOT:
            column = _SHARED + _PER_SLOT * place
            _write_slot(tracker, SLOT_AT[domain, place], missing, features, column)
