"""The tracker's state as named bits. No name of a service, intent or slot enters them."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, has, kernel, lowest
from ppo_tuner.dialogue.layout import Layout, names_by_slot
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.data.corpus import (
    EXISTS,
    MAX_SLOTS,
    NOTHING,
    TRAITS,
    Corpus,
)
from ppo_tuner.dialogue.worlds.sgd.system.actions import known
from ppo_tuner.dialogue.worlds.sgd.system.tracker import agreeing

_STATE = (
    "user_acts.INFORM", "user_acts.REQUEST", "system_acts.CONFIRM", "schema.transactional",
    "schema.has_follow_up", "belief.missing", "belief.unconfirmed", "database.called",
    "database.just_called", "database.row", "database.several", "database.succeeded",
    "history.offered", "history.selected", "history.notified", "history.open",
)  # fmt: skip
_SLOT_STATE = (
    "user_acts.INFORM", "user_acts.REQUEST", "system_acts.REQUEST", "system_acts.CONFIRM",
    "belief.missing", "belief.constrained", "database.known", "database.differs",
    "history.open", "history.told", "history.confirmed",
)  # fmt: skip
SHARED_FEATURES = (
    *(f"user_acts.{name}" for name in t.USER_FLAGS),
    *(f"system_acts.{name}" for name in t.SYSTEM_FLAGS),
    *_STATE,
)
SLOT_FEATURES = (*(f"schema.{name}" for name in TRAITS), *_SLOT_STATE)
LAYOUT = Layout.from_names(names_by_slot(SHARED_FEATURES, SLOT_FEATURES, MAX_SLOTS), t.SYSTEM_ACTS)
_USER_FLAGS, _FLAGS, _TRAITS = len(t.USER_FLAGS), len(t.SYSTEM_FLAGS), len(TRAITS)
_SHARED, _WIDTH = len(SHARED_FEATURES), len(SLOT_FEATURES)


@kernel
def write_features(
    corpus: Corpus, tracker: Record, own: Record, heard: Record, features: np.ndarray
) -> None:
    """Set this state's bits in blank `features`. `own` and `heard` are the two last turns."""
    for flag in range(_USER_FLAGS):
        features[flag] = has(heard.flags, flag)
    for flag in range(_FLAGS):
        features[_USER_FLAGS + flag] = has(own.flags, flag)
    if tracker.intent == NOTHING:
        return
    intent, facts = corpus.intents[tracker.intent], known(corpus, tracker)
    state = (
        heard.slots[t.INFORM] != 0,
        heard.slots[t.REQUEST] != 0,
        own.slots[t.CONFIRM] != 0,
        intent.transactional != 0,
        intent.follow_up != NOTHING,
        tracker.missing != 0,
        intent.transactional != 0 and tracker.constrained & ~tracker.confirmed != 0,
        tracker.called != 0,
        tracker.just_called != 0,
        tracker.row != NOTHING,
        tracker.called != 0 and tracker.answer.count > 1,
        tracker.called != 0 and tracker.answer.succeeded != 0,
        tracker.offered != 0,
        tracker.selected != 0,
        tracker.notified != 0,
        tracker.open & facts != 0,
    )
    for nth, flag in enumerate(state):
        features[_USER_FLAGS + _FLAGS + nth] = flag

    compared = facts & tracker.constrained
    same = agreeing(corpus.rows[tracker.row], tracker.values, compared) if compared else 0
    same_topic = own.intent == tracker.intent
    slot_state = (
        heard.slots[t.INFORM],
        heard.slots[t.REQUEST],
        own.slots[t.REQUEST] * same_topic,
        own.slots[t.CONFIRM] * same_topic,
        tracker.missing,
        tracker.constrained,
        facts,
        compared & ~same,
        tracker.open,
        tracker.told,
        tracker.confirmed,
    )
    slots = intent.traits[EXISTS]
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        at = _SHARED + slot * _WIDTH
        for trait in range(_TRAITS):
            features[at + trait] = has(intent.traits[trait], slot)
        for nth, some in enumerate(slot_state):
            features[at + _TRAITS + nth] = has(some, slot)
