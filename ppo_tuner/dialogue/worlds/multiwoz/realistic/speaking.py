"""What a realistic user says next: the replies that it owes, or else its next step."""

from ppo_tuner.dialogue.compiled import Record, count_bits, has, kernel, lowest, uniform
from ppo_tuner.dialogue.worlds import habits as h
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.database import NO_ROW, Database
from ppo_tuner.dialogue.worlds.multiwoz.data.values import NONE, UNKNOWN
from ppo_tuner.dialogue.worlds.multiwoz.realistic import vocabulary as v
from ppo_tuner.dialogue.worlds.multiwoz.realistic.listening import wanted_value
from ppo_tuner.dialogue.worlds.multiwoz.realistic.tasks import (
    NO_REFERENCE,
    is_done,
    needs_row,
    violations,
)
from ppo_tuner.dialogue.worlds.multiwoz.turn import append

_NO_TASK = -1


@kernel
def _say(reply: Record, domain: int, intent: int) -> None:
    append(reply, domain, intent, o.NO_SLOT, NONE)


@kernel
def _give(task: Record, slots: int, reply: Record) -> None:
    if slots & o.DETAILS[task.domain] and not task.books:
        slots &= ~o.DETAILS[task.domain]
        _say(reply, task.domain, o.NO_BOOK)
    if slots & o.DETAILS[task.domain]:
        task.asked_to_book = True
    task.voiced |= slots
    task.affirmed &= ~slots
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        append(reply, task.domain, o.INFORM, slot, wanted_value(task, slot))


@kernel
def _ask(task: Record, slots: int, reply: Record) -> None:
    task.pending |= slots
    while slots:
        append(reply, task.domain, o.REQUEST, lowest(slots), UNKNOWN)
        slots &= slots - 1


@kernel
def _open(random: Record, adds_value: float, task: Record, reply: Record) -> None:
    task.is_open = True
    _say(reply, task.domain, o.INFORM)
    if not h.shows(task, h.OPENS_WITH_TOPIC):
        _give(task, h.volunteered(random, adds_value, task.constraints), reply)
        if h.shows(task, h.ASKS_EARLY) or (task.constraints == 0 and not needs_row(task)):
            _ask(task, task.requests, reply)
        elif has(o.VENUES, task.domain) and h.shows(task, h.ASKS_NAME):
            _ask(task, (1 << o.NAME) & ~task.constraints, reply)


@kernel
def _change(task: Record, slot: int, value: int, reply: Record) -> None:
    task.wanted[slot] = value
    task.patience += h.OWN_DELAY
    _give(task, 1 << slot, reply)


@kernel
def _reconsider(db: Database, task: Record, reply: Record) -> None:
    """Show a habit whose moment has come, if there is one."""
    details = o.DETAILS[task.domain]
    if task.row == NO_ROW:
        return
    if not task.asked_to_book and h.shows(task, h.CHANGES_CONSTRAINT):
        if task.new_constraint_value != task.wanted[task.new_constraint]:
            _change(task, task.new_constraint, task.new_constraint_value, reply)
            if violations(db, task, task.row):
                task.row, task.told = NO_ROW, 0
    elif not task.asked_to_book and has(o.SEARCHED, task.domain) and h.shows(task, h.ASKS_OTHER):
        task.rejected_row, task.row, task.told = task.row, NO_ROW, 0
        task.patience += h.OWN_DELAY
        _say(reply, task.domain, v.REQUEST_ALTS)
    elif task.books and details & ~task.voiced == 0 and h.shows(task, h.BACKS_OUT):
        task.books = task.asked_to_book = False
        task.patience += h.OWN_DELAY
        _say(reply, task.domain, o.NO_BOOK)
    elif task.books and task.is_booked and h.shows(task, h.CHANGES_DETAIL):
        task.is_booked = task.is_booked_right = False
        _change(task, task.new_detail, task.new_detail_value, reply)


@kernel
def _answer(goal: Record, task: Record, reaction: Record, reply: Record) -> None:
    """Say what the system's turn calls for."""
    owed = reaction.asked | reaction.wrong
    if reaction.confirmed:
        is_right = reaction.confirmed & reaction.wrong == 0
        _say(reply, o.GENERAL, v.AFFIRM if is_right else v.NEGATE)
        if is_right:
            task.affirmed |= reaction.confirmed
    if has(reaction.intents, o.NO_OFFER) and reaction.wrong == 0:
        changed = 0
        for slot in range(o.SLOTS):
            real = goal.constraints[task.domain, slot]
            if task.is_failing and has(task.constraints, slot) and real != task.wanted[slot]:
                task.wanted[slot] = real
                task.patience += h.OWN_DELAY
                changed |= 1 << slot
        task.is_failing = False
        owed |= changed if changed else task.constraints
    if has(reaction.intents, o.OFFER_BOOK) and not task.books and not owed & o.DETAILS[task.domain]:
        _say(reply, task.domain, o.NO_BOOK)
    # It stresses that this booking is a further one, lest the first be amended.
    if task.is_second and not task.is_booked and (owed or reaction.confirmed):
        _say(reply, task.domain, o.BOOK)
    _give(task, owed, reply)
    if reaction.lacks_name:
        _ask(task, 1 << v.NAME_SLOT[task.domain], reply)


