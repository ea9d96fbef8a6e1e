"""The acts that a system can choose, when each is possible, and the values they carry."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, has, kernel, lowest
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.data.corpus import (
    EMPTY,
    EXISTS,
    MAX_SLOTS,
    NOTHING,
    Corpus,
)
from ppo_tuner.dialogue.worlds.sgd.system.tracker import parameters

_FLAGS = len(t.SYSTEM_FLAGS)


@kernel
def known(corpus: Corpus, tracker: Record) -> int:
    """Return the slots that the present row has a value for."""
    slots = 0
    if tracker.row != NOTHING:
        for slot in range(MAX_SLOTS):
            slots |= (corpus.rows[tracker.row, slot] != EMPTY) << slot
        slots &= corpus.intents[tracker.intent].traits[EXISTS]
    return slots


@kernel
def _possible(corpus: Corpus, tracker: Record) -> tuple[int, tuple[int, int, int, int]]:
    """Return the possible flags, and slots for each kind of act. No fact or notice can be false."""
    if tracker.intent == NOTHING:
        return 1 << t.REQ_MORE, (0, 0, 0, 0)
    intent, answer, facts = corpus.intents[tracker.intent], tracker.answer, known(corpus, tracker)
    transactional, called = intent.transactional != 0, tracker.called != 0
    succeeded = called and answer.succeeded != 0
    failed = called and not succeeded and (transactional or tracker.row == NOTHING)
    flags = (
        1 << t.REQ_MORE
        | (called and not transactional and answer.count > 0) << t.INFORM_COUNT
        | (intent.follow_up != NOTHING) << t.OFFER_INTENT
        | succeeded << t.NOTIFY_SUCCESS
        | failed << t.NOTIFY_FAILURE
    )
    confirms = tracker.constrained if transactional else 0
    return flags, (facts, parameters(corpus, tracker.intent), confirms, 0 if succeeded else facts)


@kernel
def write_mask(corpus: Corpus, tracker: Record, mask: np.ndarray) -> None:
    """Set the possible acts in `mask`, which must be all zeros."""
    flags, kinds = _possible(corpus, tracker)
    for flag in range(_FLAGS):
        mask[flag] = has(flags, flag)
    for kind, slots in enumerate(kinds):
        while slots:
            mask[_FLAGS + lowest(slots) * t.KINDS + kind] = True
            slots &= slots - 1


@kernel
def write_turn(corpus: Corpus, tracker: Record, chosen: np.ndarray, said: Record) -> None:
    """Give the chosen acts their values. Impossible ones are left unsaid."""
    t.clear(said, tracker.intent)
    t.read_bits(chosen, _FLAGS, t.KINDS, MAX_SLOTS, said)
    flags, kinds = _possible(corpus, tracker)
    said.flags &= flags
    for kind, slots in enumerate(kinds):
        said.slots[kind] &= slots
    said.count = tracker.answer.count
    if has(said.flags, t.OFFER_INTENT):
        said.offered_intent = corpus.intents[tracker.intent].follow_up
    for slot in range(MAX_SLOTS):
        said.proposals[slot] = tracker.values[slot]
        said.facts[slot] = corpus.rows[tracker.row, slot] if tracker.row != NOTHING else EMPTY
