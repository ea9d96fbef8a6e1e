"""A system that follows rules, over the same features and masks as a learned one."""

import numpy as np

from ppo_tuner.dialogue.environment import MOST_CLEAN_ACTS, Observation
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.data.corpus import MAX_SLOTS
from ppo_tuner.dialogue.worlds.sgd.system.features import SHARED_FEATURES, SLOT_FEATURES

_FLAGS, _MOST_OFFERED = len(t.SYSTEM_FLAGS), 4


def _first(slots: np.ndarray, most: int) -> np.ndarray:
    first: np.ndarray = slots & (slots.cumsum(1) <= most)
    return first


def rule_policy(obs: Observation) -> np.ndarray:
    """Ask for what is missing, offer or confirm, tell the outcome, and answer requests."""
    by_slot = obs.features[:, len(SHARED_FEATURES) :].reshape(len(obs.mask), MAX_SLOTS, -1)
    now = {name: obs.features[:, [nth]] for nth, name in enumerate(SHARED_FEATURES)}
    slot = {name: by_slot[..., nth] for nth, name in enumerate(SLOT_FEATURES)}
    flags = np.zeros((len(obs.mask), _FLAGS), bool)
    acts = np.zeros((len(obs.mask), MAX_SLOTS, t.KINDS), bool)

    transaction, untold = now["schema.transactional"], ~now["history.notified"]
    novel = slot["database.known"] & ~slot["belief.constrained"]
    telling = novel & (slot["schema.carried"] | slot["schema.name"])
    telling |= novel & slot["schema.price"]
    telling |= novel & ~telling.any(1, keepdims=True)
    telling |= slot["database.known"] & ~telling.any(1, keepdims=True)
    offer = _first(telling, _MOST_OFFERED) & ~transaction & ~now["history.offered"]
    acts[..., t.OFFER] = offer | (slot["database.differs"] & transaction & untold)
    acts[..., t.REQUEST] = _first(slot["belief.missing"], MOST_CLEAN_ACTS)
    acts[..., t.INFORM] = _first(slot["history.open"] & slot["database.known"], _MOST_OFFERED)
    unsettled = ~slot["history.confirmed"] | ~now["belief.unconfirmed"]
    acts[..., t.CONFIRM] = unsettled & ~now["belief.missing"] & ~now["database.called"]
    flags[:, [t.NOTIFY_SUCCESS]] = flags[:, [t.NOTIFY_FAILURE]] = untold
    flags[:, [t.OFFER_INTENT]] = now["user_acts.SELECT"]

    chosen: np.ndarray = np.concatenate([flags, acts.reshape(len(acts), -1)], 1) & obs.mask
    chosen[:, t.REQ_MORE] = ~chosen.any(1)
    return chosen
