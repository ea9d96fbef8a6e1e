"""People's turns from Schema-Guided Dialogue and MultiWOZ, with the acts that label them."""

import re
from datetime import datetime
from typing import NamedTuple

from ppo_tuner.dialogue.acts import BOOK, DONT_CARE, REFERENCE, Act
from ppo_tuner.dialogue.data.multiwoz.logs import LIMIT, labelled_acts
from ppo_tuner.dialogue.data.sgd import folder
from ppo_tuner.dialogue.data.source import Source
from ppo_tuner.dialogue.language.understanding.proposals import FLAGS

NOW = datetime(2019, 3, 1)  # in SGD's dialogues
ALL_KINDS = frozenset({"inform", "request", "inform_intent", *FLAGS})
SLOT_KINDS = frozenset({"inform", "request"})

_SLOTS = {
    "Addr": "address", "Post": "postcode", "Price": "pricerange", "Fee": "entrance fee",
    "Depart": "departure", "Dest": "destination", "Leave": "leaveAt", "Arrive": "arriveBy",
    "Ticket": "price", "Id": "trainID", "Car": "car type", "Ref": REFERENCE,
}  # fmt: skip
_SYSTEM_KINDS = {
    "Request": "request", "Select": "request", "Inform": "inform", "Recommend": "offer",
    "NoOffer": "notify_failure", "NoBook": "notify_failure", "OfferBook": "offer_intent",
    "OfferBooked": "notify_success", "Book": "notify_success", "reqmore": "req_more",
}  # fmt: skip
_NUMBERS = "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"
_SPELLINGS = {word: str(n) for n, word in enumerate(_NUMBERS)} | {
    "center": "centre", "free": "yes", "dontcare": DONT_CARE, "donotcare": DONT_CARE,
    "guesthouses": "guesthouse", "moderately": "moderate", "museums": "museum",
    "colleges": "college",
}  # fmt: skip


class Turn(NamedTuple):
    """A user's turn, and what came before it."""

    text: str
    after: list[Act]
    previous: str | None  # the service that the user last spoke of
    service: str | None
    acts: list[tuple[str, str | None, str | None]]  # each a kind, a slot and a value
    labelled: frozenset[str] = ALL_KINDS  # the kinds of act of which `acts` has all
    worded: tuple[tuple[str, str], ...] = ()  # each value, with the words that said it
    services: tuple[str, ...] = ()  # of its dialogue


def domain_of(service):
    return (service or "").partition("_")[0]


def plain_value(value):
    """Return what two spellings of one value have in common. MultiWOZ's labels have several."""
    if value is None:
        return None
    value = re.sub(r"^(\d:)", r"0\1", value.strip().lower().removeprefix("the "))
    value = re.sub(r"[^\w:.]|\.$", "", value)
    return _SPELLINGS.get(value, value)


def comparable(kind, slot, value):
    has_value = kind in ("inform", "inform_intent")
    return kind, slot if kind in SLOT_KINDS else None, plain_value(value) if has_value else None


def _sgd_acts(frame):
    for action in frame["actions"]:
        kind, slot = action["act"].lower(), action["slot"]
        service = None if kind in ("req_more", "goodbye") else frame["service"]
        for value in action["canonical_values"] or [None]:
            yield Act(kind, service, None if slot in ("", "intent", "count") else slot, value)


def _sgd_dialogue(dialogue):
    after, previous = [], None
    for turn in dialogue["turns"]:
        acts = [act for frame in turn["frames"] for act in _sgd_acts(frame)]
        if turn["speaker"] == "SYSTEM":
            after = acts
            continue
        own = [act.service for act in acts if act.kind not in FLAGS]
        service = max(own, key=own.count) if own else previous or turn["frames"][0]["service"]
        worded = tuple(
            (action["canonical_values"][0], action["values"][0])
            for frame in turn["frames"]
            for action in frame["actions"]
            if action["act"] == "INFORM"
        )
        kept = [a for a in acts if a.kind in FLAGS or a.service == service]
        labels = [*dict.fromkeys(comparable(act.kind, act.slot, act.value) for act in kept)]
        services = tuple(dialogue["services"])
        yield Turn(turn["utterance"], after, previous, service, labels, ALL_KINDS, worded, services)
        previous = service


def sgd_dialogues(path, split):
    """Return a list of turns for each dialogue."""
    source = folder.Folder(path)
    files = (source.read_json(name, folder.LIMIT) for name in source.dialogue_files(split))
    return [list(_sgd_dialogue(dialogue)) for dialogues in files for dialogue in dialogues]


def _slot(domain, short):
    if short == "none":
        return None
    return "duration" if (domain, short) == ("train", "Time") else _SLOTS.get(short, short.lower())


def _multiwoz_system_acts(turn, service):
    for intent, domain, short, value in labelled_acts(turn):
        own = service if domain == "Booking" else None if domain == "general" else domain.lower()
        kind, slot = _SYSTEM_KINDS.get(intent), _slot(own, short)
        if (domain, intent) == ("Booking", "Inform") or kind == "offer_intent":
            yield Act("offer_intent", own, value=BOOK)
        elif short == "Choice":
            yield Act("inform_count", own, value=value)
        elif kind:
            kind = "offer" if slot in ("name", "trainID") and kind == "inform" else kind
            yield Act(kind, own, slot, None if kind == "request" else value)


def _multiwoz_dialogue(dialogue):
    after, previous = [], None
    for nth, turn in enumerate(dialogue["log"]):
        if nth % 2:
            after = list(dict.fromkeys(_multiwoz_system_acts(turn, previous)))
            continue
        labels = [
            Act(intent.lower(), domain.lower(), _slot(domain.lower(), short), value)
            for intent, domain, short, value in labelled_acts(turn)
            if domain != "general"
        ]
        own = [act.service for act in labels]
        service = max(own, key=own.count) if own else None
        # The service is a part of the slot here, since a turn may be about two.
        acts = [comparable(a.kind, f"{a.service}.{a.slot}", a.value) for a in labels if a.slot]
        worded = tuple((act.value, act.value) for act in labels if act.kind == "inform")
        yield Turn(
            turn["text"], after, previous, service, [*dict.fromkeys(acts)], SLOT_KINDS, worded
        )
        previous = service or previous


def multiwoz_dialogues(path, file):
    dialogues = Source(path).read_json(file, LIMIT).values()
    return [list(_multiwoz_dialogue(dialogue)) for dialogue in dialogues]
