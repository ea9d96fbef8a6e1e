"""The services. A call that the goal's own dialogue made returns what it returned then.

Results are personal (a balance, an alarm) and ranked, and the tables hold only what
some dialogue saw. Any other search scans the table, and any other transaction succeeds.
"""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, has, kernel, lowest
from ppo_tuner.dialogue.worlds.sgd.data.corpus import (
    DONT_CARE,
    EMPTY,
    MAX_RESULTS,
    MAX_SLOTS,
    NOTHING,
    Corpus,
)

ANSWER = np.dtype(
    [
        ("used_calls", np.int64),  # those of the goal's that are done with, as bits
        ("call", np.int64),  # the logged one that answered, or NOTHING
        ("succeeded", np.int64),
        ("count", np.int64),
        ("results", np.int32, (MAX_RESULTS,)),
    ]
)


@kernel
def same_values(values: np.ndarray, others: np.ndarray) -> bool:
    differences = 0
    for slot in range(MAX_SLOTS):
        differences |= values[slot] ^ others[slot]
    return differences == 0


@kernel
def constraints(values: np.ndarray) -> int:
    slots = 0
    for slot in range(MAX_SLOTS):
        slots |= (values[slot] > DONT_CARE) << slot
    return slots


@kernel
def meets(corpus: Corpus, row: int, values: np.ndarray, slots: int) -> bool:
    """A row that lacks a slot meets any value of it."""
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        cell = corpus.rows[row, slot]
        if cell != values[slot] and cell != EMPTY:
            return False
    return True


@kernel
def _logged_call(corpus: Corpus, goal: Record, intent: int, values: np.ndarray, used: int) -> int:
    """Find the first equal call that ends a task and is unused. A search may fall back on any."""
    found = NOTHING
    for nth in range(goal.call_count):
        call = corpus.calls[goal.first_call + nth]
        if call.intent == intent and same_values(call.values, values):
            if call.task != NOTHING and not has(used, nth):
                return int(goal.first_call + nth)
            if not corpus.intents[intent].transactional:
                found = goal.first_call + nth
    return found


@kernel
def use_up(goal: Record, answer: Record) -> None:
    """The same call, made again, gets the log's next answer: a balance changes with a transfer."""
    if answer.call != NOTHING:
        answer.used_calls |= 1 << (answer.call - goal.first_call)


@kernel
def call_service(
    corpus: Corpus, goal: Record, intent: int, values: np.ndarray, answer: Record
) -> None:
    service = corpus.intents[intent]
    answer.call = _logged_call(corpus, goal, intent, values, answer.used_calls)
    answer.succeeded, answer.count = service.transactional, 0
    if answer.call != NOTHING:
        call = corpus.calls[answer.call]
        answer.count = call.count
        for nth in range(call.count):
            answer.results[nth] = call.results[nth]
        if service.transactional:
            answer.succeeded = call.succeeds
            use_up(goal, answer)
    elif not service.transactional:
        slots = constraints(values)
        for row in range(service.first_row, service.end_row):
            if meets(corpus, row, values, slots):
                answer.results[answer.count] = row
                answer.count += 1
                if answer.count == MAX_RESULTS:
                    break
