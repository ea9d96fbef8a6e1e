"""Follows the acts of both sides, and decides when a service is called.

A search is made once its required slots are filled, and again when a constraint changes. A
transaction is made only when the user has said yes to a read-back of all its values. That holds
for an amendment and a cancellation too.
"""

import numpy as np

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.compiled import Record, has, kernel, lowest
from ppo_tuner.dialogue.schema import DONT_CARE, EMPTY, NOTHING
from ppo_tuner.dialogue.simulation import frame as f
from ppo_tuner.dialogue.simulation.confidence import reinforced
from ppo_tuner.dialogue.simulation.topics import (
    close_transaction,
    drop_row,
    forget,
    implied_intent,
    select,
    turn_to,
    void_agreement,
)
from ppo_tuner.dialogue.turn import agreeing

# A yes may be a misheard no, whose correction was lost. So one yes is enough only if it is very
# sure, and the details were heard well too. Several must reach `SURE` together.
SURE, _VERY_SURE, _WITH_DETAILS = 0.9, 0.95, 0.99
_LIKELY = 0.5


@kernel
def _interpret(frame: Record, said: Record) -> int:
    """Return the turn's flags, with a plain yes or no turned into the act that it stands for."""
    flags: int = said.flags
    if frame.system_confirmed:
        return flags
    yes, no, asked = has(flags, t.AFFIRM), has(flags, t.NEGATE), frame.system_flags
    is_bare = said.slots[t.INFORM] | said.slots[t.REQUEST] == 0
    flags &= ~(1 << t.AFFIRM | 1 << t.NEGATE)
    if has(asked, t.OFFER) and no and is_bare:
        return flags | 1 << t.REQUEST_ALTS
    if has(asked, t.OFFER_INTENT):
        return flags | yes << t.AFFIRM_INTENT | (no and is_bare) << t.NEGATE_INTENT
    if has(asked, t.REQ_MORE) and no and is_bare and flags & ~t.COURTESIES == 0:
        return flags | 1 << t.GOODBYE
    if has(asked, t.OFFER):
        return flags | yes << t.SELECT
    return int(said.flags)


@kernel
def _believe(frame: Record, heard: Record, slots: int) -> int:
    """Store the values, and return the slots that changed. EMPTY stands for a refused value."""
    changed = 0
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        old, new, confidence = frame.belief[slot], heard.turn.facts[slot], heard.confidences[slot]
        if new == old:
            confidence = reinforced(frame.confidence[slot], confidence)
        changed |= (new != old and max(new, old) > DONT_CARE) << slot
        frame.owed |= (new == EMPTY) << slot
        frame.belief[slot], frame.confidence[slot] = new, confidence
    return changed


@kernel
def _take_constraints(intents: np.ndarray, frame: Record, heard: Record, slots: int) -> None:
    """A name is one more constraint. If it is that of the row on offer, it takes that row."""
    search, values = intents[frame.search], heard.turn.facts
    name = f.above(values, slots & search.lookup, DONT_CARE)
    if name and frame.named and agreeing(values, frame.row, slots) == slots:
        frame.selected = 1
        frame.searched &= _believe(frame, heard, slots) == 0
        return
    if _believe(frame, heard, slots):
        frame.searched = frame.checked = frame.named = frame.selected = frame.exhausted = 0
        void_agreement(frame)


@kernel
def _take_details(intents: np.ndarray, frame: Record, heard: Record, slots: int) -> None:
    changed = _believe(frame, heard, slots)
    if changed or frame.owed:
        void_agreement(frame)
    if frame.search != NOTHING and changed & intents[frame.search].name:  # it is another row
        frame.search, frame.searched = NOTHING, 0
        drop_row(frame)


@kernel
def _take_confirmation(intents: np.ndarray, frame: Record, heard: Record) -> None:
    """Take a yes or no to single values. With a correction, it says nothing of the others."""
    slots = frame.system_confirmed
    slots &= f.constraint_slots(intents, frame) | f.detail_slots(intents, frame)
    is_no, evidence = has(frame.user_flags, t.NEGATE), heard.answer_confidence
    if is_no:
        frame.yeses, frame.agreement = 0, 0.0
    if slots & frame.informed or not (is_no or has(frame.user_flags, t.AFFIRM)):
        return
    if is_no and evidence >= SURE:
        frame.owed |= slots
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        before = frame.confidence[slot]
        frame.confidence[slot] = before * (1 - evidence) if is_no else reinforced(before, evidence)


