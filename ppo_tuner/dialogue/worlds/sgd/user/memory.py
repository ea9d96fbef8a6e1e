"""What a user keeps in mind, scripted or learned: how far it is with each task of its goal."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, has, kernel, lowest
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.data.corpus import MAX_SLOTS, NOTHING, Corpus
from ppo_tuner.dialogue.worlds.sgd.system.backend import constraints
from ppo_tuner.dialogue.worlds.sgd.system.tracker import (
    agreeing,
    counter_offer,
    effective_value,
    parameters,
)

MEMORY = np.dtype(
    [
        (name, np.int64)
        for name in (
            "finished",  # how many tasks
            "task",  # the present one, or NOTHING
            "intent",
            "opened",  # whether it has named the intent
            "pending",  # slots whose wanted value the system does not have yet
            "row",  # on offer
            "heard",  # slots, of that row or of the transaction
            "executed",
            "notified",
            # Sets of slots, from the system's last turn:
            "asked",
            "proposed",
            "contradicted",
        )
    ]
)


@kernel
def wanted(corpus: Corpus, memory: Record) -> Record:
    """Return the call that the user wants made."""
    return corpus.calls[corpus.tasks[memory.task].call]


@kernel
def unheard(corpus: Corpus, memory: Record) -> int:
    task = corpus.tasks[memory.task]
    slots: int = (task.described | task.requests) & ~memory.heard
    return slots


@kernel
def start_task(corpus: Corpus, goal: Record, tracker: Record, memory: Record, nth: int) -> None:
    """Turn to a task. What was settled earlier in the same service need not be said again."""
    memory.finished, memory.row = nth, NOTHING
    memory.opened = memory.pending = memory.heard = memory.executed = memory.notified = 0
    memory.asked = memory.proposed = memory.contradicted = 0
    if nth >= goal.task_count:
        memory.task = memory.intent = NOTHING
        return
    memory.task = goal.first_task + nth
    memory.intent = corpus.calls[corpus.tasks[memory.task].call].intent
    values, slots = wanted(corpus, memory).values, parameters(corpus, memory.intent)
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        memory.pending |= (
            effective_value(corpus, tracker, memory.intent, slot) != values[slot]
        ) << slot


@kernel
def _ends_task(corpus: Corpus, tracker: Record, memory: Record, said: Record) -> bool:
    """Take in the facts and notices about the present task."""
    failed = has(said.flags, t.NOTIFY_FAILURE)
    facts = said.slots[t.INFORM] | said.slots[t.OFFER]
    if corpus.intents[memory.intent].transactional:
        if memory.executed:
            memory.heard |= facts
            memory.notified |= failed or has(said.flags, t.NOTIFY_SUCCESS)
        return memory.notified != 0 and (failed or unheard(corpus, memory) == 0)
    row = tracker.row if tracker.offered else NOTHING
    if row != memory.row:
        memory.row, memory.heard = row, 0
    if row != NOTHING:
        memory.heard |= facts
    return failed and memory.pending == 0 and corpus.tasks[memory.task].row == NOTHING


@kernel
def hear(corpus: Corpus, goal: Record, tracker: Record, memory: Record, said: Record) -> None:
    memory.asked = memory.proposed = memory.contradicted = 0
    if memory.task == NOTHING:
        return
    if said.intent != memory.intent:
        if memory.opened:  # it was not understood, and starts over
            start_task(corpus, goal, tracker, memory, memory.finished)
        return
    if memory.opened and _ends_task(corpus, tracker, memory, said):
        start_task(corpus, goal, tracker, memory, memory.finished + 1)
        # A counter-offer may be just what the next task wants.
        if said.intent != memory.intent:
            return
    values, counter = wanted(corpus, memory).values, counter_offer(corpus, said)
    right = agreeing(values, said.proposals, said.slots[t.CONFIRM])
    memory.asked, memory.proposed = said.slots[t.REQUEST], said.slots[t.CONFIRM] | counter
    memory.contradicted = said.slots[t.CONFIRM] & ~right
    memory.pending = memory.pending & ~right | memory.contradicted
    compared = counter
    if memory.row != NOTHING and memory.row != corpus.tasks[memory.task].row:
        compared = (said.slots[t.INFORM] | said.slots[t.OFFER]) & constraints(values)
    memory.contradicted |= compared & ~agreeing(values, said.facts, compared)


@kernel
def remember(corpus: Corpus, goal: Record, tracker: Record, memory: Record, said: Record) -> None:
    """Note the user's own turn, after the tracker has taken it."""
    if memory.task == NOTHING:
        return
    if has(said.flags, t.SELECT) and memory.row != NOTHING:
        start_task(corpus, goal, tracker, memory, memory.finished + 1)
        return
    if said.intent != memory.intent:  # only in logs
        return
    affirms = has(said.flags, t.AFFIRM) and memory.proposed != 0
    memory.opened |= affirms or has(said.flags, t.INFORM_INTENT) or has(said.flags, t.AFFIRM_INTENT)
    if affirms:
        memory.pending &= ~memory.proposed | memory.contradicted
    informed = said.slots[t.INFORM] & parameters(corpus, memory.intent)
    if memory.opened or tracker.intent == memory.intent:
        right = agreeing(wanted(corpus, memory).values, said.facts, informed)
        memory.pending = (memory.pending | informed) & ~right
    if tracker.just_called and tracker.intent == memory.intent:
        memory.opened, memory.executed = 1, corpus.intents[memory.intent].transactional
    if has(said.flags, t.REQUEST_ALTS):
        memory.row, memory.heard = NOTHING, 0


@kernel
def fill_values(corpus: Corpus, memory: Record, said: Record) -> None:
    """Give the slots that the user informs the values of its present task."""
    if said.slots[t.INFORM]:
        values = wanted(corpus, memory).values
        for slot in range(MAX_SLOTS):
            said.facts[slot] = values[slot]
