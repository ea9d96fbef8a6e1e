"""Turns a frame from one intent to another, and drops what no longer holds then."""

import numpy as np

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.compiled import Record, count_bits, kernel, lowest
from ppo_tuner.dialogue.schema import DONT_CARE, EMPTY, MAX_SLOTS, NOTHING
from ppo_tuner.dialogue.simulation import frame as f
from ppo_tuner.dialogue.simulation.confidence import CERTAIN
from ppo_tuner.dialogue.turn import agreeing


@kernel
def void_agreement(frame: Record) -> None:
    frame.yeses = frame.failed = 0
    frame.agreement = 0.0
    frame.system_flags &= ~(1 << t.READ_BACK)


@kernel
def forget(frame: Record, slots: int) -> None:
    frame.asked &= ~slots
    while slots:
        frame.belief[lowest(slots)] = EMPTY
        slots &= slots - 1


@kernel
def drop_row(frame: Record) -> None:
    frame.has_row = frame.named = frame.selected = frame.told = frame.facts = frame.exhausted = 0
    frame.declined = frame.intent_offered = 0
    for slot in range(MAX_SLOTS):
        frame.row[slot] = EMPTY
    void_agreement(frame)


@kernel
def close_transaction(intents: np.ndarray, frame: Record) -> None:
    """Forget its details, so that a further one reuses none."""
    searched = intents[frame.search].parameters if frame.search != NOTHING else 0
    forget(frame, f.detail_slots(intents, frame) & ~searched)
    frame.transaction = NOTHING
    void_agreement(frame)


@kernel
def _adopt(frame: Record, cells: np.ndarray, slots: int) -> None:
    t.copy_slots(cells, frame.belief, slots)
    while slots:
        frame.confidence[lowest(slots)] = CERTAIN
        slots &= slots - 1


@kernel
def select(intents: np.ndarray, frame: Record) -> None:
    """Take the named row. In SGD, the values that later intents need are copied from it."""
    if frame.named and frame.search != NOTHING:
        search, frame.selected = intents[frame.search], 1
        slots = 0 if search.lookup else f.above(frame.row, search.carried & search.facts, DONT_CARE)
        _adopt(frame, frame.row, slots)


@kernel
def _begin_change(intents: np.ndarray, frame: Record, intent: int) -> None:
    """An amendment starts from the details that are booked."""
    if frame.has_booking and intent != frame.transaction:
        close_transaction(intents, frame)
        frame.intent = frame.transaction = intent
        frame.turns = frame.declined = 0
        _adopt(frame, frame.booked, f.detail_slots(intents, frame))


@kernel
def turn_to(intents: np.ndarray, frame: Record, intent: int, afresh: bool) -> None:
    """Turn to an intent. With `afresh`, a search that has ended gives way to a new one."""
    if f.is_change(intents, intent):
        _begin_change(intents, frame, intent)
        return
    search = intents[intent].search
    has_ended = frame.selected or (frame.searched and not frame.count)
    restarts = search != NOTHING and search != frame.search
    restarts |= intent == search and afresh and (has_ended or not f.is_searching(intents, frame))
    is_other = intent != frame.transaction
    if is_other and (restarts or intent != search or not f.is_searching(intents, frame)):
        close_transaction(intents, frame)
    if restarts:
        if intents[search].lookup:  # in SGD, values stay from one intent to the next
            forget(frame, intents[search].parameters)
        frame.search, frame.searched, frame.count, frame.open, frame.asked = search, 0, 0, 0, 0
        drop_row(frame)
    if intent != search:
        if is_other:
            select(intents, frame)
        frame.transaction, frame.declined, frame.failed = intent, 0, 0
    frame.turns *= intent == frame.intent and not restarts
    frame.intent = intent


@kernel
def _is_about_booking(intents: np.ndarray, frame: Record, said: Record) -> bool:
    """Say whether a turn gives only details, while a booking that may be amended is the topic."""
    amendment = intents[said.intent].amendment
    if amendment == NOTHING or not frame.has_booking:
        return False
    bound, parameters = intents[amendment].bound, intents[amendment].parameters
    is_at_its_row = frame.selected and agreeing(frame.row, frame.booked, bound) == bound
    is_topic = is_at_its_row or f.is_change(intents, frame.transaction)
    return bool(is_topic and said.slots[t.INFORM] & ~(parameters & ~bound) == 0)


@kernel
def implied_intent(intents: np.ndarray, frame: Record, said: Record) -> int:
    """Return the intent that takes the values which none in hand takes, or NOTHING."""
    new = said.slots[t.INFORM] & ~f.constraint_slots(intents, frame)
    new &= ~f.detail_slots(intents, frame)
    if said.intent == NOTHING or (new == 0 and frame.intent != NOTHING):
        return NOTHING
    if _is_about_booking(intents, frame, said):
        differs = agreeing(said.facts, frame.booked, new) != new
        return int(intents[said.intent].amendment if differs else NOTHING)
    best, most = NOTHING, -1 if frame.intent == NOTHING else 3
    follow_up = intents[frame.search].follow_up if frame.search != NOTHING else NOTHING
    for intent in range(intents[said.intent].first_intent, intents[said.intent].end_intent):
        fit = 4 * count_bits(intents[intent].accepts & new) + 2 * (
            not intents[intent].transactional
        )
        fit += intent == frame.search or intent == follow_up
        if fit > most and not f.is_change(intents, intent):
            best, most = intent, fit
    return best