@kernel
def _take_answer(intents: np.ndarray, frame: Record, heard: Record) -> None:
    """Take a yes or no to the values that were just read back."""
    confidence, details = heard.answer_confidence, f.detail_slots(intents, frame)
    is_read_back = has(frame.system_flags, t.READ_BACK)
    if has(frame.user_flags, t.NEGATE):
        frame.yeses, frame.agreement = 0, 0.0
        is_bare = frame.user_flags & ~t.COURTESIES == 1 << t.NEGATE and not frame.informed
        if is_bare and confidence >= SURE and f.is_cancelling(intents, frame):
            close_transaction(intents, frame)
        elif is_bare and confidence >= SURE and (frame.transaction != NOTHING or not is_read_back):
            frame.owed = details if is_read_back and details else frame.system_confirmed
    elif has(frame.user_flags, t.AFFIRM) and not is_read_back:
        frame.checked = frame.searched
    elif has(frame.user_flags, t.AFFIRM) and not has(frame.user_flags, t.REQUEST_ALTS):
        frame.yeses += 1
        frame.agreement = reinforced(frame.agreement, confidence)
        overall = reinforced(f.least_confidence(frame, details), confidence)
        is_enough = confidence >= _VERY_SURE and overall >= _WITH_DETAILS
        is_enough |= intents[frame.transaction].trusts_a_yes != 0 and confidence > _LIKELY
        if is_enough or (frame.yeses > 1 and frame.agreement >= SURE):
            frame.calls |= 1 << f.TRANSACT


@kernel
def _await_difference(intents: np.ndarray, frame: Record) -> None:
    """Ask what an amendment should change, unless the user lets it go."""
    insists = frame.informed or has(frame.user_flags, t.INFORM_INTENT)
    if frame.user_flags & (t.CLOSINGS | 1 << t.NEGATE) and not insists:
        close_transaction(intents, frame)
        frame.owed = 0
    else:
        frame.owed = f.detail_slots(intents, frame)


@kernel
def _plan_search(intents: np.ndarray, frame: Record) -> None:
    if has(frame.user_flags, t.REQUEST_ALTS):
        lookup = intents[frame.search].lookup
        frame.calls |= frame.has_row << f.NEXT_ROW
        is_spent = frame.count <= 1 or frame.exhausted  # no other row has that name
        if is_spent and f.above(frame.belief, lookup & ~frame.informed, DONT_CARE):
            forget(frame, lookup)
            frame.searched = 0
    if f.missing_constraints(intents, frame) or frame.owed & f.constraint_slots(intents, frame):
        frame.calls = 0
        if not frame.searched:
            drop_row(frame)
    elif not frame.searched:
        frame.calls |= 1 << f.SEARCH
    elif not frame.count and (frame.user_flags & ~t.COURTESIES or frame.informed | frame.requested):
        frame.notices |= 1 << t.NO_MATCH


