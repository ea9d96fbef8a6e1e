"""Running signals for the training reward. No metric depends on them."""

import numpy as np

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.compiled import Record, has, kernel
from ppo_tuner.dialogue.schema import EMPTY, NOTHING
from ppo_tuner.dialogue.simulation import frame as f
from ppo_tuner.dialogue.simulation.actions import possible
from ppo_tuner.dialogue.simulation.confidence import CERTAIN
from ppo_tuner.dialogue.simulation.judge import false_facts

_UNASKED_FACT, _WRONG_BOOKING, _LOST_USER = 2, 4, 6  # each counts as so many mistakes


@kernel
def total_progress(user: Record) -> int:
    """Count rows heard of, bookings agreed to and tasks met."""
    done = 0
    for nth in range(user.task_count):
        task = user.tasks[nth]
        has_begun = task.row != NOTHING or task.has_affirmed != 0 or task.is_met != 0
        done += has_begun + task.is_met
    return done


@kernel
def total_mistakes(user: Record, judge: Record) -> int:
    """Count what the measure or the user minds."""
    slips: int = judge.annoyances + judge.unclean_turns + _UNASKED_FACT * false_facts(user)
    slips += _WRONG_BOOKING * judge.wrong_bookings
    return int(slips + _LOST_USER * bool(user.has_left))


@kernel
def _asks_badly(intents: np.ndarray, frame: Record, said: Record) -> bool:
    """Say whether a search goes on with nothing asked, or asks on when that cannot help."""
    constraints, unsettled = f.constraint_slots(intents, frame), f.unsettled(intents, frame)
    is_due = frame.count > 1 and unsettled != 0 and not frame.asked & constraints
    if frame.searched and not frame.count:  # a further wish would find no more
        return bool(said.slots[t.REQUEST] & unsettled and not frame.owed)
    if said.slots[t.REQUEST] & constraints:
        return bool(frame.has_row and not (is_due or frame.owed))
    is_vague = unsettled != 0 and not f.above(frame.belief, constraints, EMPTY)
    picks = is_due and has(said.flags, t.OFFER) and not frame.named
    return bool((picks or (is_vague and not said.slots[t.REQUEST])) and not frame.open)


@kernel
def _withholds(intents: np.ndarray, frame: Record, said: Record, facts: int) -> bool:
    """Say whether a turn passes over a question, or offers a row and hides a column in doubt."""
    owed = frame.open
    if has(said.flags, t.OFFER) and not frame.named:  # the user's answer may have been lost
        owed |= frame.asked & f.unsettled(intents, frame)
    untold = owed & facts & ~(said.slots[t.INFORM] | said.slots[t.OFFERED])
    is_vague = not f.above(frame.belief, f.constraint_slots(intents, frame), EMPTY)
    return bool(untold and not frame.owed and not (is_vague and f.unsettled(intents, frame)))


@kernel
def _stalls(intents: np.ndarray, frame: Record, said: Record, flags: int) -> bool:
    """Say whether a turn does nothing towards a booking that it could offer, or take on."""
    asks = said.slots[t.REQUEST]
    if has(flags, t.READ_BACK):
        return not (said.slots[t.CONFIRM] or frame.owed or asks & ~f.detail_slots(intents, frame))
    could_invite = has(flags, t.OFFER_INTENT) and not (frame.intent_offered or frame.declined)
    if could_invite and has(said.flags, t.OFFER):
        return not (asks or has(said.flags, t.OFFER_INTENT))
    return bool(f.missing_details(intents, frame) and not (asks or said.slots[t.CONFIRM]))


@kernel
def lapses(intents: np.ndarray, frame: Record, said: Record) -> int:
    """Count what a person would mind in a turn, though a simulated user may not.

    Call it before the turn is tracked.
    """
    if has(said.flags, t.REPEAT):
        is_silence = frame.user_flags | frame.informed | frame.requested == 0
        return int(not is_silence and (frame.least_confidence == CERTAIN or not frame.yeses))
    flags, facts, asks, _ = possible(intents, frame)
    if not (facts or asks or has(flags, t.READ_BACK)):  # there is no business
        return 0
    faults = int(_asks_badly(intents, frame, said)) + int(_stalls(intents, frame, said, flags))
    return faults + int(_withholds(intents, frame, said, facts))
