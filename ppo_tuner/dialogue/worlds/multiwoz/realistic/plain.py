"""Converts between the acts of realistic dialogues and the plain ones that all worlds share."""

from ppo_tuner.dialogue.acts import DONT_CARE, Act
from ppo_tuner.dialogue.compiled import Record
from ppo_tuner.dialogue.environment import USER
from ppo_tuner.dialogue.serving import BOOK
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.values import NONE, Lexicon
from ppo_tuner.dialogue.worlds.multiwoz.realistic import vocabulary as v

_KINDS = {
    o.GREET: "greet", o.THANK: "thank_you", o.BYE: "goodbye", o.REQUEST_MORE: "req_more",
    o.INFORM: "inform", o.REQUEST: "request", o.OFFER_BOOK: "offer_intent",
    o.NO_BOOK: "negate_intent", o.NO_OFFER: "notify_failure", v.REFUSE: "notify_failure",
    v.AFFIRM: "affirm", v.NEGATE: "negate", v.REQUEST_ALTS: "request_alts", v.REPEAT: "repeat",
    v.CONFIRM: "confirm",
}  # fmt: skip
_INTENTS = {kind: intent for intent, kind in _KINDS.items()} | {"inform_intent": o.INFORM}
_NOTICES = {o.BOOK: "reference", v.AMEND: "amended", v.CANCEL: "cancelled"}


def _as_act(domain: int, intent: int, slot: int, value: str, role: str) -> Act:
    service = o.DOMAIN_NAMES[domain] if domain < o.DOMAINS else None
    if intent == v.REMIND:
        return Act("inform", service, "reference", value)
    if slot == o.REF:
        return Act("notify_success", service, _NOTICES[intent], value)
    if intent == o.BOOK or (intent, slot) == (o.INFORM, o.NO_SLOT):
        return Act("inform_intent", service, value=BOOK if intent == o.BOOK else None)
    if slot == o.CHOICE:
        kind, value = ("select", DONT_CARE) if role == USER else ("inform_count", value)
        return Act(kind, service, value=value)
    if slot in (o.NO_SLOT, o.NOT_BOOK):
        return Act(_KINDS[o.NO_BOOK if slot else intent], service)
    is_offer = role != USER and (intent, slot) == (o.INFORM, v.NAME_SLOT[domain])
    kind = "offer" if is_offer else _KINDS[intent]
    return Act(kind, service, o.SLOT_NAMES[slot], None if intent == o.REQUEST else value)


def as_acts(lexicon: Lexicon, turn: Record, role: str) -> list[Act]:
    """Decode a record of `ACTS`."""
    acts = turn["items"][: turn["count"]].tolist()
    return [_as_act(d, intent, slot, lexicon.text(value), role) for d, intent, slot, value in acts]


def code_user_act(lexicon: Lexicon, act: Act) -> tuple[int, int, int, int]:
    """Return the domain, intent, slot and value of what a user says."""
    domain = o.DOMAIN_NAMES.index(act.service) if act.service else o.GENERAL
    if act.kind == "inform_intent" and act.value == BOOK:
        return domain, o.BOOK, o.NO_SLOT, NONE
    value = NONE if act.value is None else lexicon.code(act.value)
    return domain, _INTENTS[act.kind], o.SLOT_NAMES.index(act.slot or "none"), value
