"""MultiWOZ's full layout in format 1, whose features name its domains and slots."""

import numpy as np

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.data.multiwoz import ontology as o
from ppo_tuner.dialogue.data.multiwoz.services import PLACE_OF, naming
from ppo_tuner.dialogue.environment import Observation
from ppo_tuner.dialogue.layout import Layout, names_by_slot
from ppo_tuner.dialogue.schema import DONT_CARE
from ppo_tuner.dialogue.simulation.rules import Bits, by_name
from ppo_tuner.dialogue.simulation.views import Scene, View

_MARKS = 0.4, 0.55, 0.7, 0.8, 0.9, 0.97
_SETTABLE = o.CONSTRAINTS | o.DETAILS
_OWN_SLOTS = [o.members(slots) for slots in (o.COLUMNS | _SETTABLE)[: o.DOMAINS]]
_SLOTS = max(map(len, _OWN_SLOTS))
# [domain, place in this layout]
_SLOT_AT = np.array([slots + [o.NO_SLOT] * (_SLOTS - len(slots)) for slots in _OWN_SLOTS])
_NAMED_BY = np.array(
    [o.NO_SLOT if d in (o.POLICE, o.TAXI) else naming(d)[0] for d in range(o.DOMAINS)]
)
_SHARED_ACTS = {
    "greet": ["greet"], "repeat": ["repeat"], "req_more": ["req_more"], "goodbye": ["req_more"],
    "offer_next": ["offer"], "inform_count": ["inform_count"], "no_offer": [],
    "offer_booking": ["offer_intent"], "book": ["read_back"], "cancel": ["read_back"],
}  # fmt: skip
_SLOT_ACTS = "inform", "request", "confirm"


def _meanings(domain: int) -> dict[str, list[str]]:
    """To confirm a detail, or to name a taxi's car, was the last step before it was booked."""
    meanings = dict(_SHARED_ACTS)
    for nth, slot in enumerate(_OWN_SLOTS[domain]):
        for kind in _SLOT_ACTS:
            is_last = kind == "confirm" and o.DETAILS[domain] >> slot & 1
            is_last = is_last or (domain == o.TAXI and kind != "request")
            meanings[f"{kind}#{nth}"] = [f"{kind}#{PLACE_OF[domain, slot]}"]
            if is_last:
                meanings[f"{kind}#{nth}"].append("read_back")
        if slot == _NAMED_BY[domain]:
            meanings[f"inform#{nth}"] = ["offer"]
    return meanings


def _any(slots: np.ndarray) -> np.ndarray:
    return np.asarray(slots.any(1, keepdims=True))


def _below(name: str, confidence: np.ndarray) -> Bits:
    return {f"{name}.below.{mark}": confidence < mark for mark in _MARKS}


