"""Puts acts and goals into plain sentences."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from types import MappingProxyType
from typing import NamedTuple

from ppo_tuner.dialogue import acts as a
from ppo_tuner.dialogue.acts import AMEND, BOOK, CANCEL, CHANGES, REFERENCE, SEARCH, Act, Task
from ppo_tuner.dialogue.language.phrases import Phrases, spaced
from ppo_tuner.dialogue.slots import Slot
from ppo_tuner.dialogue.values import tidy
from ppo_tuner.dialogue.wording import Wording

# What only simulated users say, in transcripts.
_USERS_OWN = {
    "affirm": "Yes.",
    "affirm_intent": "Yes.",
    "negate": "No.",
    "select": "That one suits me.",
    "select_any": "Any will do.",
    "open": "I need help with the {service}.",
    "inform_intent": "I would like to {intent}.",
    "request_alts": "Is there another?",
    "no_need": "I need no booking.",
    "thank_you": "Thank you.",
}
# The roles that acts play in a turn, in the order in which a person would say them. Most are
# the key of their template.
_ORDER = (
    "greet", "affirm", "affirm_intent", "negate", "select", "open", "inform_intent",
    "done", "booked", "failed", "no_match", "no_other", "unavailable", "unsettled", "no_booking",
    "no_move",
    "stands", "impossible", "full", "too_few", "past", "reason", "count", "offer", "inform",
    "request_alts", "select_any", "no_need", "amended", "cancelled", "confirm", "request",
    "ask_which", "shall_i_book", "invite", "shall_i_amend", "shall_i_cancel", "shall_i_search",
    "repeat", "anything_else", "thank_you", "goodbye",
)  # fmt: skip
_FAILURES = {
    None: "no_match",
    a.NO_ALTERNATIVE: "no_other",
    a.UNAVAILABLE: "unavailable",
    a.UNSETTLED: "unsettled",
    a.NO_BOOKING: "no_booking",
    a.NO_MOVE: "no_move",
    a.NO_ROOM: "full",
    a.PAST: "past",
}
_WITHOUT_AND_WITH_A_VALUE = {
    "inform_intent": ("open", "inform_intent"),
    "negate_intent": ("no_need", "negate"),
    "select": ("select", "select_any"),
    "offer_intent": ("shall_i_book", "invite"),
    "notify_success": ("done", "booked"),
}
_RENAMED = {"inform_count": "count", "req_more": "anything_else"}


class Context(NamedTuple):
    """What the words of a system's turn say beyond its acts."""

    service: str | None = None  # that the user last spoke of
    wording: Wording = Wording()
    slots: Mapping[str, Slot] = MappingProxyType({})
    name_slot: str | None = None  # by which its rows are offered
    changes: Sequence[str] = ()  # that its bookings allow
    searched: Sequence[Act] = ()  # the wishes that matched nothing
    optional: Sequence[str] = ()  # slots that the user need not fill
    meanings: Sequence[Act] = ()  # between which a value leaves the choice
    read_back: str | None = None  # the transaction that the confirmations are for
    asks_again: bool = False  # since the user's yes was doubtful
    is_correction: bool = False  # the user denied a read-back, and did not say what is wrong
    standing: str | None = None  # the reference of an earlier booking, which a further one leaves
    is_unbooked: bool = False  # the user leaves, or backs out of, a half-made booking
    unchanged: str | None = None  # the reference of a booking whose change came to nothing
    refused: Mapping[str, str] = MappingProxyType({})  # the name and key of a row that is not free
    places_left: int = 0  # in it
    may_resend: bool = False  # a call whose outcome nobody knows


