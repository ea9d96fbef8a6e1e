"""Lets a policy of the basic layout meet realistic users, and real ones."""

import numpy as np

from ppo_tuner.dialogue.convlab.basic.actions import ACT_NAMES, SYSTEM_ACTS
from ppo_tuner.dialogue.convlab.basic.features import LAYOUT
from ppo_tuner.dialogue.data.multiwoz import ontology as o
from ppo_tuner.dialogue.data.multiwoz.services import PLACE_OF, naming
from ppo_tuner.dialogue.environment import Observation
from ppo_tuner.dialogue.schema import NOTHING
from ppo_tuner.dialogue.simulation.rules import by_name
from ppo_tuner.dialogue.simulation.views import Scene, View

_FEATURES = {name: column for column, name in enumerate(LAYOUT.feature_names)}
_OF_NO_SLOT = {
    (o.BOOK, o.REF): "read_back",
    (o.INFORM, o.NO_SLOT): "offer_intent",
    (o.INFORM, o.CHOICE): "inform_count",
    (o.REQUEST_MORE, o.NO_SLOT): "req_more",
}


def _meanings(domain: int) -> dict[str, list[str]]:
    """Acts about other domains mean nothing. To name a taxi's car is to send it."""
    meanings = {}
    for name, (about, intent, slot) in zip(ACT_NAMES, SYSTEM_ACTS.tolist(), strict=True):
        if about not in (domain, o.BOOKING, o.GENERAL):
            continue
        if (intent, slot) in _OF_NO_SLOT:
            meanings[name] = [_OF_NO_SLOT[intent, slot]]
        elif intent == o.INFORM and slot in naming(domain)[:1]:
            meanings[name] = ["offer"]
        elif PLACE_OF[domain, slot] != NOTHING:
            meanings[name] = [f"{o.INTENT_NAMES[intent].lower()}#{PLACE_OF[domain, slot]}"]
            if domain == o.TAXI and intent == o.INFORM:
                meanings[name].append("read_back")
    return meanings


class BasicView(View):
    """It sees only the domain under discussion, and no yes, no or confidence."""

    offers_by_name = True

    def __init__(self) -> None:
        super().__init__(LAYOUT, [_meanings(domain) for domain in range(o.DOMAINS)])

    def can_follow(self, scene: Scene) -> bool:
        now, _ = by_name(scene.obs)
        is_plain = (
            now["user_acts.inform"] | now["user_acts.request"] | now["user_acts.inform_intent"]
        )
        return bool((is_plain & ~now["belief.wants_booking"] & ~now["user_acts.greet"]).all())

    def observe(self, scene: Scene) -> Observation:
        (now, slot), frames = by_name(scene.obs), scene.frames
        # Its policies book when they are given details, so any turn that waits for that shows them.
        awaited = now["belief.ready"] & slot["schema.detail"]
        unmatched = frames["owed"][:, None] >> np.arange(awaited.shape[1]) & 1 == 1
        by_place = {
            "user_acts.informed": slot["user_acts.inform"] | awaited,
            "user_acts.requested": slot["user_acts.request"],
            "system_acts.asked": slot["system_acts.request"],
            "belief.filled": frames["belief"] != 0,
            "database.unmatched": unmatched,
            "history.open": slot["history.open"],
        }
        count = np.where(now["database.searched"], frames["count"][:, None], 2)
        whole = {
            "user_acts.domain.{}": now["belief.topic"],
            "user_acts.informed.{}.none": now["user_acts.inform_intent"]
            & ~now["belief.wants_booking"],
            "user_acts.informed.{}.NotBook": now["user_acts.negate_intent"],
            "user_acts.requested.taxi.phone": now["belief.ready"]
            & (scene.services[:, None] == o.TAXI),
            "system_acts.told.{}.name": now["system_acts.offer"],
            "system_acts.told.{}.ref": now["system_acts.booked"],
            "system_acts.told.{}.none": now["system_acts.no_match"],
            "system_acts.told.{}.choice": now["system_acts.inform_count"],
            "history.told.{}.name": now["history.named"],
            "history.told.{}.ref": now["history.booked"],
            **{
                f"database.matches.{{}}.{band}": (count.clip(max=2) == nth)
                & frames["belief"].any(1, keepdims=True)
                for nth, band in enumerate(("0", "1", "2+"))
            },
            **{
                f"history.past_turn.{past}": frames["turns"][:, None] >= past
                for past in (4, 8, 12, 16)
            },
        }
        features = np.zeros((len(frames), len(_FEATURES)), bool)
        for domain in np.unique(scene.services[now["belief.topic"][:, 0]]):
            name = o.DOMAIN_NAMES[domain]
            rows = (scene.services == domain) & now["belief.topic"][:, 0]
            seen = [(feature.format(name), bits[:, 0]) for feature, bits in whole.items()]
            seen += [
                (f"{group}.{name}.{o.SLOT_NAMES[each]}", bits[:, PLACE_OF[domain, each]])
                for group, bits in by_place.items()
                for each in np.flatnonzero(PLACE_OF[domain] != NOTHING)
            ]
            for feature, holds in seen:
                if feature in _FEATURES:
                    features[:, _FEATURES[feature]] |= holds & rows
        mask = self.own_acts(scene.obs.mask, scene)
        mask[:, [ACT_NAMES.index("taxi.Inform.phone")]] |= whole["user_acts.requested.taxi.phone"]
        return Observation(features, mask)
