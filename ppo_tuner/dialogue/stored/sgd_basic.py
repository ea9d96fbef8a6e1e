"""The layout that SGD's logs were cloned into, and that `Dialogue-v0` has on such data."""

import numpy as np

from ppo_tuner.dialogue.environment import Observation
from ppo_tuner.dialogue.layout import Layout, names_by_slot
from ppo_tuner.dialogue.simulation.rules import by_name
from ppo_tuner.dialogue.simulation.views import Scene, View

_SLOTS = 24
_USER_FLAGS = (
    "INFORM_INTENT", "AFFIRM_INTENT", "NEGATE_INTENT", "AFFIRM", "NEGATE", "SELECT",
    "REQUEST_ALTS", "THANK_YOU", "GOODBYE",
)  # fmt: skip
_FLAGS = "INFORM_COUNT", "OFFER_INTENT", "NOTIFY_SUCCESS", "NOTIFY_FAILURE", "REQ_MORE"
_KINDS = "INFORM", "REQUEST", "CONFIRM", "OFFER"
_TRAITS = (
    "exists", "required", "optional", "result", "categorical", "carried", "name", "price", "time",
    "contact",
)  # fmt: skip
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
_SHARED_FEATURES = (
    *(f"user_acts.{name}" for name in _USER_FLAGS),
    *(f"system_acts.{name}" for name in _FLAGS),
    *_STATE,
)
_SLOT_FEATURES = (*(f"schema.{name}" for name in _TRAITS), *_SLOT_STATE)
LAYOUT = Layout.from_names(
    names_by_slot(_SHARED_FEATURES, _SLOT_FEATURES, _SLOTS), names_by_slot(_FLAGS, _KINDS, _SLOTS)
)


def _meanings() -> dict[str, list[str]]:
    """Notices are given anyway."""
    meanings = {name: [name.lower()] for name in _FLAGS if "NOTIFY" not in name}
    for slot in range(_SLOTS):
        full = [f"inform#{slot}"], [f"request#{slot}"], ["read_back"], [f"inform#{slot}", "offer"]
        meanings |= {f"{kind}#{slot}": own for kind, own in zip(_KINDS, full, strict=True)}
    return meanings


class SgdBasic(View):
    """It holds one intent: the transaction, once that has its row."""

    def __init__(self) -> None:
        super().__init__(LAYOUT, [_meanings()])

    def observe(self, scene: Scene) -> Observation:
        now, slot = by_name(scene.obs)
        just_made = now["database.booked"] | now["database.not_booked"]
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
            **{f"user_acts.{name}": now[f"user_acts.{name.lower()}"] for name in _USER_FLAGS},
            "system_acts.INFORM_COUNT": now["system_acts.inform_count"],
            "system_acts.OFFER_INTENT": now["system_acts.offer_intent"],
            "system_acts.NOTIFY_SUCCESS": now["system_acts.booked"],
            "system_acts.NOTIFY_FAILURE": now["system_acts.not_booked"]
            | now["system_acts.no_match"],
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
            **{f"schema.{name}": slot[f"schema.{name}"] for name in _TRAITS},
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
        slots = np.stack([by_slot[name] for name in _SLOT_FEATURES], 2).reshape(len(no), -1)
        features = np.concatenate([*(shared[name] for name in _SHARED_FEATURES), slots], 1)

        mask = self.own_acts(scene.obs.mask, scene)
        mask[:, _FLAGS.index("INFORM_COUNT")] &= ~transacts[:, 0]
        fitting = ~(known & no), parameter, constrained, known & ~transacts
        mask[:, len(_FLAGS) :] &= np.stack(fitting, 2).reshape(len(no), -1)
        return Observation(features, mask)
