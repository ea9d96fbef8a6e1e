"""Templates that put acts and goals into plain sentences."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby

from ppo_tuner.dialogue.acts import DONT_CARE, Act, Task

# By an act's kind and whether it has a value, in the order in which a person would say them.
# Acts about slots have no template, as all those of one kind share a sentence.
_TEMPLATES = {
    ("greet", False): "Hello.",
    ("affirm", False): "Yes.",
    ("affirm_intent", True): "Yes.",
    ("negate", False): "No.",
    ("negate_intent", True): "No.",
    ("select", False): "That one suits me.",
    ("inform_intent", False): "I need help with the {service}.",
    ("inform_intent", True): "I would like to {intent}.",
    ("notify_success", False): "That is done.",
    ("notify_failure", True): "Sorry, that did not go through.",
    ("notify_failure", False): "Sorry, I have nothing that matches.",
    ("refusal", True): None,
    ("inform_count", True): "I found {value}.",
    ("offer", True): None,
    ("inform", True): None,
    ("request_alts", False): "Is there another?",
    ("select", True): "Any will do.",
    ("negate_intent", False): "I need no booking.",
    ("notify_success", True): "It is booked, with the reference {value}.",
    ("amended", True): "I have changed the booking {value}.",
    ("cancelled", True): "I have cancelled the booking {value}.",
    ("confirm", True): None,
    ("request", False): None,
    ("offer_intent", False): "Shall I book it?",
    ("offer_intent", True): "Would you like to {intent}?",
    ("repeat", False): "Sorry, could you say that again?",
    ("req_more", False): "Anything else?",
    ("thank_you", False): "Thank you.",
    ("goodbye", False): "Goodbye.",
}
_ORDER = list(_TEMPLATES)
_SLOT_WORDS = {
    "pricerange": "price range", "leaveAt": "departure time", "arriveBy": "arrival time",
    "people": "number of people", "stay": "number of nights", "stars": "star rating",
}  # fmt: skip
_YES_OR_NO = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
_UNKNOWN = ("?", "none", "")


def _spaced(name: str | None) -> str:
    """Spell a name such as `FindBus` or `leaving_date` as separate words."""
    name = name or ""
    return _SLOT_WORDS.get(name) or re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def _template_key(act: Act) -> tuple[str, bool]:
    if act.kind == "notify_failure" and act.slot and act.value is not None:
        return "refusal", True
    if act.kind == "notify_success" and act.slot in ("amended", "cancelled"):
        return act.slot, True
    return act.kind, act.value is not None


def _fact(act: Act, by_user: bool) -> str:
    slot, value = _spaced(act.slot), act.value or ""
    if value == DONT_CARE:
        return f"any {slot} will do"
    if answer := _YES_OR_NO.get(value.lower()):
        return f"for {slot} it is {answer}"
    if not by_user and value in _UNKNOWN:
        return f"I do not know the {slot}"
    return f"the {slot} {'should be' if by_user else 'is'} {value}"


def _say(acts: list[Act], by_user: bool) -> str:
    """Put acts of one kind into words."""
    kind, service, value = acts[0].kind, acts[0].service, acts[0].value
    if template := _TEMPLATES[_template_key(acts[0])]:
        return template.format(service=_spaced(service), intent=_spaced(value), value=value)
    if kind == "request":
        slots, verb = _listed([_spaced(act.slot) for act in acts]), "are" if acts[1:] else "is"
        return f"What {verb} the {slots}?" if by_user else f"What {slots} would you like?"
    names = [act for act in acts if kind == "offer" and re.search("name|title", act.slot or "")]
    facts = _listed([_fact(act, by_user) for act in acts if act not in names[:1]])
    statement = facts and f"{facts[0].upper()}{facts[1:]}."
    if names:
        return f"How about {names[0].value}? {statement}".rstrip()
    if kind == "notify_failure":
        return f"I cannot offer one where {facts}."
    if kind == "offer":
        return f"I have one where {facts}."
    return f"Please confirm that {facts}." if kind == "confirm" else statement


def sentences(acts: Sequence[Act], by_user: bool, service: str | None = None) -> str:
    """Put a turn into words. If `service` is given, acts about another are labelled with theirs."""

    def group(act: Act) -> tuple[str, int]:
        is_off_topic = service and act.service != service and act.kind != "inform_intent"
        return (act.service or "") if is_off_topic else "", _ORDER.index(_template_key(act))

    said = [
        (f"({_spaced(label).capitalize()}:) " if label else "") + _say(list(same), by_user)
        for (label, _), same in groupby(sorted(acts, key=group), group)
    ]
    return " ".join(said) or "(Says nothing.)"


def describe_task(task: Task) -> str:
    """Put one part of a goal into a line."""

    def values(by_slot: Mapping[str, str]) -> str:
        return _listed([f"{_spaced(slot)} {value}" for slot, value in by_slot.items()])

    given, asked = values(task.constraints), _listed([_spaced(slot) for slot in task.requests])
    if task.topic.intent:
        intent = _spaced(task.topic.intent).capitalize()
        return f"{intent}{f': {given}' * bool(given)}{f'; ask for {asked}' * bool(asked)}."
    parts = {
        "first try": values(task.failing),
        "find": given,
        "ask for": asked,
        "book for": values(task.details),
    }
    steps = "; ".join(f"{verb} {what}" for verb, what in parts.items() if what)
    return f"{task.topic.service.capitalize()}: {steps}."
