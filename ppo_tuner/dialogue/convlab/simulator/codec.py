"""Converts between integer acts and ConvLab-2's `[intent, domain, slot, value]` lists."""

import re
from collections.abc import Sequence

import numpy as np

from ppo_tuner.dialogue.compiled import Record
from ppo_tuner.dialogue.convlab.basic.actions import SYSTEM_ACTS
from ppo_tuner.dialogue.convlab.simulator.turn import MAX_ACTS
from ppo_tuner.dialogue.data.multiwoz import ontology as o
from ppo_tuner.dialogue.data.multiwoz.values import FIRST_COUNT, FIRST_REF, Lexicon

_SHORT_NAMES = {
    o.NO_SLOT: "none",
    o.ADDRESS: "Addr",
    o.POSTCODE: "Post",
    o.PRICE_RANGE: "Price",
    o.FEE: "Fee",
    o.DEPARTURE: "Depart",
    o.DESTINATION: "Dest",
    o.LEAVE_AT: "Leave",
    o.ARRIVE_BY: "Arrive",
    o.DURATION: "Time",
    o.TICKET: "Ticket",
    o.TRAIN_ID: "Id",
    o.CAR: "Car",
    o.NOT_BOOK: "NotBook",
}
_ACT_SLOTS = [_SHORT_NAMES.get(slot, name.title()) for slot, name in enumerate(o.SLOT_NAMES)]
_SLOT_CODES = {name.lower(): slot for slot, name in enumerate(_ACT_SLOTS)}
_DOMAIN_CODES = {name: domain for domain, name in enumerate(o.DOMAIN_NAMES)}
_INTENT_CODES = {name.lower(): intent for intent, name in enumerate(o.INTENT_NAMES)}
_ACT_INDEX = {tuple(label): index for index, label in enumerate(SYSTEM_ACTS.tolist())}


def code_label(intent: str, domain: str, slot: str) -> tuple[int, int, int] | None:
    """Return the domain, intent and slot, or None for an act that the ontology lacks."""
    try:
        codes = _DOMAIN_CODES[domain.lower()], _INTENT_CODES[intent.lower()]
        slot_code = _SLOT_CODES[slot.lower()]
    except KeyError:
        return None
    return *codes, o.DURATION if (codes[0], slot_code) == (o.TRAIN, o.TIME) else slot_code


def _nearest_label(domain: int, intent: int, slot: int) -> tuple[int, int, int]:
    if slot == o.REF:
        return o.BOOKING, o.BOOK, o.REF
    if intent == o.NO_OFFER:
        return domain, intent, o.NO_SLOT
    if intent == o.OFFER_BOOK and slot == o.NO_SLOT:
        return o.BOOKING, o.INFORM, slot
    if intent == o.REQUEST and o.DETAILS[domain] >> slot & 1:
        return o.BOOKING, intent, slot
    return (
        domain,
        o.INFORM if intent in (o.RECOMMEND, o.OFFER_BOOK, o.OFFER_BOOKED) else intent,
        slot,
    )


def nearest_bits(acts: Sequence[Sequence[str]]) -> np.ndarray:
    """Return a system turn as bits of our vocabulary. Acts with no like in it are left out."""
    labels = (code_label(intent, domain, slot) for intent, domain, slot, _ in acts)
    nearest = (_nearest_label(*label) for label in labels if label)
    chosen = np.zeros(len(SYSTEM_ACTS), bool)
    chosen[[_ACT_INDEX[label] for label in nearest if label in _ACT_INDEX]] = True
    return chosen


def _code_value(lexicon: Lexicon, slot: int, text: str) -> int:
    if slot == o.REF and re.fullmatch(r"\d{8}", text):
        return FIRST_REF + int(text)
    if slot == o.CHOICE and re.fullmatch(r"\d{1,8}", text):
        return FIRST_COUNT + int(text)
    return lexicon.code(text)


def write_acts(lexicon: Lexicon, acts: Sequence[Sequence[str]], turn: Record) -> None:
    """Code `acts` into a record of `ACTS`, leaving out those that the ontology lacks."""
    if len(acts) > MAX_ACTS:
        raise ValueError(f"A turn has {len(acts)} acts; the most is {MAX_ACTS}.")
    count = 0
    for intent, domain, slot, value in acts:
        if label := code_label(intent, domain, slot):
            turn["items"][count] = (*label, _code_value(lexicon, label[2], str(value)))
            count += 1
    turn["count"] = count


def text_label(domain: int, intent: int, slot: int) -> tuple[str, str, str]:
    """Return the intent, domain and slot as ConvLab-2 spells them."""
    name = o.DOMAIN_NAMES[domain]
    return o.INTENT_NAMES[intent], name if domain == o.GENERAL else name.title(), _ACT_SLOTS[slot]


def read_acts(lexicon: Lexicon, turn: Record) -> list[list[str]]:
    acts = turn["items"][: turn["count"]].tolist()
    return [[*text_label(*label), lexicon.text(value)] for *label, value in acts]
