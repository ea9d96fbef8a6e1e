"""Infers the user's acts for a word-level tracker, which reads text and reports only its state."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from ppo_tuner.dialogue.convlab.simulator.codec import text_label
from ppo_tuner.dialogue.convlab.unified import slot_code
from ppo_tuner.dialogue.data.multiwoz import ontology as o

Values: TypeAlias = Mapping[str, Mapping[str, str]]  # domain, slot, value

_DOMAIN_CODES = {name: code for code, name in enumerate(o.DOMAIN_NAMES[: o.DOMAINS])}
_PRICES = o.bits([o.TICKET, o.PRICE_RANGE, o.FEE])


def _informs(before: Values, now: Values) -> dict[tuple[int, int], str]:
    return {
        (_DOMAIN_CODES[domain], slot): value
        for domain, slots in now.items()
        for name, value in slots.items()
        if domain in _DOMAIN_CODES
        and value != before.get(domain, {}).get(name)
        and (slot := slot_code(domain, name))
    }


def _request(domain_name: str, slot_name: str, current: int | None) -> tuple[int, int] | None:
    """Return the domain and slot that an entry of `request_state` asks for, if a row has it."""
    domain, slot = _DOMAIN_CODES.get(domain_name.lower()), slot_code(domain_name.lower(), slot_name)
    if domain is None or slot is None:
        return None
    # SUMBT and TRADE spot keywords, and file each under one capitalised domain: "phone" is always
    # the taxi's and "price" the train's. The user means the domain under discussion.
    if domain_name.istitle() and current is not None and domain not in (o.HOSPITAL, o.POLICE):
        domain = current
    meant = o.members(o.COLUMNS[domain] & (_PRICES if slot == o.TICKET else 1 << slot))
    return (domain, meant[0]) if meant else None


def infer_acts(
    *, before: Values, now: Values, new_requests: Sequence[Sequence[str]], last_domain: str | None
) -> list[list[str]]:
    """Return an inform for each value that changed, and a request for each new domain and slot."""
    informs = _informs(before, now)
    current = list(informs)[-1][0] if informs else _DOMAIN_CODES.get(last_domain or "")
    requests = dict.fromkeys(_request(domain, slot, current) for domain, slot in new_requests)
    acts = [[*text_label(domain, o.INFORM, slot), text] for (domain, slot), text in informs.items()]
    # "Italian food" holds the keyword "food", but asks for nothing.
    asked = [request for request in requests if request and request not in informs]
    return acts + [[*text_label(domain, o.REQUEST, slot), "?"] for domain, slot in asked]
