"""Acts of any world as text, and as plain sentences."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

# Known values by topic and slot; None for a slot that can only be asked about.
Vocabulary = dict[str, dict[str, list[str] | None]]


class Act(NamedTuple):
    kind: str  # a key of one of the tables below, or inform, request, offer or confirm
    topic: str = ""  # a domain or an intent
    slot: str = ""
    value: str = ""


_SYSTEM = {
    "count": "I found {value}.",
    "no_match": "Sorry, I have nothing that matches.",
    "failed": "Sorry, that did not go through.",
    "succeeded": "That is done.",
    "offer_booking": "Shall I book it?",
    "booked": "It is booked, with the reference {value}.",
    "offer_intent": "Would you like to {value}?",
    "anything_else": "Anything else?",
}
_USER = {
    "open": "I need help with the {topic}.",
    "intend": "I would like to {topic}.",
    "yes": "Yes.",
    "no": "No.",
    "select": "That one suits me.",
    "other": "Is there another?",
    "any": "Any will do.",
    "no_booking": "I need no booking.",
    "thanks": "Thank you.",
    "bye": "Goodbye.",
}
# A turn is a set of acts. This is the order in which a person would say them.
_ORDER = (
    "yes", "no", "select", "open", "intend", "succeeded", "failed", "no_match", "count", "offer",
    "inform", "other", "any", "no_booking", "booked", "confirm", "request", "offer_booking",
    "offer_intent", "anything_else", "thanks", "bye",
)  # fmt: skip
_SLOT_WORDS = {
    "pricerange": "price range", "leaveAt": "departure time", "arriveBy": "arrival time",
    "people": "number of people", "stay": "number of nights", "stars": "star rating",
}  # fmt: skip
_YES_OR_NO = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
_UNKNOWN = ("?", "none", "")


def spaced(name: str) -> str:
    """`FindBus` and `leaving_date` as words."""
    return _SLOT_WORDS.get(name) or re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def _fact(act: Act, by_user: bool) -> str:
    slot = spaced(act.slot)
    if act.value == "dontcare":
        return f"any {slot} will do"
    if answer := _YES_OR_NO.get(act.value.lower()):
        return f"for {slot} it is {answer}"
    if not by_user and act.value in _UNKNOWN:
        return f"I do not know the {slot}"
    return f"the {slot} {'should be' if by_user else 'is'} {act.value}"


def _say(kind: str, acts: list[Act], by_user: bool) -> str:
    facts = listed([_fact(act, by_user) for act in acts])
    slots = listed([spaced(act.slot) for act in acts])
    if kind == "inform":
        return f"{facts[0].upper()}{facts[1:]}."
    if kind == "request":
        verb = "is" if len(acts) == 1 else "are"
        return f"What {verb} the {slots}?" if by_user else f"What {slots} would you like?"
    if kind == "confirm":
        return f"Please confirm that {facts}."
    if kind == "offer":
        named = [act for act in acts if re.search("name|title", act.slot)][:1]
        rest = listed([_fact(act, by_user) for act in acts if act not in named])
        if not named:
            return f"I have one where {rest}."
        return f"How about {named[0].value}?" + (f" {rest[0].upper()}{rest[1:]}." if rest else "")
    act = acts[0]
    value = spaced(act.value) if kind == "offer_intent" else act.value
    return (_USER if by_user else _SYSTEM)[kind].format(topic=spaced(act.topic), value=value)


def sentences(acts: Sequence[Act], by_user: bool, topic: str = "") -> str:
    """Acts about anything but `topic` say what they are about."""

    def aside(act: Act) -> str:
        return act.topic if act.topic != topic and act.kind not in ("open", "intend") else ""

    ordered = sorted(acts, key=lambda act: (aside(act), _ORDER.index(act.kind)))
    said = [
        (f"({spaced(about).capitalize()}:) " if about else "") + _say(kind, list(same), by_user)
        for (about, kind), same in groupby(ordered, lambda act: (aside(act), act.kind))
    ]
    return " ".join(said) or "(Says nothing.)"
