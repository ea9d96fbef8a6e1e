"""What the system sees and can say. No name of a service, intent or slot enters either."""

import numpy as np

from ppo_tuner.dialogue.worlds.compiled import Record, has, kernel, lowest
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.corpus import EMPTY, EXISTS, MAX_SLOTS, NOTHING, TRAITS, Corpus
from ppo_tuner.dialogue.worlds.sgd.tracker import agreeing, parameters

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
FEATURE_NAMES = t.by_slot(SHARED_FEATURES, SLOT_FEATURES)
_USER_FLAGS, _FLAGS, _TRAITS = len(t.USER_FLAGS), len(t.SYSTEM_FLAGS), len(TRAITS)
_SHARED, _WIDTH = len(SHARED_FEATURES), len(SLOT_FEATURES)


@kernel
def known(corpus: Corpus, tracker: Record) -> int:
    """The slots that the present row has a value for."""
    slots = 0
    if tracker.row != NOTHING:
        for slot in range(MAX_SLOTS):
            slots |= (corpus.rows[tracker.row, slot] != EMPTY) << slot
        slots &= corpus.intents[tracker.intent].traits[EXISTS]
    return slots


@kernel
def _possible(corpus: Corpus, tracker: Record) -> tuple[int, tuple[int, int, int, int]]:
    """The flags, and the slots for each kind of act. No fact or notice can be false."""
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
def write_features(
    corpus: Corpus, tracker: Record, own: Record, heard: Record, features: np.ndarray
) -> None:
    """`own` and `heard` are the last turns of both sides. `features` must be all zeros."""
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
