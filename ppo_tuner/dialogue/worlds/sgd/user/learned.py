"""What a learned user sees and can say."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, has, kernel, lowest
from ppo_tuner.dialogue.layout import Layout, names_by_slot
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.data.corpus import (
    EXISTS,
    MAX_SLOTS,
    NOTHING,
    OPTIONAL,
    REQUIRED,
    RESULT,
    Corpus,
)
from ppo_tuner.dialogue.worlds.sgd.system.backend import constraints
from ppo_tuner.dialogue.worlds.sgd.system.tracker import parameters
from ppo_tuner.dialogue.worlds.sgd.user.memory import fill_values, unheard, wanted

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
LAYOUT = Layout.from_names(names_by_slot(_SHARED_FEATURES, _SLOT_STATE, MAX_SLOTS), t.USER_ACTS)
_SHARED, _WIDTH = len(_SHARED_FEATURES), len(_SLOT_STATE)
_FLAGS, _KINDS, _SYSTEM_FLAGS = len(t.USER_FLAGS), len(t.USER_KINDS), len(t.SYSTEM_FLAGS)


@kernel
def write_turn(corpus: Corpus, memory: Record, chosen: np.ndarray, said: Record) -> None:
    """Give the chosen acts, which the mask must allow, their values from the goal."""
    t.clear(said, memory.intent)
    t.read_bits(chosen, _FLAGS, _KINDS, MAX_SLOTS, said)
    fill_values(corpus, memory, said)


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
