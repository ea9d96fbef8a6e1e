"""Scores a dialogue. It sees what was really done; the user does not."""

import numpy as np

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.compiled import Record, count_bits, has, kernel
from ppo_tuner.dialogue.schema import NOTHING
from ppo_tuner.dialogue.simulation.actions import count_acts
from ppo_tuner.dialogue.simulation.scoring import TURN_COUNTS, count_turn, finish_verdict
from ppo_tuner.dialogue.turn import agreeing, singly_confirmed

JUDGE = np.dtype(
    [
        *TURN_COUNTS,
        ("wrong_bookings", np.int64),
        ("annoyances", np.int64),  # only the training reward reads these
    ]
)


@kernel
def watch_system(judge: Record, said: Record, reaction: Record) -> None:
    owed = count_bits(said.slots[t.CONFIRM] & ~singly_confirmed(said))  # a read-back needs them all
    count_turn(judge, count_acts(said) + owed, owed)
    judge.annoyances += (reaction.repetitive != 0) + (reaction.irrelevant != 0)


@kernel
def watch_transaction(
    judge: Record, task: Record, said: Record, intent: int, values: np.ndarray, slots: int
) -> bool:
    """Say whether the user, whose true turn is `said`, just agreed to this very transaction."""
    slots |= task.values
    is_wanted = has(said.flags, t.AFFIRM) and task.intent == intent and not task.is_notified
    is_wanted = is_wanted and agreeing(values, task.wanted, slots) == slots
    judge.wrong_bookings += not is_wanted
    task.is_met |= is_wanted
    return bool(is_wanted)


@kernel
def false_facts(user: Record) -> int:
    false = 0
    for nth in range(user.task_count):
        false += count_bits(user.tasks[nth].unasked)
    return false


@kernel
def give_verdict(goal: Record, user: Record, judge: Record, verdict: Record) -> None:
    """Fill in a record of `environment.VERDICT`."""
    given = missed = wanted = booked = done = met = 0
    for nth in range(user.task_count):
        task = user.tasks[nth]
        done += task.is_done
        met += task.is_done & task.is_met
        found_nothing = task.is_done and not task.is_transaction and task.row == NOTHING
        if not (task.is_dropped or found_nothing):
            given += count_bits(task.requests & task.told)
            missed += count_bits(task.requests & ~task.told)
            wanted += task.is_transaction
            booked += task.is_transaction & task.is_met
    verdict.book_rate = booked / wanted if wanted else np.nan
    verdict.complete, verdict.success = done == user.task_count, met == user.task_count
    finish_verdict(judge, given, false_facts(user), missed, verdict)
    verdict.wrong_booking, verdict.out_of_patience = judge.wrong_bookings > 0, user.has_left != 0
    verdict.clean_success &= not (verdict.wrong_booking or verdict.out_of_patience)
    verdict.turns, verdict.groups = 2 * user.turns, goal.groups