def _role(act: Act, context: Context) -> str:
    if act.kind == "notify_failure":
        if act.slot and act.value is not None:
            return "stands" if act.slot == REFERENCE else "impossible"
        return _FAILURES.get(act.value, "failed")
    if act.kind == "notify_success" and act.slot in CHANGES.values():
        return str(act.slot) if act.value else "done"
    if act.kind == "offer_intent" and act.value in (AMEND, CANCEL, SEARCH):
        return f"shall_i_{act.value}"
    if act.kind == "inform" and act.slot == a.REASON and a.REASON not in context.slots:
        return "reason"
    if act.kind == "request" and any(each.slot == act.slot for each in context.meanings):
        return "ask_which"
    if act.kind in _WITHOUT_AND_WITH_A_VALUE:
        return _WITHOUT_AND_WITH_A_VALUE[act.kind][act.value is not None]
    return _RENAMED.get(act.kind, act.kind)


def _with_references(acts: Sequence[Act]) -> list[Act]:
    """Join each notice of success with the reference that follows it."""
    joined: list[Act] = []
    for act in acts:
        if act.slot == REFERENCE and joined[-1:] == [Act("notify_success", act.service)]:
            joined[-1] = joined[-1]._replace(value=act.value)
        else:
            joined.append(act)
    return joined


class _Speaker:
    """Words acts of one role at a time. A method of the role's name goes before its template."""

    def __init__(self, context: Context, by_user: bool) -> None:
        self._context, self._by_user, self._say = context, by_user, context.wording.say
        self._phrases, self._listed = (
            Phrases(context.wording, context.slots),
            context.wording.listed,
        )

    @property
    def _refused(self) -> str:
        name, *key = [self._phrases.value(*pair) for pair in self._context.refused.items()] or [""]
        return f"{name} ({', '.join(key)})" if key else name

    def words(self, role: str, acts: list[Act]) -> str:
        if method := getattr(self, f"_{role}", None):
            return str(method(acts))
        value = acts[0].value
        service, intent = map(self._phrases.label, (acts[0].service, value))
        if role in _USERS_OWN:
            return _USERS_OWN[role].format(service=service, intent=intent)
        return self._say(role, intent=intent, reference=value, count=value, name=self._refused)

    def _reason(self, acts: list[Act]) -> str:
        return self._say("reason", reason=str(acts[0].value).rstrip(".!"))

    def _full(self, _acts: list[Act]) -> str:
        name, left = self._refused, self._context.places_left
        return self._say("too_few" if left else "full", name=name, count=left)

    def _unsettled(self, _acts: list[Act]) -> str:
        return self._say("may_resend" if self._context.may_resend else "unsettled")

    def _stands(self, acts: list[Act]) -> str:
        intent = self._phrases.label(next(iter(self._context.changes), None))
        return self._say("can_only" if intent else "stands", intent=intent, reference=acts[0].value)

    def _no_match(self, _acts: list[Act]) -> str:
        searched, name_slot = self._context.searched, self._context.name_slot
        names = [act for act in searched if act.slot == name_slot]
        if [act.operator for act in names] == [None] and len(searched) > 1:
            facts = self._phrases.facts([act for act in searched if act not in names])
            return self._say("no_match_named", name=names[0].value, facts=facts)
        facts = self._phrases.facts(searched)
        return self._say("no_match_where" if facts else "no_match", facts=facts)

    def _impossible(self, acts: list[Act]) -> str:
        is_searched = any(act[2:4] == acts[0][2:4] for act in self._context.searched)
        searched = self._context.searched if is_searched else ()
        wishes = [*acts, *(act for act in searched if act.slot not in [each.slot for each in acts])]
        refusal = self._say("impossible", facts=self._phrases.facts(wishes))
        known = self._phrases.choices(acts[0].slot, "and") if searched else ""
        return f"{refusal} {self._say('known', values=known)}" if known else refusal

    def _inform(self, acts: list[Act]) -> str:
        facts = self._phrases.facts(acts, self._by_user)
        return facts and self._say("statement", facts=f"{facts[0].upper()}{facts[1:]}")

    def _is_name(self, act: Act) -> bool:
        if self._context.name_slot:
            return act.slot == self._context.name_slot
        return act.slot == act.service or bool(re.search("name|title", act.slot or ""))

    def _offer(self, acts: list[Act]) -> str:
        if not (name := next(filter(self._is_name, acts), None)):
            return self._say("offer_unnamed", facts=self._phrases.facts(acts))
        key = "offer_nearest" if self._context.refused else "offer"
        offer = self._say(key, name=self._phrases.value(name.slot, name.value or ""))
        return f"{offer} {self._inform([act for act in acts if act != name])}".rstrip()

    def _confirm(self, acts: list[Act]) -> str:
        context = self._context
        if context.searched:  # the notice that nothing matches has just said them
            return self._say("heard_right")
        said = [self._say("doubtful_yes")] if context.asks_again else []
        if context.standing and context.read_back:
            said.append(self._say("further", reference=context.standing))
        said.append(self._say("confirm", facts=self._phrases.facts(acts)))
        if context.read_back == BOOK:
            said.append(self._say("shall_i_book"))
        return " ".join(said)

    def _request(self, acts: list[Act]) -> str:
        if self._by_user:
            slots = self._listed([spaced(act.slot) for act in acts])
            return f"What {'are' if acts[1:] else 'is'} the {slots}?"
        hinted = [self._phrases.hinted(act.slot) for act in acts]
        if self._context.is_correction:
            return self._say("ask_instead", slots=self._listed(hinted, "or"))
        is_optional = all(act.slot in self._context.optional for act in acts)
        return self._say("ask_optional" if is_optional else "ask", slots=self._listed(hinted))

    def _ask_which(self, acts: list[Act]) -> str:
        own = [each for each in self._context.meanings if each.slot == acts[0].slot]
        values = [self._phrases.value(each.slot, str(each.value)) for each in own]
        return self._say("ask_which", values=self._listed(values, "or"))


