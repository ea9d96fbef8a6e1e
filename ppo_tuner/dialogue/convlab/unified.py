"""Translates between ConvLab-3's unified format and ConvLab-2's, which the vectors read."""

from collections.abc import Mapping
from typing import Any

from ppo_tuner.dialogue.convlab.basic.text_tracker import TextActs
from ppo_tuner.dialogue.convlab.simulator.codec import code_label, text_label
from ppo_tuner.dialogue.convlab.vectors import State
from ppo_tuner.dialogue.data.multiwoz import ontology as o

# The slots that ConvLab-3 does not name as the database does. A train's day is plain "day".
_RENAMED = {
    o.NO_SLOT: "",
    o.PRICE_RANGE: "price range",
    o.LEAVE_AT: "leave at",
    o.ARRIVE_BY: "arrive by",
    o.TRAIN_ID: "train id",
    o.CAR: "type",
    **{slot: f"book {o.SLOT_NAMES[slot]}" for slot in o.members(o.BOOKING_SLOTS)},
}
_SLOT_CODES = {
    **{name: slot for slot, name in _RENAMED.items()},
    **{name.lower(): slot for slot, name in enumerate(o.SLOT_NAMES)},
}
_INTENTS = {name.lower(): name for name in o.INTENT_NAMES}


def is_unified(state: State) -> bool:
    """Say whether the belief is flat. If it has no slots, ConvLab-3's key `booked` decides."""
    values = [value for slots in state["belief_state"].values() for value in slots.values()]
    return not any(isinstance(v, Mapping) for v in values) if values else "booked" in state


def are_unified(acts: TextActs) -> bool:
    """Say whether these acts are ConvLab-3's. Both formats write "general" in lower case."""
    return any(
        not slot or (domain.islower() and domain != "general") for _, domain, slot, _ in acts
    )


def slot_code(domain: str, name: str) -> int | None:
    """Return the slot that ConvLab-3 or the database calls `name`, if there is one."""
    return o.CAR if (domain, name) == ("taxi", "type") else _SLOT_CODES.get(name.lower())


def read_belief(belief: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Return a flat belief with ConvLab-2's slot names, in its parts `semi` and `book`."""
    nested: dict[str, Any] = {}
    for domain, slots in belief.items():
        parts = nested[domain] = {"semi": {}, "book": {}}
        for name, value in slots.items():
            if slot := slot_code(domain, name):
                parts["book" if name.startswith("book ") else "semi"][o.SLOT_NAMES[slot]] = value
    return nested


def _read_act(intent: str, domain: str, name: str, value: str) -> list[str]:
    slot = slot_code(domain, name)
    return [
        _INTENTS.get(intent, intent),
        domain if domain == "general" else domain.title(),
        name.title() if slot is None else text_label(o.GENERAL, o.INFORM, slot)[2],
        value or ("?" if intent == "request" else "none"),
    ]


def read_user_acts(acts: TextActs) -> list[list[str]]:
    return [_read_act(*act) for act in acts]


def read_system_acts(acts: TextActs) -> list[list[str]]:
    """Return ConvLab-2's acts, in which whatever concerns a booking has the domain Booking."""
    # A taxi has no booking in ConvLab-2, and elsewhere the reference stands for one.
    implied = {"taxi", *(domain for _, domain, slot, _ in acts if slot == "ref")}
    read = []
    for intent, domain, slot, value in acts:
        act = _read_act(intent, domain, slot, value)
        if intent == "book" and domain in implied:
            continue
        if intent == "book" or slot == "ref":
            act[:2] = "Book", "Booking"
        elif intent == "offerbook":
            act[:2] = "Inform", "Booking"
        elif intent == "nobook" or (intent == "request" and slot.startswith("book ")):
            act[1] = "Booking"
        read.append(act)
    return read


def _slot_name(domain: str, short_name: str) -> str:
    label = code_label("Inform", domain, short_name)
    if label is None:
        return short_name.lower()
    if (domain, label[2]) == ("train", o.DAY):
        return "day"
    return _RENAMED.get(label[2], o.SLOT_NAMES[label[2]])


def write_system_acts(acts: TextActs, topic: str | None) -> list[list[str]]:
    """Return ConvLab-3's acts. Those of the domain Booking go to `topic`, if it can be booked."""
    written: list[list[str]] = []
    for act in acts:
        intent, domain = act[0].lower(), act[1].lower()
        if domain == "booking":
            if topic is None or not o.BOOKABLE >> o.DOMAIN_NAMES.index(topic) & 1:
                continue
            intent, domain = "offerbook" if intent == "inform" else intent, topic
        slot, value = _slot_name(domain, act[2]), "" if act[3] in ("?", "none") else act[3]
        confirms = intent in ("book", "offerbooked")
        # ConvLab-3 counts a booking only with a `book` act, and its details are informs.
        books = confirms or slot == "ref" or (domain == "taxi" and slot in ("type", "phone"))
        if books and (booking := ["book", domain, "", ""]) not in written:
            written.append(booking)
        if slot or not confirms:
            written.append(["inform" if confirms else intent, domain, slot, value])
    return written
