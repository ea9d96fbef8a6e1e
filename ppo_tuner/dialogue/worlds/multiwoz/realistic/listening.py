"""What a realistic user makes of a system turn: what it learns, owes in reply, and resents."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, count_bits, has, kernel, mix
from ppo_tuner.dialogue.worlds.habits import MOST_ANSWERS
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.database import NO_ROW, Database
from ppo_tuner.dialogue.worlds.multiwoz.data.values import DONT_CARE, EMPTY, FIRST_COUNT
from ppo_tuner.dialogue.worlds.multiwoz.realistic import vocabulary as v
from ppo_tuner.dialogue.worlds.multiwoz.realistic.tasks import (
    NO_REFERENCE,
    is_done,
    needs_row,
    violations,
)

REACTION = np.dtype(
    [
        ("digest", np.uint64),  # of the turn, to tell whether the next is the same
        ("intents", np.int64),  # as a set, less those about other domains
        ("asked", np.int64),  # this and the next three are sets of slots
        ("confirmed", np.int64),
        ("wrong", np.int64),  # read back or offered with a value that the user does not want
        ("facts", np.int64),
        ("is_only_row", np.bool_),  # the system said that just one matches
        ("lacks_name", np.bool_),  # it spoke of a row that it had not named
        ("repetitive", np.bool_),
        ("irrelevant", np.bool_),
    ],
    align=True,
)


@kernel
def wanted_value(task: Record, slot: int) -> int:
    value: int = task.wanted[slot]
    return DONT_CARE if value == EMPTY else value


@kernel
def _sort_act(task: Record, act: Record, reaction: Record) -> None:
    bit = 1 << act.slot
    if act.intent == o.REQUEST:
        if count_bits(reaction.asked) < MOST_ANSWERS:
            reaction.asked |= bit
        else:
            reaction.irrelevant = True
    elif act.intent == v.CONFIRM or (act.intent == o.NO_OFFER and act.slot != o.NO_SLOT):
        if act.intent == v.CONFIRM:
            reaction.confirmed |= bit
        if act.value != wanted_value(task, act.slot):
            reaction.wrong |= bit
    elif act.intent == o.INFORM and act.slot == o.CHOICE:
        reaction.is_only_row = act.value == FIRST_COUNT + 1
        reaction.repetitive |= act.value == task.count and task.rejected_row == NO_ROW
        task.count = act.value
    elif act.intent == o.INFORM:
        reaction.facts |= bit
    elif act.intent == o.BOOK or act.intent == v.AMEND:
        # The notice gives only a reference, so the user cannot tell that a detail is wrong.
        task.reference, task.is_booked = act.value, task.asked_to_book
    elif act.intent == v.REMIND:
        reaction.repetitive = True
    elif act.intent == v.CANCEL and act.value == task.reference:
        task.reference, task.is_booked = NO_REFERENCE, False


@kernel
def _consider(db: Database, task: Record, row: int, reaction: Record) -> None:
    """Accept a row that was just named, unless it breaks a constraint or was turned down."""
    if task.constraints != 0 and task.voiced == 0:  # a guess, which it does not weigh at all
        reaction.irrelevant = True
        return
    violated = violations(db, task, row)
    reaction.wrong |= violated
    reaction.irrelevant |= violated != 0
    if row == task.rejected_row and not reaction.is_only_row:
        reaction.repetitive = True
    elif violated == 0 and row != task.row:
        # Nobody asked it to drop a row that the user had accepted.
        reaction.irrelevant |= task.row != NO_ROW
        task.row, task.rejected_row, task.told = row, NO_ROW, 0
        task.is_booked = task.is_booked and has(reaction.intents, o.BOOK)


@kernel
def _learn_facts(db: Database, task: Record, row: int, gave_wish: bool, reaction: Record) -> None:
    facts, name = reaction.facts, 1 << v.NAME_SLOT[task.domain]
    if facts & name or (reaction.is_only_row and row == task.rejected_row):
        _consider(db, task, row, reaction)
        facts |= name
    unasked = facts & ~(task.requests | task.constraints | name)
    task.unasked |= unasked
    reaction.irrelevant |= unasked != 0
    if row == task.row or not needs_row(task):
        # After a new wish, the name says that the row still fits.
        expected = task.pending | name * gave_wish
        reaction.repetitive |= facts & task.told & ~expected != 0
        task.told |= facts
    elif facts and not facts & name:
        reaction.lacks_name = reaction.irrelevant = True


@kernel
def _is_out_of_place(task: Record, reaction: Record, last_intents: int) -> bool:
    """Say whether a turn passes over the user's last one, or has a courtesy at the wrong time."""
    intents = reaction.intents
    content = intents & ~(1 << o.GREET | 1 << o.REQUEST_MORE | 1 << o.BYE)
    if has(intents, v.REPEAT):
        return bool(intents != 1 << v.REPEAT)
    if has(intents, o.GREET) and not has(last_intents, o.GREET):
        return True
    if has(intents, o.BYE):
        return bool(content != 0 or not has(last_intents, o.THANK))
    if not task.is_open or has(last_intents, o.THANK):
        return bool(content != 0)
    if has(intents, o.REQUEST_MORE) and (reaction.asked or reaction.confirmed):
        return True
    if has(intents, o.OFFER_BOOK) and (task.row == NO_ROW or task.asked_to_book):
        return True
    if reaction.asked & o.DETAILS[task.domain] and not task.asked_to_book:
        return True
    if reaction.asked & o.CONSTRAINTS[task.domain] and reaction.facts & ~task.pending:
        return True  # it offers a row while it still asks what is wanted
    if task.pending & ~reaction.facts and task.row != NO_ROW:
        return True
    awaits_nothing = is_done(task) or has(last_intents, v.AFFIRM) or has(last_intents, o.NO_BOOK)
    return content == 0 and not awaits_nothing


@kernel
def listen(
    db: Database, task: Record, said: Record, row: int, last_turn: Record, reaction: Record
) -> None:
    """Update the task, and write the `reaction`. The turn's facts are those of `row`."""
    reaction.intents = reaction.asked = reaction.confirmed = reaction.wrong = reaction.facts = 0
    reaction.is_only_row = reaction.lacks_name = reaction.irrelevant = reaction.repetitive = False
    digest, last_intents, gave_wish = np.uint64(0), 0, False
    for index in range(last_turn.count):
        act = last_turn.items[index]
        last_intents |= 1 << act.intent
        gave_wish |= act.intent == o.INFORM and has(o.CONSTRAINTS[act.domain], act.slot)
    for index in range(said.count):
        act = said.items[index]
        digest = mix(mix(digest, (act.domain * 256 + act.intent) * 256 + act.slot), act.value)
        if act.domain == o.GENERAL or (act.domain == task.domain and task.is_open):
            # A count alone answers nothing, unless the user has asked for another row.
            if act.slot != o.CHOICE or task.rejected_row != NO_ROW:
                reaction.intents |= 1 << act.intent
            _sort_act(task, act, reaction)
        else:
            reaction.irrelevant = True
    reaction.repetitive |= digest == reaction.digest
    reaction.digest = digest
    questions = reaction.asked | (reaction.confirmed & ~reaction.wrong)
    reaction.repetitive |= (
        questions & task.affirmed != 0 or reaction.asked & reaction.confirmed != 0
    )
    _learn_facts(db, task, row, gave_wish, reaction)
    reaction.irrelevant |= _is_out_of_place(task, reaction, last_intents)
