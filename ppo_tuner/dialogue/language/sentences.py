"""Templates that put acts and goals into plain sentences."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from types import MappingProxyType
from typing import Any, NamedTuple

from ppo_tuner.dialogue.acts import (
    AMEND,
    BOOK,
    CANCEL,
    CHANGES,
    DONT_CARE,
    NO_ALTERNATIVE,
    NO_BOOKING,
    REFERENCE,
    SEARCH,
    UNAVAILABLE,
    UNSETTLED,
    Act,
    Task,
)

# By an act's kind and whether it has a value, in the order in which a person would say them.
# Acts about slots have no template, as all those of one kind share a sentence.
_TEMPLATES = {
    ("greet", False): "Hello.",
    ("affirm", False): "Yes.",
    ("affirm_intent", False): "Yes.",
    ("affirm_intent", True): "Yes.",
    ("negate", False): "No.",
    ("negate_intent", True): "No.",
    ("select", False): "That one suits me.",
    ("inform_intent", False): "I need help with the {service}.",
    ("inform_intent", True): "I would like to {intent}.",
    ("notify_success", False): "That is done.",
    ("booked", True): "It is booked, with the reference {value}.",
    ("notify_failure", True): "Sorry, that did not go through.",
    ("notify_failure", False): "Sorry, I have nothing that matches.",
    (NO_ALTERNATIVE, True): "Sorry, I have no other.",
    (UNAVAILABLE, True): "Sorry, I cannot look that up just now. Please try again.",
    (UNSETTLED, True): (
        "Sorry, something went wrong, and I cannot tell whether that went through. "
        "I will not send it again, so please check with us."
    ),
    (NO_BOOKING, True): "Sorry, I know of no such booking from this conversation.",
    ("standing", True): "I cannot change or cancel the booking {value} here, so it stands.",
    ("refusal", True): None,
    ("inform_count", True): "I found {value}.",
    ("offer", True): None,
    ("inform", True): None,
    ("request_alts", False): "Is there another?",
    ("select", True): "Any will do.",
    ("negate_intent", False): "I need no booking.",
    ("notify_success", True): "It is booked, with the reference {value}.",
    ("amended", True): "I have changed the booking {value}.",
    ("amended", False): "I have changed the booking.",
    ("cancelled", True): "I have cancelled the booking {value}.",
    ("cancelled", False): "I have cancelled the booking.",
    ("confirm", True): None,
    ("request", False): None,
    ("offer_intent", False): "Shall I book it?",
    ("offer_intent", True): "Would you like to {intent}?",
    (AMEND, True): "Shall I change the booking to that?",
    (CANCEL, True): "Shall I cancel that booking?",
    ("repeat", False): "Sorry, could you say that again?",
    ("req_more", False): "Anything else?",
    ("thank_you", False): "Thank you.",
    ("goodbye", False): "Goodbye.",
}
_ORDER = list(_TEMPLATES)
_OWN_FAILURES = NO_ALTERNATIVE, UNAVAILABLE, UNSETTLED, NO_BOOKING
_SLOT_WORDS = {
    "pricerange": "price range", "leaveAt": "departure time", "arriveBy": "arrival time",
    "people": "number of people", "stay": "number of nights", "stars": "star rating",
}  # fmt: skip
_YES_OR_NO = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
_UNKNOWN = ("?", "none", "")
_NONE: Mapping[str, Any] = MappingProxyType({})


class Context(NamedTuple):
    """What the words of a system's turn say beyond its acts."""

    service: str | None = None  # that the user last spoke of
    name_slot: str | None = None  # by which its rows are offered
    choices: Mapping[str, Sequence[str]] = _NONE  # of the slots that have only a few
    limits: Mapping[str, str] = _NONE  # "at most" or "at least", by slot
    changes: Sequence[str] = ()  # that its bookings allow
    searched: Mapping[str, str] = _NONE  # the values that matched nothing
    optional: Sequence[str] = ()  # slots that the user need not fill
    read_back: str | None = None  # the transaction that the confirmations are for
    asks_again: bool = False  # since the user's yes was doubtful
    is_correction: bool = False  # the user denied a read-back, and did not say what is wrong
    standing: str | None = None  # the reference of an earlier booking, which a further one leaves
    is_unbooked: bool = False  # the user leaves, or backs out of, a half-made booking
    unchanged: str | None = None  # the reference of a booking whose change came to nothing


