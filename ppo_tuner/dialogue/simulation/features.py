"""A frame as named bits. No name of a service, intent or slot enters them."""

import numpy as np

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.compiled import Record, count_bits, has, kernel, lowest
from ppo_tuner.dialogue.layout import Layout, names_by_slot
from ppo_tuner.dialogue.schema import DONT_CARE, EMPTY, MAX_SLOTS, NOTHING, TRAITS
from ppo_tuner.dialogue.simulation import frame as f
from ppo_tuner.dialogue.simulation.actions import ACT_NAMES
from ppo_tuner.dialogue.simulation.confidence import MARKS, put_confidence

# In the order of `_state` and `_history`.
_STATE = (
    "user_acts.inform", "user_acts.request", "system_acts.request",
    "belief.topic", "belief.searching", "belief.wants_booking", "schema.has_follow_up",
    "belief.constraints_missing", "belief.details_missing", "belief.ready",
    "belief.constraints.0", "belief.constraints.1", "belief.constraints.2+",
    "belief.unsettled.1+", "belief.unsettled.2+", "belief.unsettled.4+",
    "belief.declined", "belief.affirmed",
    "database.searched", "database.row", "database.matches.2+", "database.matches.4+",
    "database.matches.10+", "database.failed",
    "history.named", "history.selected", "history.intent_offered", "history.booked",
    "history.open", "history.asked", "history.past_turn.2", "history.past_turn.5",
)  # fmt: skip
_NOTICES = t.SYSTEM_FLAGS[t.BOOKED :]
SHARED_FEATURES = (
    "user_acts.nothing",
    *(f"user_acts.{name}" for name in t.USER_FLAGS),
    *(f"system_acts.{name}" for name in t.SYSTEM_FLAGS),
    *(f"database.{name}" for name in _NOTICES),
    *(f"user_acts.confidence.below.{mark}" for mark in MARKS),
    *_STATE,
)
# In the order of `_slot_state`.
_SLOT_STATE = (
    "schema.exists", "schema.constraint", "schema.detail", "schema.names_row", "schema.limit",
    "user_acts.inform", "user_acts.request", "system_acts.request", "system_acts.confirm",
    "belief.missing", "belief.unsettled", "belief.constrained", "database.known",
    "history.open", "history.told", "history.asked",
)  # fmt: skip
SLOT_FEATURES = (
    *_SLOT_STATE,
    *(f"schema.{name}" for name in TRAITS[1:]),
    *(f"belief.confidence.below.{mark}" for mark in MARKS),
)
LAYOUT = Layout.from_names(names_by_slot(SHARED_FEATURES, SLOT_FEATURES, MAX_SLOTS), ACT_NAMES)
_USER_FLAGS, _FLAGS, _NOTICE_COUNT = len(t.USER_FLAGS), len(t.SYSTEM_FLAGS), len(_NOTICES)
_SHARED, _WIDTH, _TRAITS = len(SHARED_FEATURES), len(SLOT_FEATURES), len(TRAITS)


@kernel
def _put_flags(features: np.ndarray, at: int, flags: int, count: int) -> int:
    """Write a set's first `count` bits. Return the next column."""
    for flag in range(count):
        features[at + flag] = has(flags, flag)
    return at + count


@kernel
def _state(intents: np.ndarray, frame: Record) -> tuple[bool, ...]:
    constraints = f.constraint_slots(intents, frame)
    given = count_bits(f.above(frame.belief, constraints, DONT_CARE))
    unsettled, count = count_bits(f.unsettled(intents, frame)), frame.count * frame.searched
    is_searching = f.is_searching(intents, frame)
    return (
        frame.informed != 0,
        frame.requested != 0,
        frame.system_asked != 0,
        True,
        is_searching,
        frame.transaction != NOTHING,
        is_searching and intents[frame.search].follow_up != NOTHING,
        f.missing_constraints(intents, frame) != 0,
        f.missing_details(intents, frame) != 0,
        f.can_read_back(intents, frame),
        given == 0,
        given == 1,
        given > 1,
        unsettled > 0,
        unsettled > 1,
        unsettled > 3,
        frame.declined != 0,
        frame.yeses != 0,
        frame.searched != 0,
        frame.has_row != 0,
        count > 1,
        count > 3,
        count > 9,
        frame.failed != 0,
    )


@kernel
def _history(intents: np.ndarray, frame: Record) -> tuple[bool, ...]:
    return (
        frame.named != 0,
        frame.selected != 0,
        frame.intent_offered != 0,
        frame.bookings != 0,
        frame.open & frame.facts != 0,
        frame.asked & f.constraint_slots(intents, frame) != 0,
        frame.turns > 2,
        frame.turns > 5,
    )


@kernel
def _slot_state(intents: np.ndarray, frame: Record, shown: Record) -> tuple[int, ...]:
    constraints, details = f.constraint_slots(intents, frame), f.detail_slots(intents, frame)
    return (
        constraints | details | frame.facts,
        constraints,
        details,
        shown.name,
        shown.at_most | shown.at_least,
        frame.informed,
        frame.requested,
        frame.system_asked,
        frame.system_confirmed,
        f.missing_constraints(intents, frame) | f.missing_details(intents, frame),
        f.unsettled(intents, frame),
        f.above(frame.belief, constraints | details, DONT_CARE),
        f.above(frame.row, frame.facts, EMPTY),
        frame.open,
        frame.told,
        frame.asked,
    )


@kernel
def write_features(intents: np.ndarray, frame: Record, features: np.ndarray) -> None:
    """Set this frame's bits in `features`, which must be all zeros."""
    features[0] = frame.user_flags | frame.informed | frame.requested == 0
    at = _put_flags(features, 1, frame.user_flags, _USER_FLAGS)
    at = _put_flags(features, at, frame.system_flags, _FLAGS)
    at = _put_flags(features, at, frame.notices >> t.BOOKED, _NOTICE_COUNT)
    at = put_confidence(features, at, frame.least_confidence)
    if not f.has_topic(frame):
        return
    for nth, holds in enumerate(_state(intents, frame) + _history(intents, frame)):
        features[at + nth] = holds

    shown = intents[frame.search if f.is_searching(intents, frame) else frame.intent]
    slot_state = _slot_state(intents, frame, shown)
    slots = slot_state[0]
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        at = _SHARED + slot * _WIDTH
        for some in slot_state:
            features[at] = has(some, slot)
            at += 1
        for trait in range(1, _TRAITS):
            features[at] = has(shown.traits[trait], slot)
            at += 1
        if frame.belief[slot] > DONT_CARE:
            put_confidence(features, at, frame.confidence[slot])
