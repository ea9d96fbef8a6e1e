"""The acts that a system can choose, when each is possible, and the turn that they make."""

import numpy as np

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.compiled import Record, count_bits, has, kernel, lowest
from ppo_tuner.dialogue.environment import MOST_CLEAN_ACTS
from ppo_tuner.dialogue.layout import names_by_slot
from ppo_tuner.dialogue.schema import DONT_CARE, EMPTY, MAX_SLOTS, NOTHING
from ppo_tuner.dialogue.simulation import frame as f
from ppo_tuner.dialogue.simulation.confidence import CERTAIN
from ppo_tuner.dialogue.simulation.habits import MOST_ANSWERS

SHARED_ACTS = t.SYSTEM_FLAGS[: t.BOOKED]
SLOT_ACTS = "inform", "request", "confirm"  # as t.INFORM, t.REQUEST and t.CONFIRM
ACT_NAMES = names_by_slot(SHARED_ACTS, SLOT_ACTS, MAX_SLOTS)
_SHARED, _PER_SLOT = len(SHARED_ACTS), len(SLOT_ACTS)
_QUESTIONS = 1 << t.READ_BACK | 1 << t.OFFER_INTENT | 1 << t.REQ_MORE


@kernel
def column(slot: int, kind: int) -> int:
    """Return where one of a slot's acts stands among all."""
    return _SHARED + _PER_SLOT * slot + kind


@kernel
def _has_closed(frame: Record) -> bool:
    """Say whether the user has only thanked or declined, and waits for nothing."""
    waits = frame.user_flags & ~t.COURTESIES | frame.informed | frame.requested | frame.open
    return bool(frame.user_flags & t.CLOSINGS and not waits and frame.transaction == NOTHING)


@kernel
def possible(intents: np.ndarray, frame: Record) -> tuple[int, int, int, int]:
    """Return the possible flags, and the slots that can be told, asked for and confirmed."""
    flags, asks = 1 << t.GREET | 1 << t.REPEAT | 1 << t.REQ_MORE, f.detail_slots(intents, frame)
    if _has_closed(frame) or not f.has_topic(frame):
        return flags, 0, 0, 0
    flags |= f.can_read_back(intents, frame) << t.READ_BACK
    if f.is_searching(intents, frame):
        search = intents[frame.search]
        asks |= search.parameters & ~search.lookup
        can_book = search.follow_up != NOTHING and frame.transaction == NOTHING
        flags |= frame.has_row << t.OFFER | frame.has_row << t.INFORM_COUNT
        flags |= (frame.has_row != 0 and can_book) << t.OFFER_INTENT
    can_tell = frame.named or has(flags, t.OFFER)
    stale = frame.told & ~frame.open if frame.named else 0
    doubts = f.doubtful(frame, asks | f.constraint_slots(intents, frame))
    return flags, frame.facts & ~stale if can_tell else 0, asks, doubts


@kernel
def write_mask(intents: np.ndarray, frame: Record, mask: np.ndarray) -> None:
    """Set the possible acts in `mask`, which must be all zeros."""
    flags, facts, asks, doubts = possible(intents, frame)
    for flag in range(_SHARED):
        mask[flag] = has(flags, flag)
    slots = facts | asks | doubts
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        mask[column(slot, t.INFORM)] = has(facts, slot)
        mask[column(slot, t.REQUEST)] = has(asks, slot)
        mask[column(slot, t.CONFIRM)] = has(doubts, slot)


@kernel
def _prefer(slots: int, first: int, second: int, most: int) -> int:
    """Return at most `most` of the slots, taking those in `first` and then in `second` first."""
    kept = t.first_few(slots & first, most)
    kept |= t.first_few(slots & second & ~kept, most - count_bits(kept))
    return kept | t.first_few(slots & ~kept, most - count_bits(kept))


