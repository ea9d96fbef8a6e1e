"""Scores a dialogue with a realistic user. It sees what was really booked; the user does not."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, count_bits, kernel, lowest
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.database import NO_ROW
from ppo_tuner.dialogue.worlds.multiwoz.judge import COSTLY
from ppo_tuner.dialogue.worlds.multiwoz.realistic import vocabulary as v
from ppo_tuner.dialogue.worlds.multiwoz.realistic.tasks import NO_REFERENCE, is_done
from ppo_tuner.dialogue.worlds.scoring import TURN_COUNTS, count_turn, finish_verdict, reset_counts

JUDGE = np.dtype(
    [
        *TURN_COUNTS,
        ("wrong_bookings", np.int64),  # no later amendment or cancellation takes one back
        ("lapses", np.int64),  # only the training reward reads these
    ],
    align=True,
)


@kernel
def start_judge(judge: Record) -> None:
    reset_counts(judge)
    judge.wrong_bookings = judge.lapses = 0


@kernel
def misunderstood(task: Record, slots: int, tracker: Record) -> int:
    """Return those of the slots for which the tracker lacks the user's value."""
    found, belief = 0, tracker.belief[task.domain]
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        found |= int(belief[slot] != task.wanted[slot]) << slot
    return found


@kernel
def _is_wanted(task: Record, act: Record, reference: int, row: int, tracker: Record) -> bool:
    """Say whether a booking act does just what the user, who held `reference` and `row`, wants."""
    if act.domain != task.domain:
        return False
    if act.intent == v.CANCEL:
        return bool(act.value == reference and not task.books)
    is_own = act.value == reference if act.intent == v.AMEND else reference == NO_REFERENCE
    is_named = row != NO_ROW and row == tracker.row[task.domain]
    is_exact = misunderstood(task, o.DETAILS[task.domain], tracker) == 0
    return bool(task.asked_to_book and is_own and is_named and is_exact)


@kernel
def watch_system(
    judge: Record, task: Record, reference: int, row: int, said: Record, tracker: Record
) -> None:
    """Judge a turn that the user has listened to. Before it, the task had `reference` and `row`."""
    acts, sends_taxi = 0, False
    for index in range(said.count):
        act = said.items[index]
        # What a failed search or a refusal reads back is part of one act.
        acts += act.intent != v.REFUSE and (act.intent != o.NO_OFFER or act.slot == o.NO_SLOT)
        sends_taxi |= act.domain == o.TAXI and act.intent == o.INFORM
        if act.slot == o.REF and act.intent != v.REMIND:
            is_wanted = _is_wanted(task, act, reference, row, tracker)
            judge.wrong_bookings += not is_wanted
            if act.domain == task.domain:
                task.is_booked_right = is_wanted and act.intent != v.CANCEL
    if sends_taxi and task.domain == o.TAXI:
        task.is_booked_right = misunderstood(task, task.constraints, tracker) == 0
        judge.wrong_bookings += not task.is_booked_right
    count_turn(judge, acts, 0)


@kernel
def is_served(task: Record) -> bool:
    return bool(task.is_booked_right and (task.is_booked or task.domain == o.TAXI))


@kernel
def false_facts(user: Record) -> int:
    false = 0
    for nth in range(user.task_count):
        if not user.tasks[nth].is_second:
            false += count_bits(user.tasks[nth].unasked & COSTLY)
    return false


@kernel
def give_verdict(goal: Record, user: Record, judge: Record, verdict: Record) -> None:
    """Fill in a record of `environment.VERDICT`."""
    given = missed = wanted = booked = 0
    complete = True
    for nth in range(user.task_count):
        task = user.tasks[nth]
        complete = complete and is_done(task)
        given += count_bits(task.requests & task.told)
        missed += count_bits(task.requests & ~task.told)
        if task.books or task.domain == o.TAXI:
            wanted += 1
            booked += is_served(task)
    verdict.book_rate = booked / wanted if wanted else np.nan
    verdict.complete, verdict.success = complete, missed == 0 and booked == wanted
    finish_verdict(judge, given, false_facts(user), missed, verdict)
    verdict.wrong_booking, verdict.out_of_patience = judge.wrong_bookings > 0, user.has_left
    verdict.clean_success &= not (verdict.wrong_booking or verdict.out_of_patience)
    verdict.turns, verdict.groups = 2 * user.turns, goal.domain_set
