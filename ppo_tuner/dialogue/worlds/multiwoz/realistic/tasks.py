"""What a realistic user wants and remembers. All its habits are drawn before it speaks."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, any_member, has, kernel, lowest
from ppo_tuner.dialogue.worlds import habits as h
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.database import NO_ROW, Database, cell, next_match
from ppo_tuner.dialogue.worlds.multiwoz.data.values import EMPTY, UNKNOWN
from ppo_tuner.dialogue.worlds.multiwoz.realistic import vocabulary as v
from ppo_tuner.dialogue.worlds.multiwoz.user.goal import MAX_DOMAINS
from ppo_tuner.dialogue.worlds.multiwoz.user.reactions import conflicts

NO_REFERENCE = -1
_TRIES = 10  # for a value that differs, and that some row has

TASK = np.dtype(
    [
        ("domain", np.int64),
        ("habits", np.int64),  # those that it has yet to show
        ("patience", np.int64),  # left
        ("wanted", np.int32, (o.SLOTS,)),  # the constraints and details as they now stand
        ("constraints", np.int64),  # this and the next six are sets of slots
        ("requests", np.int64),
        ("voiced", np.int64),
        ("affirmed", np.int64),
        ("pending", np.int64),  # asked in its last turn
        ("told", np.int64),  # of the row that it has accepted
        ("unasked", np.int64),  # facts that it was told and has no use for
        ("row", np.int64),  # that it heard named, and accepted
        ("rejected_row", np.int64),
        ("count", np.int64),  # of matching rows, as it was last told
        ("reference", np.int64),  # of its booking
        ("new_constraint", np.int64),  # the slots and values to which it may change its mind
        ("new_constraint_value", np.int64),
        ("new_detail", np.int64),
        ("new_detail_value", np.int64),
        ("is_open", np.bool_),  # it has brought the topic up
        ("is_failing", np.bool_),  # no row meets its present constraints
        ("is_second", np.bool_),  # a further booking at the previous task's row
        ("books", np.bool_),
        ("asked_to_book", np.bool_),
        ("is_booked", np.bool_),  # as far as it knows
        ("is_booked_right", np.bool_),  # only the judge reads this
    ],
    align=True,
)

USER = np.dtype(
    [
        ("habits", np.int64),
        ("turns", np.int64),
        ("task_count", np.int64),
        ("current", np.int64),
        ("has_left", np.bool_),  # for want of patience
        ("tasks", TASK, (2 * MAX_DOMAINS,)),
    ],
    align=True,
)


@kernel
def needs_row(task: Record) -> bool:
    """Say whether facts count only once a row is named, as those of the police or a taxi do not."""
    return has(o.SEARCHED, task.domain) or (task.domain == o.HOSPITAL and task.constraints != 0)


@kernel
def violations(db: Database, task: Record, row: int) -> int:
    """Return the constraints that a row does not meet."""
    slots, violated = task.constraints, 0
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        value = cell(db, task.domain, row, slot)
        if value != EMPTY and value != UNKNOWN and conflicts(slot, task.wanted[slot], value):
            violated |= 1 << slot
    return violated


@kernel
def is_done(task: Record) -> bool:
    """Say whether the user believes that it has all it wants of a task."""
    has_row = task.row != NO_ROW or not needs_row(task)
    is_settled = task.is_booked if task.books else task.reference == NO_REFERENCE
    return bool(has_row and is_settled and task.requests & ~task.told == 0)


@kernel
def _another_value(random: Record, db: Database, task: Record, slot: int) -> int:
    """Return a new value with which some row still matches, or failing that the present one."""
    present = int(task.wanted[slot])
    for _ in range(_TRIES):
        value = v.draw_value(random, db, task.domain, slot)
        task.wanted[slot] = value
        is_met = next_match(db, task.domain, task.wanted, NO_ROW) != NO_ROW
        task.wanted[slot] = present
        if is_met and value != present and value != EMPTY and value != UNKNOWN:
            return value
    return present


@kernel
def _plan_task(random: Record, db: Database, goal: Record, domain: int, task: Record) -> None:
    task.domain, task.requests = domain, goal.requests[domain]
    task.constraints = task.voiced = task.affirmed = task.pending = task.told = task.unasked = 0
    task.row = task.rejected_row = NO_ROW
    task.reference, task.count = NO_REFERENCE, EMPTY
    task.is_open = task.is_second = task.asked_to_book = False
    task.is_booked = task.is_booked_right = False
    task.books, task.is_failing = has(goal.booking_set, domain), has(goal.failing_set, domain)
    for slot in range(o.SLOTS):
        value = int(goal.constraints[domain, slot])
        if value == EMPTY and has(v.ROUTE[domain], slot):  # a goal leaves a taxi's places open
            value = v.draw_value(random, db, domain, slot)
        if value != EMPTY:
            task.constraints |= 1 << slot
        task.wanted[slot] = goal.details[domain, slot] if value == EMPTY else value
    changeable = task.constraints & ~v.ROUTE[domain]
    if has(o.SEARCHED, domain) and changeable and has(task.habits, h.CHANGES_CONSTRAINT):
        task.new_constraint = any_member(random, changeable)
        task.new_constraint_value = _another_value(random, db, task, task.new_constraint)
    else:
        task.habits &= ~(1 << h.CHANGES_CONSTRAINT)
    if task.books:
        task.new_detail = any_member(random, o.DETAILS[domain])
        task.new_detail_value = _another_value(random, db, task, task.new_detail)
    for slot in range(o.SLOTS):
        if task.is_failing and has(task.constraints, slot):
            task.wanted[slot] = goal.failing[domain, slot]


@kernel
def start_user(
    random: Record, db: Database, population: h.Population, goal: Record, user: Record
) -> None:
    """Draw a user for a goal: its habits, its patience, and a task for each domain."""
    user.habits, patience = h.draw_habits(random, population), h.draw_patience(random, population)
    user.turns = user.task_count = user.current = 0
    user.has_left = False
    for nth in range(goal.domain_count):
        task = user.tasks[user.task_count]
        user.task_count += 1
        task.habits, task.patience = h.draw_habits(random, population), patience
        _plan_task(random, db, goal, goal.domains[nth], task)
        if task.books and has(task.habits, h.BOOKS_TWICE) and not has(task.habits, h.BACKS_OUT):
            second = user.tasks[user.task_count]
            user.task_count += 1
            second.habits, second.patience = task.habits & 1 << h.WITHHOLDS_DETAILS, patience
            _plan_task(random, db, goal, task.domain, second)
            second.is_second, second.is_failing, second.requests = True, False, 0
            for slot in range(o.SLOTS):
                if has(o.DETAILS[task.domain], slot):
                    second.wanted[slot] = v.draw_value(random, db, task.domain, slot)