@kernel
def _keep_one_question(intents: np.ndarray, frame: Record, said: Record) -> None:
    """A turn has one question that takes a yes or a no, so that those can mean only one thing."""
    asks, questions = said.slots[t.REQUEST], said.flags & _QUESTIONS
    offers = has(said.flags, t.OFFER) or (said.slots[t.INFORM] and not frame.named)
    doubts = 0 if offers or has(said.flags, t.NO_MATCH) else said.slots[t.CONFIRM] & ~asks
    said.slots[t.CONFIRM] = 0
    if has(said.flags, t.NO_MATCH):
        constraints = f.call_values(intents[frame.search], frame, said.proposals)
        is_doubtful = not frame.checked and f.least_confidence(frame, constraints) < CERTAIN
        said.slots[t.CONFIRM] = f.above(frame.belief, constraints, DONT_CARE) if is_doubtful else 0
    if frame.owed:
        asks, questions, said.slots[t.CONFIRM] = frame.owed, 0, 0
    elif said.slots[t.CONFIRM]:
        asks = questions = 0
    elif has(questions, t.READ_BACK):
        said.slots[t.CONFIRM] = f.call_values(intents[frame.transaction], frame, said.proposals)
        asks, questions = 0, 1 << t.READ_BACK
    elif asks or doubts:
        questions, said.slots[t.CONFIRM] = 0, t.first_few(doubts, MOST_ANSWERS)
        t.copy_slots(frame.belief, said.proposals, doubts)
    elif has(questions, t.OFFER_INTENT):
        questions, said.offered_intent = 1 << t.OFFER_INTENT, intents[frame.search].follow_up
    missing = f.missing_constraints(intents, frame)
    said.slots[t.REQUEST] = _prefer(asks, missing, f.missing_details(intents, frame), MOST_ANSWERS)
    said.flags = said.flags & ~_QUESTIONS | questions


@kernel
def count_acts(said: Record) -> int:
    """Count a turn's plain acts, but for the values of a read-back or a failed search."""
    acts = count_bits(said.flags & ~(1 << t.OFFER | 1 << t.READ_BACK))
    acts += has(said.flags, t.BOOKED)  # the reference
    acts += count_bits(said.slots[t.INFORM]) + count_bits(said.slots[t.OFFERED])
    return acts + count_bits(said.slots[t.REQUEST]) + count_bits(t.singly_confirmed(said))


@kernel
def _describe(intents: np.ndarray, frame: Record, said: Record) -> None:
    """Name a row before anything is said of it, and tell no more facts than a turn can hold."""
    facts = said.slots[t.INFORM]
    said.slots[t.INFORM] = 0
    is_about_row = facts or said.flags & (1 << t.OFFER_INTENT | 1 << t.READ_BACK)
    facts &= frame.open | f.above(frame.row, facts, EMPTY)  # a gap is told only when asked for
    if is_about_row and not frame.named and f.is_searching(intents, frame):
        said.flags |= 1 << t.OFFER
    if has(said.flags, t.OFFER):
        said.slots[t.OFFERED] = intents[frame.search].name
    given = f.above(frame.belief, f.constraint_slots(intents, frame), DONT_CARE)
    room = MOST_CLEAN_ACTS - count_acts(said)
    facts = _prefer(facts & ~said.slots[t.OFFERED], frame.open, given, room)
    said.slots[t.INFORM] = facts & frame.open if has(said.flags, t.OFFER) else facts
    said.slots[t.OFFERED] |= facts & ~said.slots[t.INFORM]
    t.copy_slots(frame.row, said.facts, facts | said.slots[t.OFFERED])


@kernel
def write_turn(intents: np.ndarray, frame: Record, chosen: np.ndarray, said: Record) -> None:
    """Make a turn of the chosen acts that are possible, and of the notices that are owed."""
    t.clear(said, frame.intent)
    t.read_bits(chosen, _SHARED, _PER_SLOT, MAX_SLOTS, said)
    flags, facts, asks, doubts = possible(intents, frame)
    if frame.owed:
        flags, facts = 0, facts & frame.open * frame.named
    elif frame.notices:
        flags &= ~(1 << t.REPEAT)
    elif has(said.flags, t.REPEAT):  # it stands alone, so that one bit is enough to try it
        flags, facts, asks, doubts = 1 << t.REPEAT, 0, 0, 0
    said.flags, said.count = said.flags & flags | frame.notices, frame.count
    said.slots[t.INFORM] &= facts
    said.slots[t.REQUEST] &= asks
    said.slots[t.CONFIRM] &= doubts
    _keep_one_question(intents, frame, said)
    if said.slots[t.REQUEST] & f.constraint_slots(intents, frame):  # the row may yet change
        said.flags &= ~(1 << t.OFFER | 1 << t.INFORM_COUNT)
        said.slots[t.INFORM] &= frame.open
    _describe(intents, frame, said)
