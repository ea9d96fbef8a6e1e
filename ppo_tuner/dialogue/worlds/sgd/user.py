"""The scripted user, and what a learned one sees and can say instead."""

import numpy as np

from ppo_tuner.dialogue.worlds.compiled import Record, has, kernel, lowest, uniform
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.backend import constraints
from ppo_tuner.dialogue.worlds.sgd.corpus import (
    EXISTS,
    MAX_SLOTS,
    NOTHING,
    OPTIONAL,
    REQUIRED,
    RESULT,
    Corpus,
)
from ppo_tuner.dialogue.worlds.sgd.memory import unheard, wanted
from ppo_tuner.dialogue.worlds.sgd.tracker import parameters

_STATE = (
    "schema.transactional", "goal.unopened", "goal.pending", "goal.unheard", "goal.row_suits",
    "goal.row_does_not_suit", "goal.intent_offered", "system_acts.asked", "system_acts.proposed",
    "system_acts.contradicted", "history.executed", "history.notified",
)  # fmt: skip
_SLOT_STATE = (
    "schema.exists", "schema.required", "schema.optional", "goal.constraint", "goal.pending",
    "goal.unheard", "system_acts.asked", "system_acts.proposed", "system_acts.contradicted",
)  # fmt: skip
_SHARED_FEATURES = ("goal.finished", *(f"system_acts.{name}" for name in t.SYSTEM_FLAGS), *_STATE)
FEATURE_NAMES = t.by_slot(_SHARED_FEATURES, _SLOT_STATE)
_SHARED, _WIDTH = len(_SHARED_FEATURES), len(_SLOT_STATE)
_FLAGS, _KINDS, _SYSTEM_FLAGS = len(t.USER_FLAGS), len(t.USER_KINDS), len(t.SYSTEM_FLAGS)

_VOLUNTEERED = 0.5  # the chance of each value with the intent, and of each early question
_VOLUNTEERED_LATER = 0.2  # of each value that was not asked for, in an answer


@kernel
def _some(random: Record, slots: int, chance: float) -> int:
    some = 0
    while slots:
        some |= (uniform(random) < chance) << lowest(slots)
        slots &= slots - 1
    return some


@kernel
def _judge_proposal(
    random: Record, corpus: Corpus, memory: Record, heard: Record
) -> tuple[int, int, int]:
    # The system cannot know that it should ask for an optional value.
    unsaid = memory.pending & corpus.intents[memory.intent].traits[OPTIONAL]
    if not heard.slots[t.CONFIRM]:  # a counter-offer must hold all that is new
        unsaid = memory.pending
    if memory.executed:
        return 1 << t.NEGATE, 0, unheard(corpus, memory)
    if memory.contradicted or unsaid & ~memory.proposed:
        return 1 << t.NEGATE, memory.contradicted | unsaid, 0
    return 1 << t.AFFIRM, 0, _some(random, unheard(corpus, memory), _VOLUNTEERED)


@kernel
def _judge_offer(random: Record, corpus: Corpus, memory: Record) -> tuple[int, int, int]:
    task, left = corpus.tasks[memory.task], unheard(corpus, memory)
    if memory.row != task.row:
        return 1 << t.REQUEST_ALTS, memory.pending | memory.contradicted, 0
    if left == 0:
        return 1 << t.SELECT, 0, 0
    return 0, 0, left & task.described or _some(random, left, _VOLUNTEERED) or left


@kernel
def _decide(random: Record, corpus: Corpus, memory: Record, heard: Record) -> tuple[int, int, int]:
    """Flags, and the slots to inform and to request. A question comes before all else."""
    declined = (heard.offered_intent != NOTHING and not memory.opened) << t.NEGATE_INTENT
    failed = has(heard.flags, t.NOTIFY_FAILURE) and heard.intent == memory.intent
    if memory.task == NOTHING:
        return declined | 1 << t.THANK_YOU | 1 << t.GOODBYE, 0, 0
    if memory.proposed and not memory.asked:
        return _judge_proposal(random, corpus, memory, heard)
    if not memory.opened:
        opening = declined | 1 << t.INFORM_INTENT
        if heard.offered_intent == memory.intent:
            opening = 1 << t.AFFIRM_INTENT
        return opening, memory.pending if failed else _some(random, memory.pending, _VOLUNTEERED), 0
    if memory.asked:
        return 0, memory.asked | _some(random, memory.pending, _VOLUNTEERED_LATER), 0
    if memory.row != NOTHING:
        return _judge_offer(random, corpus, memory)
    if memory.notified:
        return 0, 0, unheard(corpus, memory)
    # It repeats what it came for, and after a failure that it did not expect, its values too.
    values = memory.pending or parameters(corpus, memory.intent)
    return 1 << t.INFORM_INTENT, values if failed else 0, 0


