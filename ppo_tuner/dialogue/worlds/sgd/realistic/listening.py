"""What a realistic user makes of a system turn: what it learns, and what it resents."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, has, kernel, mix
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.data.corpus import MAX_SLOTS, NOTHING, Corpus
from ppo_tuner.dialogue.worlds.sgd.realistic import vocabulary as v
from ppo_tuner.dialogue.worlds.sgd.realistic.catalog import Catalog
from ppo_tuner.dialogue.worlds.sgd.realistic.tasks import booking_after, violations

REACTION = np.dtype(
    [
        ("digest", np.uint64),  # of the turn, to tell whether the next is the same
        ("understood", np.int64),  # the turn is about the user's task
        ("repetitive", np.int64),
        ("irrelevant", np.int64),
    ]
)
_NOTICES = 1 << v.BOOKED | 1 << v.NOT_BOOKED | 1 << v.NO_MATCH | 1 << v.NO_OTHER


@kernel
def _digest(said: Record) -> np.uint64:
    digest = mix(np.uint64(said.flags), said.intent + 1)
    for kind in range(t.KINDS):
        digest = mix(digest, said.slots[kind])
    for slot in range(MAX_SLOTS):
        if has(said.slots[t.INFORM] | said.slots[t.OFFER], slot):
            digest = mix(digest, said.facts[slot])
        if has(said.slots[t.CONFIRM], slot):
            digest = mix(digest, said.proposals[slot])
    return digest


@kernel
def _is_understood(catalog: Catalog, task: Record, said: Record) -> bool:
    """A booking that takes its row from a search is one topic with that search."""
    if said.intent == NOTHING or not task.is_open:
        return False
    search = catalog.intents[task.intent].search
    is_same_topic = search != NOTHING and search == catalog.intents[said.intent].search
    return bool(said.intent == task.intent or is_same_topic)


@kernel
def _hear_of_row(
    corpus: Corpus, catalog: Catalog, task: Record, said: Record, row: int, reaction: Record
) -> None:
    facts, search = said.slots[t.INFORM] | said.slots[t.OFFER], catalog.intents[task.intent]
    if facts & search.name and row != NOTHING and row != task.row:
        task.row, task.told = row, 0
        v.copy_slots(corpus.rows[row], task.cells, search.facts)
    if row == task.row:
        is_new = has(said.flags, v.OFFER) and task.voiced != 0 and facts & task.told != facts
        reaction.repetitive |= facts & task.told & ~task.pending != 0 and not is_new
        task.told |= facts
    if has(said.flags, v.NO_OTHER):
        task.rejected_row = NOTHING
    if has(said.flags, v.OFFER):
        reaction.repetitive |= row == task.rejected_row
        reaction.irrelevant |= violations(catalog, task) != 0 or (task.values and not task.voiced)
    # Nobody minds hearing the columns by which rows are chosen.
    unasked = facts & ~(task.requests | search.parameters | search.name)
    task.unasked |= unasked
    reaction.irrelevant |= unasked != 0


@kernel
def _hear_of_transaction(catalog: Catalog, task: Record, said: Record, reaction: Record) -> None:
    task.is_notified |= has(said.flags, v.BOOKED) or has(said.flags, v.NOT_BOOKED)
    facts = said.slots[t.INFORM]
    task.told |= facts
    unasked = facts & ~(task.requests | catalog.intents[task.intent].accepts)
    task.unasked |= unasked
    reaction.irrelevant |= unasked != 0
    reaction.repetitive |= has(said.flags, v.READ_BACK) and task.has_affirmed != 0


@kernel
def _is_out_of_place(catalog: Catalog, user: Record, said: Record, last: Record) -> bool:
    """Say whether a turn passes over the user's last one, or has an act at the wrong time."""
    task, flags = user.tasks[user.current], said.flags
    asks = said.slots[t.REQUEST] | v.singly_confirmed(said)
    facts = said.slots[t.INFORM] | said.slots[t.OFFER]
    has_content = flags & ~(1 << v.GREET | 1 << v.REQ_MORE) | facts | asks != 0
    if has(flags, v.GREET) != has(last.flags, v.USER_GREET):
        return True
    if has(flags, v.INFORM_COUNT) and not has(flags, v.OFFER):
        return True
    if not task.is_open or has(last.flags, t.THANK_YOU):
        return bool(has_content)
    if task.is_done:
        was_declined = task.is_transaction or has(last.flags, t.NEGATE_INTENT)
        asks_again = asks & catalog.intents[task.intent].parameters
        return bool(facts or asks_again or (has(flags, v.OFFER_INTENT) and was_declined))
    if not has_content or (task.pending & ~facts and task.row != NOTHING):
        return True
    if task.is_transaction:
        return bool(asks & ~catalog.intents[task.intent].parameters)
    constraints, booking = (
        catalog.intents[task.intent].parameters,
        booking_after(user, user.current),
    )
    if asks & ~constraints and (booking == NOTHING or not user.tasks[booking].is_open):
        return True
    if has(flags, v.REQ_MORE) and not flags & _NOTICES and not said.slots[t.INFORM]:
        return True
    return bool(asks & constraints and facts)


@kernel
def listen(
    corpus: Corpus,
    catalog: Catalog,
    user: Record,
    said: Record,
    row: int,
    last: Record,
    reaction: Record,
) -> None:
    """Update the task, and write the `reaction`. The turn's facts are those of `row`."""
    task, digest = user.tasks[user.current], _digest(said)
    reaction.repetitive, reaction.irrelevant = digest == reaction.digest, False
    reaction.digest = digest
    if said.flags == 1 << v.REPEAT:
        return
    reaction.understood = _is_understood(catalog, task, said)
    if reaction.understood and not task.is_done:
        reaction.repetitive |= v.singly_confirmed(said) & task.affirmed != 0
        if task.is_transaction:
            _hear_of_transaction(catalog, task, said, reaction)
        else:
            _hear_of_row(corpus, catalog, task, said, row, reaction)
    is_off_topic = task.is_open and not (reaction.understood or task.is_done)
    reaction.irrelevant |= is_off_topic or _is_out_of_place(catalog, user, said, last)
