"""Converts a turn of ConvLab-2's into plain acts."""

from ppo_tuner.dialogue.acts import DONT_CARE, Act
from ppo_tuner.dialogue.convlab.simulator.codec import code_label
from ppo_tuner.dialogue.data.multiwoz import ontology as o
from ppo_tuner.dialogue.environment import SYSTEM, USER

# Acts whose slot and value say nothing more, by their intent, or else by speaker and slot.
_BY_INTENT = {
    o.GREET: Act("greet"),
    o.BYE: Act("goodbye"),
    o.NO_OFFER: Act("notify_failure"),
    o.REQUEST_MORE: Act("req_more"),
}
_BY_SLOT = {
    (USER, o.NO_SLOT): Act("inform_intent"),
    (USER, o.CHOICE): Act("select", value=DONT_CARE),
    (USER, o.NOT_BOOK): Act("negate_intent"),
    (SYSTEM, o.NO_SLOT): Act("offer_intent"),
}


def _as_act(domain: int, intent: int, slot: int, value: str, role: str) -> Act:
    service, name = o.DOMAIN_NAMES[domain] if domain < o.DOMAINS else None, o.SLOT_NAMES[slot]
    if intent == o.REQUEST:
        return Act("request", service, name)
    if intent == o.BOOK:
        return Act("notify_success", service, "reference", value)
    if fixed := _BY_INTENT.get(intent) or _BY_SLOT.get((role, slot)):
        return fixed._replace(service=service)
    if slot == o.CHOICE:
        return Act("inform_count", service, value=value)
    return Act("offer" if (role, slot) == (SYSTEM, o.NAME) else "inform", service, name, value)


def as_acts(turn: list[list[str]], role: str) -> list[Act]:
    """Convert a turn from ConvLab-2's lists. Booking acts and general ones have no service."""
    labelled = ((code_label(*label), value) for *label, value in turn)
    return [_as_act(*label, value, role) for label, value in labelled if label]