@kernel
def track_user(intents: np.ndarray, frame: Record, heard: Record) -> None:
    """Take a turn about the frame's service. The back end must then answer `frame.calls`."""
    said = heard.turn
    frame.user_flags = flags = _interpret(frame, said)
    frame.informed, frame.requested = said.slots[t.INFORM], said.slots[t.REQUEST]
    frame.least_confidence = heard.least_confidence
    frame.notices = frame.calls = frame.owed = 0
    frame.turns += 1
    confirms_singly = frame.system_flags & t.WITH_ALL_VALUES == 0
    if frame.transaction == NOTHING and f.is_change(intents, frame.intent):  # it is over
        frame.intent = intents[frame.intent].changed
    if has(flags, t.SELECT) and f.is_searching(intents, frame):
        select(intents, frame)
    if has(flags, t.NEGATE_INTENT):
        close_transaction(intents, frame)
        frame.declined = 1
    if has(flags, t.INFORM_INTENT):
        turn_to(intents, frame, said.intent, True)
    elif has(flags, t.AFFIRM_INTENT) and frame.search != NOTHING:
        follow_up = intents[frame.search].follow_up
        if frame.transaction == NOTHING and follow_up != NOTHING:
            turn_to(intents, frame, follow_up, False)
    intent = implied_intent(intents, frame, said)
    if intent != NOTHING:
        turn_to(intents, frame, intent, False)
    if frame.intent == NOTHING:
        return

    slots = frame.informed & f.constraint_slots(intents, frame)
    if slots:
        _take_constraints(intents, frame, heard, slots)
    slots = frame.informed & f.detail_slots(intents, frame)
    if slots:
        _take_details(intents, frame, heard, slots)
    frame.open |= frame.requested
    if frame.system_confirmed and confirms_singly:
        _take_confirmation(intents, frame, heard)
    elif frame.system_confirmed:
        _take_answer(intents, frame, heard)
    if f.amends_nothing(intents, frame):
        _await_difference(intents, frame)
    if f.is_searching(intents, frame):
        _plan_search(intents, frame)


@kernel
def falls_back_on_name(intents: np.ndarray, frame: Record) -> int:
    """After a search in vain, let a name that was just given replace the earlier constraints.

    Return those. If there are any, the search must be made again.
    """
    search = intents[frame.search]
    earlier = f.above(frame.belief, search.parameters & ~frame.informed, DONT_CARE)
    if not f.above(frame.belief, frame.informed & search.lookup, DONT_CARE):
        return 0
    forget(frame, earlier)
    return earlier


@kernel
def take_results(frame: Record, count: int) -> None:
    """Answer a search. If the present row is not among its results, `take_row` must follow."""
    frame.searched, frame.count = 1, count
    if count == 0:
        frame.notices |= 1 << t.NO_MATCH
        drop_row(frame)


@kernel
def take_row(intents: np.ndarray, frame: Record, cells: np.ndarray) -> None:
    drop_row(frame)
    frame.has_row, frame.facts = 1, intents[frame.search].facts
    t.copy_slots(cells, frame.row, frame.facts)


@kernel
def take_no_other(frame: Record) -> None:
    """The present row is the last. If the user asks again, the first should follow."""
    frame.notices |= 1 << t.NO_OTHER
    frame.exhausted = 1


@kernel
def take_outcome(intents: np.ndarray, frame: Record, succeeded: bool, cells: np.ndarray) -> None:
    """Answer a transaction. `cells` is the row that it returned."""
    transaction = intents[frame.transaction]
    frame.notices |= 1 << (t.BOOKED if succeeded else t.NOT_BOOKED)
    frame.intent = frame.transaction
    void_agreement(frame)
    if succeeded:
        f.call_values(transaction, frame, frame.booked)
        frame.has_booking = not f.is_cancelling(intents, frame)
    if transaction.changed != NOTHING:  # one that fails leaves the booking as it was
        close_transaction(intents, frame)
    elif succeeded:
        t.copy_slots(cells, frame.row, f.above(cells, transaction.facts, EMPTY))
        frame.facts |= transaction.facts
        frame.has_row = frame.named = frame.selected = frame.intent_offered = 1
        frame.bookings += 1
        close_transaction(intents, frame)
    else:
        frame.failed = 1


@kernel
def track_system(frame: Record, said: Record) -> None:
    if said.flags == 1 << t.REPEAT:  # the question before still stands
        frame.system_flags |= said.flags
        return
    facts = said.slots[t.INFORM] | said.slots[t.OFFERED]
    frame.system_flags = said.flags
    frame.system_asked, frame.system_confirmed = said.slots[t.REQUEST], said.slots[t.CONFIRM]
    frame.asked |= frame.system_asked
    frame.told |= facts
    frame.open &= ~facts
    frame.named |= has(said.flags, t.OFFER)
    frame.intent_offered |= has(said.flags, t.OFFER_INTENT)


@kernel
def leave(frame: Record) -> None:
    """The user has turned to another service, so a later yes answers no question of this one."""
    frame.system_flags = frame.system_asked = frame.system_confirmed = 0