def _features(scene: Scene) -> tuple[Bits, Bits]:
    """Return the shared features and those of the slots, each in its order."""
    (now, full), frames, domains = by_name(scene.obs), scene.frames, scene.services[:, None]
    slots = _SLOT_AT[scene.services]
    places, topic = PLACE_OF[domains, slots], now["belief.topic"]
    exists = (slots != o.NO_SLOT) & topic

    def own(by_place: np.ndarray) -> np.ndarray:
        return np.take_along_axis(by_place, places, 1)

    def bit(name: str) -> np.ndarray:
        return np.asarray(own(full[name]) & exists)

    constraint, detail, column = (
        sets[domains] >> slots & 1 == 1 for sets in (o.CONSTRAINTS, o.DETAILS, o.COLUMNS)
    )
    is_name, is_taxi = slots == _NAMED_BY[domains], domains == o.TAXI
    is_pending = now["belief.wants_booking"]
    is_booked = (frames["has_booking"][:, None] != 0) & topic
    # A cancellation is the one transaction that takes no detail.
    cancels = is_pending & ~_any(full["schema.detail"])
    is_settled = is_booked & ~is_pending & now["history.selected"]
    # Its tracker kept the details of a booking.
    kept = (is_settled | cancels & is_taxi) & (detail | is_taxi)
    values = np.where(kept, own(frames["booked"]), own(frames["belief"])) * exists
    filled, affirmed = values != 0, kept | (detail | is_taxi) & now["belief.affirmed"]
    confidence = np.where(filled & ~affirmed, own(frames["confidence"]), 1.0)
    owed = (frames["owed"][:, None] >> places & 1 == 1) & exists
    missing = bit("belief.missing") | is_pending & ~cancels & detail & ~filled
    given = (constraint & (values > DONT_CARE)).sum(1, keepdims=True)
    count = np.where(now["database.searched"], frames["count"][:, None], 99)
    wants_other = now["user_acts.request_alts"] & now["database.row"]
    is_named = (now["history.named"] | wants_other) & _any(is_name)
    opens = now["user_acts.inform_intent"] | now["user_acts.affirm_intent"]
    books = is_pending & ~cancels & ~is_taxi
    awaited = bit("history.open") | is_taxi & now["belief.ready"] & ~cancels & column
    has_told = (
        now["system_acts.offer"]
        | ~(
            now["system_acts.request"]
            | (frames["system_flags"][:, None] != 0)
            | _any(bit("system_acts.confirm"))
        )
        & is_named
    )
    shared = {
        **{
            f"user_acts.{name}": now[f"user_acts.{name}"]
            for name in ("nothing", "greet", "thank_you", "affirm", "negate", "request_alts")
        },
        "user_acts.book": books & ~is_booked & (opens | (frames["turns"][:, None] == 0)),
        "user_acts.decline": now["user_acts.negate_intent"] | cancels,
        "user_acts.inform": now["user_acts.inform"]
        | (opens | now["user_acts.select"]) & ~books & ~cancels,
        "user_acts.request": now["user_acts.request"],
        **{
            f"system_acts.{name}": now[f"system_acts.{name}"]
            for name in ("greet", "repeat", "req_more")
        },
        "system_acts.inform": has_told,
        "system_acts.no_offer": now["system_acts.no_match"],
        "system_acts.offer_booking": now["system_acts.offer_intent"],
        "system_acts.book": now["system_acts.booked"] | now["database.booked"],
        "system_acts.amend": topic & False,
        "system_acts.request": now["system_acts.request"],
        "system_acts.confirm": _any(bit("system_acts.confirm")),
        **{name: now[name] for name in (f"user_acts.confidence.below.{mark}" for mark in _MARKS)},
    }
    about_topic = {
        **{f"user_acts.topic.{o.DOMAIN_NAMES[each]}": domains == each for each in range(o.DOMAINS)},
        "belief.constraints.0": given == 0,
        "belief.constraints.1": given == 1,
        "belief.constraints.2+": given > 1,
        "belief.route_missing": _any(missing & constraint),
        "belief.wants_booking": books | is_settled & ~is_taxi,
        "belief.declined": now["belief.declined"] | cancels,
        "belief.details_complete": _any(detail) & ~_any(detail & ~filled),
        "belief.denied": _any(owed & filled),
        "database.matches.0": count == 0,
        "database.matches.1": count == 1,
        "database.matches.2+": count > 1,
        "database.matches.6+": count > 5,
        "database.unmatched": _any(owed & constraint),
        "history.named": is_named,
        "history.booked": is_booked & (~is_taxi | cancels),
        "history.settled": is_settled & ~is_taxi,
        "history.open": _any(awaited),
        "history.wants_other": wants_other,
        "history.asked": _any(bit("history.asked")),
        **{f"history.past_turn.{past}": frames["turns"][:, None] > past for past in range(0, 9, 2)},
        **_below(
            "belief.constraint_confidence",
            np.where(constraint, confidence, 1).min(1, keepdims=True),
        ),
        **_below("belief.detail_confidence", np.where(detail, confidence, 1).min(1, keepdims=True)),
    }
    by_slot = {
        "slot.exists": exists,
        "slot.constraint": constraint,
        "slot.detail": detail,
        "slot.names_row": is_name,
        "belief.missing": missing,
        "user_acts.informed": bit("user_acts.inform") & filled,
        "user_acts.requested": bit("user_acts.request") | awaited & is_taxi,
        "system_acts.told": is_name & now["system_acts.offer"],
        "system_acts.asked": bit("system_acts.request"),
        "system_acts.confirmed": bit("system_acts.confirm") & (detail | is_taxi | ~is_pending),
        "belief.filled": filled,
        "belief.dontcare": values == DONT_CARE,
        "belief.denied": owed & filled,
        "belief.refused": owed & ~filled & ~missing,
        "database.unmatched": owed & constraint,
        "history.asked": bit("history.asked"),
        "history.told": np.where(is_name, is_named, bit("history.told")),
        "history.open": awaited,
        "belief.affirmed": filled & affirmed,
        **_below("belief.confidence", confidence),
        **{
            f"slot.is.{o.SLOT_NAMES[each]}": slots == each
            for each in o.members(np.bitwise_or.reduce(_SETTABLE))
        },
    }
    shared |= {name: holds & topic for name, holds in about_topic.items()}
    return shared, {name: holds & exists for name, holds in by_slot.items()}


class MultiWozFull(View):
    """Its policies name only the details that they doubt before they book."""

    reads_back_in_part = offers_by_name = True

    def __init__(self) -> None:
        shared, by_slot = _features(Scene.blank())
        features = names_by_slot([*shared], [*by_slot], _SLOTS)
        layout = Layout.from_names(features, names_by_slot([*_SHARED_ACTS], _SLOT_ACTS, _SLOTS))
        super().__init__(layout, [_meanings(domain) for domain in range(o.DOMAINS)])

    def observe(self, scene: Scene) -> Observation:
        shared, by_slot = _features(scene)
        slots = np.stack([*by_slot.values()], 2).reshape(len(scene.frames), -1)
        mask, acts = self.own_acts(scene.obs.mask, scene), list(_SHARED_ACTS)
        can_read_back, cancels = scene.obs.mask[:, [t.READ_BACK]], shared["belief.declined"]
        mask[:, [acts.index("no_offer")]] = shared["database.matches.0"]
        mask[:, [acts.index("book")]] &= ~cancels
        mask[:, [acts.index("cancel")]] &= cancels
        is_car = by_slot["history.open"] & shared["user_acts.topic.taxi"]
        mask[:, len(acts) :: len(_SLOT_ACTS)] |= is_car & can_read_back
        return Observation(np.concatenate([*shared.values(), slots], 1), mask)