_NO_CONTEXT = Context()


def sentences(
    acts: Sequence[Act], by_user: bool, context: Context = _NO_CONTEXT, *, labels: bool = False
) -> str:
    """Put a turn into words. Acts about another service than the context's are labelled.

    With `labels`, so is the turn.
    """
    service, say = context.service, context.wording.say

    def about(name: str) -> str:
        return say("about", service=context.wording.labels.get(name) or spaced(name).capitalize())

    def group(act: Act) -> tuple[str, int]:
        is_off_topic = service and act.service != service and act.kind != "inform_intent"
        return (act.service or "") if is_off_topic else "", _ORDER.index(_role(act, context))

    if [act.kind for act in acts] == ["greet", "req_more"]:
        return say("welcome")
    said = [about(service)] if labels and service else []
    if context.is_unbooked:
        said.append(say("not_booked"))
    if context.unchanged:
        said.append(say("unchanged", reference=context.unchanged))
    for (other, role), same in groupby(sorted(_with_references(acts), key=group), group):
        if other:
            said.append(about(other))
        speaker = _Speaker(Context(wording=context.wording) if other else context, by_user)
        said.append(speaker.words(_ORDER[role], list(same)))
    return " ".join(said) or "(Says nothing.)"


def describe_task(task: Task) -> str:
    """Put one part of a goal into a line."""
    listed = Wording().listed

    def values(by_slot: Mapping[str, str]) -> str:
        return listed([f"{spaced(slot)} {tidy(value)}" for slot, value in by_slot.items()])

    given, asked = values(task.constraints), listed([spaced(slot) for slot in task.requests])
    if task.topic.intent not in (None, SEARCH, BOOK):
        intent = spaced(task.topic.intent).capitalize()
        wish = f"{intent}: {given}" if given else intent
        return f"{wish}; ask for {asked}." if asked else f"{wish}."
    parts = [
        ("first try", values(task.failing)),
        ("book for" if task.topic.intent == BOOK else "find", given),
        ("ask for", asked),
        ("book for", values(task.details)),
    ]
    steps = "; ".join(f"{verb} {what}" for verb, what in parts if what)
    return f"{task.topic.service.capitalize()}: {steps or 'find any'}."
