"""Lets a policy of the basic layout act where the tracker is that of the full one."""

import numpy as np

from ppo_tuner.dialogue.environment import Observation
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.data.corpus import MAX_SLOTS, TRAITS
from ppo_tuner.dialogue.worlds.sgd.realistic import vocabulary as v
from ppo_tuner.dialogue.worlds.sgd.realistic.actions import SHARED_ACTS
from ppo_tuner.dialogue.worlds.sgd.realistic.rules import by_name
from ppo_tuner.dialogue.worlds.sgd.system import features as basic

LAYOUT = basic.LAYOUT
_FLAGS = len(t.SYSTEM_FLAGS)


def observation(full: Observation) -> Observation:
    """Return what the basic tracker would show of the same dialogues."""
    now, slot = by_name(full)
    just_made = now["database.booked"] | now["database.not_booked"]
    # The basic tracker holds one intent: the transaction, once that has its row.
    has_row = now["history.named"] | ~now["belief.searching"]
    is_wanted = now["belief.wants_booking"] & has_row
    is_made = now["history.booked"] & now["history.selected"] & ~now["belief.wants_booking"]
    transacts, no = is_wanted | is_made, np.zeros_like(just_made)
    is_settled = is_made | now["database.failed"]
    is_pending = transacts & ~is_settled
    moves_on = now["user_acts.request_alts"] & ~now["user_acts.inform"]  # in the same results
    parameter = np.where(transacts, slot["schema.detail"], slot["schema.constraint"])
    missing = slot["belief.missing"] & parameter
    constrained = slot["belief.constrained"] & parameter
    known = slot["database.known"] & ~is_pending
    shared = {
        **{f"user_acts.{name}": now[f"user_acts.{name.lower()}"] for name in t.USER_FLAGS},
        "system_acts.INFORM_COUNT": now["system_acts.inform_count"],
        "system_acts.OFFER_INTENT": now["system_acts.offer_intent"],
        "system_acts.NOTIFY_SUCCESS": now["system_acts.booked"],
        "system_acts.NOTIFY_FAILURE": now["system_acts.not_booked"] | now["system_acts.no_match"],
        "system_acts.REQ_MORE": now["system_acts.req_more"],
        "user_acts.INFORM": now["user_acts.inform"],
        "user_acts.REQUEST": now["user_acts.request"],
        "system_acts.CONFIRM": now["system_acts.read_back"],
        "schema.transactional": transacts,
        "schema.has_follow_up": now["schema.has_follow_up"] & ~transacts,
        "belief.missing": missing.any(1, keepdims=True),
        "belief.unconfirmed": is_pending,
        "database.called": np.where(transacts, is_settled, now["database.searched"]),
        "database.just_called": just_made | (now["database.searched"] & ~has_row & ~moves_on),
        "database.row": now["database.row"] & ~is_pending,
        "database.several": now["database.matches.2+"] & ~transacts,
        "database.succeeded": is_made,
        "history.offered": now["history.named"] & ~transacts,
        "history.selected": now["history.selected"] & ~transacts,
        "history.notified": is_settled & ~just_made,
        "history.open": now["history.open"] & ~is_pending,
    }
    by_slot = {
        **{f"schema.{name}": slot[f"schema.{name}"] for name in TRAITS},
        "schema.required": slot["schema.required"] | missing,
        "user_acts.INFORM": slot["user_acts.inform"],
        "user_acts.REQUEST": slot["user_acts.request"],
        "system_acts.REQUEST": slot["system_acts.request"],
        "system_acts.CONFIRM": slot["system_acts.confirm"],
        "belief.missing": missing,
        "belief.constrained": constrained,
        "database.known": known,
        "database.differs": known & no,
        "history.open": slot["history.open"],
        "history.told": slot["history.told"] & ~is_pending,
        "history.confirmed": known & no,
    }
    slots = np.stack([by_slot[name] for name in basic.SLOT_FEATURES], 2).reshape(len(no), -1)
    features = np.concatenate([*(shared[name] for name in basic.SHARED_FEATURES), slots], 1)

    flags, kinds = np.zeros((len(no), _FLAGS), bool), np.zeros((len(no), MAX_SLOTS, t.KINDS), bool)
    flags[:, t.OFFER_INTENT] = full.mask[:, v.OFFER_INTENT]
    flags[:, t.INFORM_COUNT] = full.mask[:, v.INFORM_COUNT] & ~transacts[:, 0]
    flags[:, t.REQ_MORE] = full.mask[:, v.REQ_MORE]
    facts, asks, _ = np.moveaxis(
        full.mask[:, len(SHARED_ACTS) :].reshape(len(no), MAX_SLOTS, -1), 2, 0
    )
    kinds[..., t.INFORM], kinds[..., t.REQUEST] = facts, asks & parameter
    kinds[..., t.CONFIRM] = constrained & full.mask[:, [v.READ_BACK]]
    kinds[..., t.OFFER] = known & full.mask[:, [v.OFFER]] & ~transacts
    return Observation(features, np.concatenate([flags, kinds.reshape(len(no), -1)], 1))


def full_acts(chosen: np.ndarray) -> np.ndarray:
    """Return the full layout's acts for those of the basic one. Notices are given anyway."""
    kinds = chosen[:, _FLAGS:].reshape(len(chosen), MAX_SLOTS, t.KINDS)
    flags = np.zeros((len(chosen), len(SHARED_ACTS)), bool)
    flags[:, v.REQ_MORE], flags[:, v.OFFER_INTENT] = (
        chosen[:, t.REQ_MORE],
        chosen[:, t.OFFER_INTENT],
    )
    flags[:, v.INFORM_COUNT] = chosen[:, t.INFORM_COUNT]
    flags[:, v.OFFER], flags[:, v.READ_BACK] = kinds[..., [t.OFFER, t.CONFIRM]].max(1).T
    facts = kinds[..., t.INFORM] | kinds[..., t.OFFER]
    slots = np.stack([facts, kinds[..., t.REQUEST], np.zeros_like(facts)], 2)
    return np.concatenate([flags, slots.reshape(len(chosen), -1)], 1)