_NO_CONTEXT = Context()


def _spaced(name: str | None) -> str:
    """Spell a name such as `FindBus` or `leaving_date` as separate words."""
    name = name or ""
    return _SLOT_WORDS.get(name) or re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()


def _listed(parts: Sequence[str], word: str = "and") -> str:
    return f" {word} ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def _template_key(act: Act) -> tuple[str, bool]:
    if act.kind == "notify_failure" and act.slot and act.value is not None:
        return "standing" if act.slot == REFERENCE else "refusal", True
    if act.kind == "notify_failure" and act.value in _OWN_FAILURES:
        return act.value, True
    if act.kind == "notify_success" and act.slot in CHANGES.values():
        return str(act.slot), act.value is not None
    if act.kind == "offer_intent" and act.value in CHANGES:
        return act.value, True
    return act.kind, act.value is not None


def _with_references(acts: Sequence[Act]) -> list[Act]:
    """Join each notice of success with the reference that follows it."""
    joined: list[Act] = []
    for act in acts:
        if act.slot == REFERENCE and joined[-1:] == [Act("notify_success", act.service)]:
            joined[-1] = act._replace(kind="booked")
        else:
            joined.append(act)
    return joined


def _label(slot: str | None, context: Context) -> str:
    """A plural whose choices are whole numbers is a count: "patients" is their number."""
    choices = context.choices.get(slot or "", ())
    is_count = (
        choices and all(map(str.isdigit, choices)) and re.fullmatch(r"[a-z]+[^su]s", str(slot))
    )
    return f"number of {slot}" if is_count and slot not in _SLOT_WORDS else _spaced(slot)


def _fact(act: Act, by_user: bool, context: Context) -> str:
    slot, value = _label(act.slot, context), act.value or ""
    limit = context.limits.get(str(act.slot)) if act.slot in context.searched else None
    if value == DONT_CARE:
        return f"any {slot} will do"
    if answer := _YES_OR_NO.get(value.lower()):
        return f"for {slot} it is {answer}"
    if not by_user and value in _UNKNOWN:
        return f"I do not know the {slot}"
    value = f"{limit} {value}" if limit else value
    return f"the {slot} {'should be' if by_user else 'is'} {value}"


def _wishes(values: Mapping[str, str], context: Context) -> str:
    acts = [Act("inform", slot=slot, value=value) for slot, value in values.items()]
    return _listed([_fact(act, False, context) for act in acts])


def _question(slots: Sequence[str], context: Context) -> str:
    def hinted(slot: str) -> str:
        choices = list(context.choices.get(slot, ()))
        hint = context.limits.get(slot) or _listed(choices, "or")
        return f"{_label(slot, context)} ({hint})" if hint else _label(slot, context)

    if context.is_correction:
        return f"What should the {_listed([hinted(slot) for slot in slots], 'or')} be instead?"
    ending = ", if any?" if all(slot in context.optional for slot in slots) else "?"
    return f"What {_listed([hinted(slot) for slot in slots])} would you like{ending}"


def _read_back(values: Mapping[str, str], context: Context) -> str:
    if context.searched:  # the notice that nothing matches has just said them
        return "Did I hear that right?"
    doubt = "I am not sure that I heard a yes. " if context.asks_again else ""
    if context.read_back is None:
        return f"{doubt}Please confirm that {_wishes(values, context)}."
    facts = _wishes(values, context)
    standing = context.standing
    further = f"Your booking {standing} stands, and this is a further one. " if standing else ""
    closing = " Shall I book it?" if context.read_back == BOOK else ""
    return f"{doubt}{further}Please confirm that {facts}.{closing}"