@kernel
def _fill_in(corpus: Corpus, memory: Record, said: Record) -> None:
    if said.slots[t.INFORM]:
        values = wanted(corpus, memory).values
        for slot in range(MAX_SLOTS):
            said.facts[slot] = values[slot]


@kernel
def script(random: Record, corpus: Corpus, memory: Record, heard: Record, said: Record) -> None:
    t.clear(said, memory.intent)
    said.flags, said.slots[t.INFORM], said.slots[t.REQUEST] = _decide(random, corpus, memory, heard)
    _fill_in(corpus, memory, said)


@kernel
def write_turn(corpus: Corpus, memory: Record, chosen: np.ndarray, said: Record) -> None:
    """Give the chosen acts, which the mask must allow, their values from the goal."""
    t.clear(said, memory.intent)
    t.read_bits(chosen, _FLAGS, _KINDS, MAX_SLOTS, said)
    _fill_in(corpus, memory, said)


@kernel
def write_mask(corpus: Corpus, memory: Record, heard: Record, turns: int, mask: np.ndarray) -> None:
    """It can answer only what was put to it, and speak only of its present task."""
    mask[t.THANK_YOU], mask[t.GOODBYE] = True, turns > 0
    mask[t.NEGATE_INTENT] = heard.offered_intent != NOTHING
    mask[t.NEGATE] = memory.proposed != 0 or has(heard.flags, t.REQ_MORE)
    if memory.task == NOTHING:
        return
    mask[t.INFORM_INTENT], mask[t.AFFIRM] = True, memory.proposed != 0
    mask[t.AFFIRM_INTENT] = heard.offered_intent == memory.intent
    mask[t.SELECT] = mask[t.REQUEST_ALTS] = memory.row != NOTHING
    informs, results = (
        parameters(corpus, memory.intent),
        corpus.intents[memory.intent].traits[RESULT],
    )
    for slot in range(MAX_SLOTS):
        mask[_FLAGS + slot * _KINDS + t.INFORM] = has(informs, slot)
        mask[_FLAGS + slot * _KINDS + t.REQUEST] = has(results, slot)


@kernel
def write_features(corpus: Corpus, memory: Record, heard: Record, features: np.ndarray) -> None:
    """Set this state's bits in `features`, which must be all zeros."""
    features[0] = memory.task == NOTHING
    for flag in range(_SYSTEM_FLAGS):
        features[1 + flag] = has(heard.flags, flag)
    if memory.task == NOTHING:
        return
    intent, left = corpus.intents[memory.intent], unheard(corpus, memory)
    suits = memory.row == corpus.tasks[memory.task].row
    state = (
        intent.transactional != 0,
        memory.opened == 0,
        memory.pending != 0,
        left != 0,
        memory.row != NOTHING and suits,
        memory.row != NOTHING and not suits,
        heard.offered_intent == memory.intent,
        memory.asked != 0,
        memory.proposed != 0,
        memory.contradicted != 0,
        memory.executed != 0,
        memory.notified != 0,
    )
    for nth, flag in enumerate(state):
        features[1 + _SYSTEM_FLAGS + nth] = flag
    slots = intent.traits[EXISTS]
    slot_state = (
        slots,
        intent.traits[REQUIRED],
        intent.traits[OPTIONAL],
        constraints(wanted(corpus, memory).values),
        memory.pending,
        left,
        memory.asked,
        memory.proposed,
        memory.contradicted,
    )
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        for nth, some in enumerate(slot_state):
            features[_SHARED + slot * _WIDTH + nth] = has(some, slot)