@kernel
def _pursue_booking(random: Record, adds_value: float, task: Record, reply: Record) -> None:
    details = o.DETAILS[task.domain]
    if task.reference != NO_REFERENCE:  # it waits for an amendment
        _give(task, details, reply)
        return
    _say(reply, task.domain, o.BOOK)
    task.asked_to_book = True
    if not h.shows(task, h.WITHHOLDS_DETAILS):
        unvoiced = details & ~task.voiced
        _give(task, h.volunteered(random, adds_value, unvoiced) if unvoiced else details, reply)


@kernel
def _pursue(random: Record, adds_value: float, task: Record, reply: Record) -> None:
    """Take the next step of a task that is not done."""
    unvoiced = task.constraints & ~task.voiced
    if not task.is_open:
        _open(random, adds_value, task, reply)
    elif task.rejected_row != NO_ROW:
        _say(reply, task.domain, v.REQUEST_ALTS)
    elif task.row == NO_ROW and unvoiced:
        _give(task, h.volunteered(random, adds_value, unvoiced), reply)
    elif task.row == NO_ROW and needs_row(task):
        _ask(task, 1 << v.NAME_SLOT[task.domain], reply)
    elif task.requests & ~task.told:
        _ask(task, task.requests & ~task.told, reply)
        if task.books and not task.asked_to_book and uniform(random) < adds_value:
            _pursue_booking(random, adds_value, task, reply)
    elif task.books:
        _pursue_booking(random, adds_value, task, reply)
    else:
        _say(reply, task.domain, o.NO_BOOK)


@kernel
def _unfinished(user: Record, other_than: int) -> int:
    """Return the first task that is not done, outside the domain `other_than`."""
    for nth in range(user.task_count):
        if user.tasks[nth].domain != other_than and not is_done(user.tasks[nth]):
            return nth
    return _NO_TASK


@kernel
def _takes_detour(user: Record) -> bool:
    """Leave a half-made booking for another domain, if that is the user's habit."""
    task = user.tasks[user.current]
    details, other = o.DETAILS[task.domain], _unfinished(user, task.domain)
    is_half_made = 0 < count_bits(details & task.voiced) < count_bits(details)
    if is_half_made and other != _NO_TASK and h.shows(task, h.TAKES_DETOUR):
        task.patience += h.OWN_DELAY
        user.current = other
        return True
    return False


@kernel
def _move_on(user: Record) -> bool:
    """Turn to the next task, and say whether there is one."""
    nth = _unfinished(user, o.NO_DOMAIN)
    if nth == _NO_TASK:
        return False
    user.current, task = nth, user.tasks[nth]
    if task.is_second and not task.is_open:
        first = user.tasks[nth - 1]
        task.is_open, task.row, task.voiced = True, first.row, first.voiced & first.constraints
        for slot in range(o.SLOTS):
            if has(task.constraints, slot):
                task.wanted[slot] = first.wanted[slot]
    return True


@kernel
def open_dialogue(random: Record, adds_value: float, user: Record, reply: Record) -> None:
    reply.count, user.turns = 0, 1
    if h.shows(user, h.GREETS):
        _say(reply, o.GENERAL, o.GREET)
        if h.shows(user, h.WAITS_FOR_GREETING):
            user.tasks[0].patience += 1
            return
    _open(random, adds_value, user.tasks[0], reply)


@kernel
def respond(
    random: Record,
    db: Database,
    adds_value: float,
    goal: Record,
    user: Record,
    reaction: Record,
    reply: Record,
) -> bool:
    """Replace the user's last turn in `reply` with its next, and return whether it leaves."""
    user.turns += 1
    task = user.tasks[user.current]
    task.patience -= h.patience_spent(reaction.repetitive, reaction.irrelevant)
    user.has_left = task.patience <= 0 and not is_done(task)
    if reaction.intents == 1 << v.REPEAT and task.patience > 0:
        return False
    reply.count = task.pending = 0
    if not user.has_left:
        if reaction.wrong == 0 and reaction.confirmed == 0:
            _reconsider(db, task, reply)
        if reply.count == 0 and not _takes_detour(user) and task.patience > 0:
            _answer(goal, task, reaction, reply)
        if reply.count == 0 and (not is_done(user.tasks[user.current]) or _move_on(user)):
            _pursue(random, adds_value, user.tasks[user.current], reply)
        if reply.count == 0 and h.shows(user, h.THANKS):
            _say(reply, o.GENERAL, o.THANK)
    if reply.count:
        return False
    _say(reply, o.GENERAL, o.BYE)
    return True