def _is_name(act: Act, context: Context) -> bool:
    if context.name_slot:
        return act.slot == context.name_slot
    return act.slot == act.service or bool(re.search("name|title", act.slot or ""))


def _say(acts: list[Act], by_user: bool, context: Context) -> str:
    """Put acts of one kind into words."""
    kind, service, value = acts[0].kind, acts[0].service, acts[0].value
    values = {str(act.slot): act.value or "" for act in acts}
    if _template_key(acts[0]) == ("notify_failure", False) and context.searched:
        return f"Sorry, I have nothing that matches, where {_wishes(context.searched, context)}."
    if _template_key(acts[0]) == ("standing", True) and context.changes:
        return f"I can only {context.changes[0]} the booking {value} here, so it stands."
    if template := _TEMPLATES[_template_key(acts[0])]:
        return template.format(service=_spaced(service), intent=_spaced(value), value=value)
    if kind == "request" and not by_user:
        return _question([str(act.slot) for act in acts], context)
    if kind == "request":
        slots, verb = _listed([_spaced(act.slot) for act in acts]), "are" if acts[1:] else "is"
        return f"What {verb} the {slots}?"
    if kind == "notify_failure":
        known = _listed(list(context.choices.get(str(acts[0].slot), ())))
        refusal = f"I cannot offer one where {_wishes({**values, **context.searched}, context)}."
        return f"{refusal} I know of {known}." if known and context.searched else refusal
    if kind == "confirm":
        return _read_back(values, context)
    names = [act for act in acts if kind == "offer" and _is_name(act, context)]
    facts = _listed([_fact(act, by_user, context) for act in acts if act not in names[:1]])
    statement = facts and f"{facts[0].upper()}{facts[1:]}."
    if names:
        return f"How about {names[0].value}? {statement}".rstrip()
    return f"I have one where {facts}." if kind == "offer" else statement


def sentences(acts: Sequence[Act], by_user: bool, context: Context = _NO_CONTEXT) -> str:
    """Put a turn into words. Acts about another service than the context's are labelled."""
    service = context.service

    def group(act: Act) -> tuple[str, int]:
        is_off_topic = service and act.service != service and act.kind != "inform_intent"
        return (act.service or "") if is_off_topic else "", _ORDER.index(_template_key(act))

    if [act.kind for act in acts] == ["greet", "req_more"]:
        return "Hello. How can I help?"
    said = ["Nothing has been booked for that."] if context.is_unbooked else []
    if context.unchanged:
        said.append(f"The booking {context.unchanged} stands as it was.")
    for (label, _), same in groupby(sorted(_with_references(acts), key=group), group):
        if label:
            said.append(f"({_spaced(label).capitalize()}:)")
        said.append(_say(list(same), by_user, _NO_CONTEXT if label else context))
    return " ".join(said) or "(Says nothing.)"


def describe_task(task: Task) -> str:
    """Put one part of a goal into a line."""

    def values(by_slot: Mapping[str, str]) -> str:
        return _listed([f"{_spaced(slot)} {value}" for slot, value in by_slot.items()])

    given, asked = values(task.constraints), _listed([_spaced(slot) for slot in task.requests])
    if task.topic.intent not in (None, SEARCH, BOOK):
        intent = _spaced(task.topic.intent).capitalize()
        wish = f"{intent}: {given}" if given else intent
        return f"{wish}; ask for {asked}." if asked else f"{wish}."
    parts = {
        "first try": values(task.failing),
        "book for" if task.topic.intent == BOOK else "find": given,
        "ask for": asked,
    }
    if task.details:
        parts["book for"] = values(task.details)
    steps = "; ".join(f"{verb} {what}" for verb, what in parts.items() if what)
    return f"{task.topic.service.capitalize()}: {steps or 'find any'}."
