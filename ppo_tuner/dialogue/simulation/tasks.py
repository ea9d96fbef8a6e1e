"""What a realistic user wants, and how far it is with each task of its goal."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, any_member, below, has, kernel, lowest
from ppo_tuner.dialogue.data import corpus as c
from ppo_tuner.dialogue.data.corpus import Corpus
from ppo_tuner.dialogue.schema import DONT_CARE, EMPTY, MAX_SLOTS, NOTHING
from ppo_tuner.dialogue.simulation import habits as h
from ppo_tuner.dialogue.simulation.frame import above, is_change
from ppo_tuner.dialogue.simulation.search import violated
from ppo_tuner.dialogue.turn import agreeing, copy_slots

_NUMBERS = (
    "intent", "service", "is_transaction", "habits", "patience",
    "logged",  # the corpus's task
    "row",  # the last that was named
    "rejected_row",
    "changing",  # the slot in which it starts with another value than its last, or NOTHING
    "final_value",  # of that slot, or of the one that it amends
    # Sets of slots:
    "values",  # that it has to say
    "checked",  # that it must hear of a row
    "requests", "voiced", "affirmed", "told", "pending", "unasked",
    # Flags:
    "is_open", "is_done", "is_met", "has_affirmed", "is_notified",
    "goes_on",  # it has yet to take over the patience that the task before has left
    "is_dropped",  # a booking that it backed out of or that has no row, or a change to such
)  # fmt: skip
TASK = np.dtype(
    [
        *((name, np.int64) for name in _NUMBERS),
        ("wanted", np.int32, (MAX_SLOTS,)),
        ("cells", np.int32, (MAX_SLOTS,)),  # of `row`; it knows only those that it was told
    ]
)
USER = np.dtype(
    [
        *((name, np.int64) for name in ("task_count", "current", "turns", "habits", "has_left")),
        ("tasks", TASK, (c.MAX_TASKS,)),
    ]
)
_TRIES = 8  # for another value; a slot may have only one
_MOST_CHANGES = 2  # of one booking: an amendment, and a cancellation


@kernel
def other_value(random: Record, corpus: Corpus, service: int, slot: int, value: int) -> int:
    """Draw another of the values that users say. Return `value` if there seems to be none."""
    first, end = corpus.choice_spans[service, slot, 0], corpus.choice_spans[service, slot, 1]
    for _ in range(_TRIES if end > first else 0):
        other: int = corpus.choices[first + below(random, end - first)]
        if other != value:
            return other
    return value


@kernel
def _start_task(random: Record, corpus: Corpus, task: Record) -> None:
    logged = corpus.tasks[task.logged]
    call = corpus.calls[logged.call]
    intent = corpus.intents[call.intent]
    task.intent, task.service = call.intent, intent.service
    task.is_transaction, task.goes_on = intent.transactional, logged.goes_on
    if task.goes_on:  # a second search is the user's own doing
        task.patience = 0 if task.is_transaction else h.OWN_DELAY
    task.row = task.rejected_row = task.changing = NOTHING
    copy_slots(call.values, task.wanted, intent.parameters)
    task.values = above(call.values, intent.parameters & ~intent.bound, DONT_CARE)
    task.values &= ~agreeing(call.values, intent.defaults, task.values)
    task.checked = task.values & intent.facts
    if logged.row != NOTHING:
        task.requests = (logged.described | logged.requests) & intent.facts
        # A rental car's pickup time is near the one asked for, and not equal to it.
        task.checked &= ~violated(corpus, intent, corpus.rows[logged.row], call.values, task.values)
    habit = h.CHANGES_DETAIL if task.is_transaction else h.CHANGES_CONSTRAINT
    if task.values and h.shows(task, habit):
        slot = any_member(random, task.values)
        task.final_value = task.wanted[slot]
        task.wanted[slot] = other_value(random, corpus, task.service, slot, task.final_value)
        task.changing = slot if task.wanted[slot] != task.final_value else NOTHING


@kernel
def _add_change(
    corpus: Corpus, user: Record, intent: int, slots: int, value: int, habits: int
) -> None:
    booking, task = user.tasks[user.task_count - 1], user.tasks[user.task_count]
    user.task_count += 1
    task.intent, task.service, task.is_transaction = intent, booking.service, True
    task.logged, task.goes_on = booking.logged, corpus.tasks[booking.logged].goes_on
    task.patience = h.OWN_DELAY if task.goes_on else booking.patience
    task.row = task.rejected_row = task.changing = NOTHING
    task.values, task.final_value, task.habits = slots, value, habits & 1 << h.WITHHOLDS_DETAILS


@kernel
def _plan_changes(random: Record, corpus: Corpus, population: h.Population, user: Record) -> None:
    """Follow the last task, a booking, with the changes that the user will want once it is made."""
    booking = user.tasks[user.task_count - 1]
    intent, call = corpus.intents[booking.intent], corpus.calls[corpus.tasks[booking.logged].call]
    if not call.succeeds or intent.amendment == intent.cancellation == NOTHING:
        return
    habits = h.draw_habits(random, population)
    if intent.amendment != NOTHING and booking.values and has(habits, h.CHANGES_DETAIL):
        slot = any_member(random, booking.values)
        value = other_value(random, corpus, booking.service, slot, call.values[slot])
        if value != call.values[slot]:
            _add_change(corpus, user, intent.amendment, 1 << slot, value, habits)
    if intent.cancellation != NOTHING and has(habits, h.BACKS_OUT):
        _add_change(corpus, user, intent.cancellation, 0, EMPTY, habits)


@kernel
def start_user(
    random: Record,
    corpus: Corpus,
    population: h.Population,
    goal: Record,
    user: Record,
) -> None:
    """The record must be all zeros."""
    user.habits, patience = h.draw_habits(random, population), h.draw_patience(random, population)
    for nth in range(goal.task_count):
        task = user.tasks[user.task_count]
        user.task_count += 1
        task.logged, task.patience = goal.first_task + nth, patience
        task.habits = h.draw_habits(random, population)
        _start_task(random, corpus, task)
        to_come = goal.task_count - nth - 1
        if task.is_transaction and user.task_count + _MOST_CHANGES + to_come <= c.MAX_TASKS:
            _plan_changes(random, corpus, population, user)


@kernel
def _adopt_row(corpus: Corpus, search: Record, task: Record) -> None:
    """Make a transaction be about the row that the user took, whichever the logged user took."""
    intent, found = corpus.intents[task.intent], corpus.intents[search.intent]
    if intent.bound:
        copy_slots(search.wanted, task.wanted, found.parameters)
        task.is_dropped = task.is_done = task.is_met = search.row == NOTHING
    if search.row == NOTHING:
        return
    slots, logged_row = intent.bound, corpus.tasks[search.logged].row
    if not slots and logged_row != NOTHING:
        slots = above(search.cells, task.values & found.carried, DONT_CARE)
        slots = agreeing(corpus.rows[logged_row], task.wanted, slots)
    copy_slots(search.cells, task.wanted, slots)
    task.voiced |= slots | agreeing(search.wanted, task.wanted, search.voiced & task.values)
    if task.changing != NOTHING and has(slots, task.changing):
        task.changing = NOTHING


@kernel
def _adopt_booking(corpus: Corpus, booking: Record, task: Record) -> None:
    """Make a change be about the booking as the task before it has left that."""
    task.is_dropped = task.is_done = task.is_met = booking.is_dropped
    copy_slots(booking.wanted, task.wanted, corpus.intents[task.intent].parameters)
    if task.values:
        task.wanted[lowest(task.values)] = task.final_value


@kernel
def prepare_transaction(corpus: Corpus, user: Record, nth: int) -> None:
    """Settle what a transaction takes from the tasks before it, which must be done."""
    task = user.tasks[nth]
    if is_change(corpus.intents, task.intent):
        _adopt_booking(corpus, user.tasks[nth - 1], task)
        return
    for earlier in range(nth - 1, -1, -1):
        search = user.tasks[earlier]
        if search.service == task.service and not search.is_transaction:
            _adopt_row(corpus, search, task)
            break
    if nth > 0 and user.tasks[nth - 1].intent == task.intent:
        before = user.tasks[nth - 1]
        has_failed = not corpus.calls[corpus.tasks[before.logged].call].succeeds
        if has_failed and before.is_notified:  # it says only what is new
            task.voiced |= agreeing(before.wanted, task.wanted, task.values)


@kernel
def take_refusal(corpus: Corpus, user: Record, booked: np.ndarray, has_other: bool) -> None:
    """The present transaction has no room. The user weighs another row, or lets it go."""
    task, search = user.tasks[user.current], user.tasks[max(user.current - 1, 0)]
    if is_change(corpus.intents, task.intent):  # the booking stands as it was
        copy_slots(booked, task.wanted, task.values)
    elif has_other and not search.is_transaction and search.service == task.service:
        task.is_met = task.has_affirmed = search.is_done = search.is_met = False
        search.row, search.patience = NOTHING, max(search.patience, 0) + 2 * h.OWN_DELAY
        task.patience += h.OWN_DELAY
        user.current -= 1
    else:
        task.is_dropped = True


@kernel
def booking_after(user: Record, nth: int) -> int:
    """Return the next task, if it is a transaction of the same service that is still to do."""
    if nth + 1 == user.task_count:
        return NOTHING
    following = user.tasks[nth + 1]
    is_own = following.is_transaction and following.service == user.tasks[nth].service
    return nth + 1 if is_own and not following.is_done else NOTHING


@kernel
def violations(corpus: Corpus, task: Record) -> int:
    """Return the constraints that the user has heard the named row to fail."""
    search = corpus.intents[task.intent]
    return violated(corpus, search, task.cells, task.wanted, task.checked & task.told)
