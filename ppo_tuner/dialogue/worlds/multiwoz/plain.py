"""Decodes MultiWOZ's turns, goals and database into the plain values that all worlds share."""

import numpy as np

from ppo_tuner.dialogue.acts import DONT_CARE, Act, Ontology, Task, Topic
from ppo_tuner.dialogue.compiled import Record
from ppo_tuner.dialogue.environment import SYSTEM, USER
from ppo_tuner.dialogue.worlds.multiwoz.codec import code_label
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.database import Database
from ppo_tuner.dialogue.worlds.multiwoz.data.values import DIGIT, EMPTY, MIDNIGHT, MONDAY, Lexicon

# Acts whose slot and value say nothing more, by their intent, or else by speaker and slot.
_BY_INTENT = {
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
_HALF_HOURS = range(MIDNIGHT + 6 * 60, MIDNIGHT + 24 * 60, 30)
_USUAL_VALUES = {
    o.DAY: range(MONDAY, MONDAY + 7),
    o.PEOPLE: range(DIGIT + 1, DIGIT + 9),
    o.STAY: range(DIGIT + 1, DIGIT + 6),
    o.TIME: _HALF_HOURS,
    o.LEAVE_AT: _HALF_HOURS,
    o.ARRIVE_BY: _HALF_HOURS,
}
_EXAMPLE = [
    Act("inform_intent", "restaurant"),
    Act("inform", "restaurant", "food", "italian"),
    Act("inform", "restaurant", "area", "centre"),
    Act("request", "restaurant", "phone"),
]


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


def as_tasks(lexicon: Lexicon, goal: Record) -> list[Task]:
    """Decode a goal into one task for each of its domains."""

    def values(row: np.ndarray) -> dict[str, str]:
        return {o.SLOT_NAMES[slot]: lexicon.text(row[slot]) for slot in np.flatnonzero(row)}

    return [
        Task(
            Topic(o.DOMAIN_NAMES[domain]),
            constraints=values(goal["constraints"][domain]),
            requests=[o.SLOT_NAMES[slot] for slot in o.members(goal["requests"][domain])],
            failing=values(goal["failing"][domain]) if goal["failing_set"] >> domain & 1 else {},
            details=values(goal["details"][domain]),
        )
        for domain in goal["domains"][: goal["domain_count"]]
    ]


def as_ontology(db: Database, lexicon: Lexicon) -> Ontology:
    """List each domain's slots, with the values that its table holds or that goals use."""

    def values(domain: int, slot: int) -> list[str] | None:
        if not (o.CONSTRAINTS[domain] | o.DETAILS[domain]) >> slot & 1:
            return None
        column = db.cells[db.start[domain] : db.start[domain] + db.size[domain], slot]
        if domain == o.TAXI:
            column = db.cells[:, o.NAME]
        codes = _USUAL_VALUES.get(slot) or np.unique(column[column != EMPTY]).tolist()
        return [lexicon.text(code) for code in codes]

    topics = {
        Topic(o.DOMAIN_NAMES[domain]): {
            o.SLOT_NAMES[slot]: values(domain, slot)
            for slot in o.members((o.COLUMNS | o.CONSTRAINTS | o.DETAILS)[domain])
        }
        for domain in range(o.DOMAINS)
    }
    return Ontology(topics, replies=(), example=_EXAMPLE)
