"""What a realistic user makes of a system turn: what it learns, and what it resents."""

import numpy as np

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.compiled import Record, has, kernel, mix
from ppo_tuner.dialogue.data.corpus import Corpus
from ppo_tuner.dialogue.schema import MAX_SLOTS, NOTHING
from ppo_tuner.dialogue.simulation.search import violated
from ppo_tuner.dialogue.simulation.tasks import booking_after

REACTION = np.dtype(
    [
        ("digest", np.uint64),  # of the turn, to tell whether the next is the same
        ("understood", np.int64),  # the turn is about the user's task
        ("repetitive", np.int64),
        ("irrelevant", np.int64),
    ]
)
_NOTICES = 1 << t.BOOKED | 1 << t.NOT_BOOKED | 1 << t.NO_MATCH | 1 << t.NO_OTHER


@kernel
def _digest(said: Record) -> np.uint64:
    digest = mix(np.uint64(said.flags), said.intent + 1)
    for kind in range(t.KINDS):
        digest = mix(digest, said.slots[kind])
    for slot in range(MAX_SLOTS):
        if has(said.slots[t.INFORM] | said.slots[t.OFFERED], slot):
            digest = mix(digest, said.facts[slot])
        if has(said.slots[t.CONFIRM], slot):
            digest = mix(digest, said.proposals[slot])
    return digest


@kernel
def _is_understood(corpus: Corpus, task: Record, said: Record) -> bool:
    """A booking that takes its row from a search is one topic with that search."""
    if said.intent == NOTHING or not task.is_open:
        return False
    search = corpus.intents[task.intent].search
    is_same_topic = search != NOTHING and search == corpus.intents[said.intent].search
    return bool(said.intent == task.intent or is_same_topic)


@kernel
def _hear_of_row(corpus: Corpus, task: Record, said: Record, row: int, reaction: Record) -> None:
    facts, search = said.slots[t.INFORM] | said.slots[t.OFFERED], corpus.intents[task.intent]
    if facts & search.name and row != NOTHING and row != task.row:
        task.row, task.told = row, 0
        t.copy_slots(corpus.rows[row], task.cells, search.facts)
    if row == task.row:
        is_new = has(said.flags, t.OFFER) and task.voiced != 0 and facts & task.told != facts
        reaction.repetitive |= facts & task.told & ~task.pending != 0 and not is_new
        task.told |= facts
    if has(said.flags, t.NO_OTHER):
        task.rejected_row = NOTHING
    if has(said.flags, t.OFFER):
        reaction.repetitive |= row == task.rejected_row
        # A row that breaks a wish wastes the user's time, even if that comes out only later.
        unfit = violated(corpus, search, task.cells, task.wanted, task.checked)
        reaction.irrelevant |= unfit != 0 or (task.values and not task.voiced)
    # Nobody minds hearing the columns by which rows are chosen.
    unasked = facts & ~(task.requests | search.parameters | search.name)
    task.unasked |= unasked
    reaction.irrelevant |= unasked != 0


@kernel
def _hear_of_transaction(corpus: Corpus, task: Record, said: Record, reaction: Record) -> None:
    task.is_notified |= has(said.flags, t.BOOKED) or has(said.flags, t.NOT_BOOKED)
    facts = said.slots[t.INFORM]
    task.told |= facts
    unasked = facts & ~(task.requests | corpus.intents[task.intent].accepts)
    task.unasked |= unasked
    reaction.irrelevant |= unasked != 0
    reaction.repetitive |= has(said.flags, t.READ_BACK) and task.has_affirmed != 0


@kernel
def _is_out_of_place(corpus: Corpus, user: Record, said: Record, last: Record) -> bool:
    """Say whether a turn passes over the user's last one, or has an act at the wrong time."""
    task, flags = user.tasks[user.current], said.flags
    asks = said.slots[t.REQUEST] | t.singly_confirmed(said)
    facts = said.slots[t.INFORM] | said.slots[t.OFFERED]
    has_content = flags & ~(1 << t.GREET | 1 << t.REQ_MORE) | facts | asks != 0
    if has(flags, t.GREET) != has(last.flags, t.USER_GREET):
        return True
    if has(flags, t.INFORM_COUNT) and not has(flags, t.OFFER):
        return True
    if not task.is_open or has(last.flags, t.THANK_YOU):
        return bool(has_content)
    if task.is_done:
        was_declined = task.is_transaction or has(last.flags, t.NEGATE_INTENT)
        asks_again = asks & corpus.intents[task.intent].parameters
        return bool(facts or asks_again or (has(flags, t.OFFER_INTENT) and was_declined))
    if not has_content or (task.pending & ~facts and task.row != NOTHING):
        return True
    if task.is_transaction:
        return bool(asks & ~corpus.intents[task.intent].parameters)
    constraints = corpus.intents[task.intent].parameters
    booking = booking_after(user, user.current)
    if asks & ~constraints and (booking == NOTHING or not user.tasks[booking].is_open):
        return True
    if has(flags, t.REQ_MORE) and not flags & _NOTICES and not said.slots[t.INFORM]:
        return True
    return bool(asks & constraints and facts)


@kernel
def listen(
    corpus: Corpus,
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
    if said.flags == 1 << t.REPEAT:
        return
    reaction.understood = _is_understood(corpus, task, said)
    if reaction.understood and not task.is_done:
        reaction.repetitive |= t.singly_confirmed(said) & task.affirmed != 0
        if task.is_transaction:
            _hear_of_transaction(corpus, task, said, reaction)
        else:
            _hear_of_row(corpus, task, said, row, reaction)
    is_off_topic = task.is_open and not (reaction.understood or task.is_done)
    reaction.irrelevant |= is_off_topic or _is_out_of_place(corpus, user, said, last)
