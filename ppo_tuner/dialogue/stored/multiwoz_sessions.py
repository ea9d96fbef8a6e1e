"""The migration of MultiWOZ's sessions of format 1, which held offsets into a tracker's arrays."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.acts import BOOK, REFERENCE, SEARCH
from ppo_tuner.dialogue.data.multiwoz import ontology as o
from ppo_tuner.dialogue.data.multiwoz.services import PLACE_OF, naming

# The kinds of note that today's frames have, by their place in each layout's tracker.
_NOTES = {
    "full": {"system_asked": 3, "system_confirmed": 4, "asked": 10, "told": 11, "open": 12},
    "basic": {"system_asked": 3, "told": 6, "open": 7},
}
_OFFERED_BOOKING = 1 << 5  # among the system's last intents
_Values = dict[str, str]


class _Desk(BaseModel):
    """What had passed between a session and the back end in one domain."""

    model_config = ConfigDict(extra="forbid")

    count: Annotated[int, Field(ge=0)] | None = None
    cursor: int = 0
    row: _Values = {}
    booking: _Values = {}
    reference: str | None = None
    refused: _Values = {}
    unsettled: list[_Values] = []


class _Session(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal[1]
    layout: Literal["full", "basic"]
    tracker: dict[str, list[tuple[int, int | float | str]]]  # places in a field, and their values
    desks: dict[str, _Desk]

    def field(self, name: str, place: int = 0, otherwise: Any = 0) -> Any:
        return dict(self.tracker.get(name, ())).get(place, otherwise)


def _booked(domain: int, values: _Values) -> _Values:
    """Return what today's call would hold. A train's once had its times too."""
    slots = [o.SLOT_NAMES[slot] for slot in (*naming(domain), *o.members(o.DETAILS[domain]))]
    return {slot: values[slot] for slot in slots if slot in values}


def _frame(session: _Session, domain: int, desk: _Desk) -> dict[str, Any]:
    def slots(bits: int) -> list[str]:
        return [
            o.SLOT_NAMES[s] for s in range(o.SLOTS) if bits >> s & 1 and PLACE_OF[domain, s] >= 0
        ]

    belief = {
        name: [value, session.field("confidence", at, 1.0)]
        for name in slots(o.CONSTRAINTS[domain] | o.DETAILS[domain])
        if (value := session.field("belief", at := domain * o.SLOTS + o.SLOT_NAMES.index(name)))
    }
    for name in (o.SLOT_NAMES[slot] for slot in naming(domain)[1:]):  # a search now needs these
        if name in desk.row:
            belief.setdefault(name, [desk.row[name], 1.0])
    notes = {
        name: slots(int(session.field("notes", kind * o.DOMAINS + domain)))
        for name, kind in _NOTES[session.layout].items()
    }
    details = {name: belief[name][0] for name in slots(o.DETAILS[domain]) if name in belief}
    is_settled = bool(desk.reference) and details.items() <= desk.booking.items()
    is_wanted = details or int(session.field("booking_set")) >> domain & 1
    intents = {"intent": SEARCH, "search": SEARCH}
    has_row = bool(desk.row) and domain != o.TAXI
    if domain == o.TAXI:  # a ride whose car was told is no longer under way
        intents, belief = (
            ({"intent": BOOK}, {})
            if notes["told"]
            else ({"intent": BOOK, "transaction": BOOK}, belief)
        )
    elif is_settled:
        intents["intent"], belief = BOOK, {n: v for n, v in belief.items() if n not in details}
    elif is_wanted and o.DETAILS[domain]:
        intents |= {"intent": BOOK, "transaction": BOOK}
    is_named = has_row and (domain == o.POLICE or o.SLOT_NAMES[naming(domain)[0]] in notes["told"])
    has_offered = int(session.field("system_intents")) & _OFFERED_BOOKING
    counts = {
        "searched": desk.count is not None and domain != o.TAXI,
        "count": desk.count or 0,
        "has_row": has_row,
        "named": is_named,
        "selected": is_named and is_settled,
        "bookings": bool(desk.reference),
        "system_flags": 1 << t.OFFER_INTENT
        if has_offered and session.field("domain") == domain
        else 0,
    }
    return {
        "intents": intents,
        "slots": notes | {"facts": slots(o.COLUMNS[domain]) if has_row or notes["told"] else []},
        "counts": {name: int(count) for name, count in counts.items()},
        "agreement": 0.0,
        "belief": belief,
        "row": desk.row,
        "cursor": desk.cursor,
        "unsettled": [_booked(domain, values) for values in desk.unsettled],
    }


def to_frames(state: dict[str, Any]) -> dict[str, Any]:
    """Return such a session in format 2. Raises ValueError if it is none."""
    session, names = _Session.model_validate(state), o.DOMAIN_NAMES[: o.DOMAINS]
    if (current := session.field("domain", otherwise=None)) not in (None, *range(o.DOMAINS)):
        raise ValueError(f"domain cannot be {current}")
    service = None if current is None else names[int(current)]
    desks = {name: desk for name, desk in session.desks.items() if name != service}
    if service:  # the last booking is the one that was last spoken of
        desks[service] = session.desks.get(service, _Desk())
    bookings = [
        {
            "service": name,
            "values": _booked(names.index(name), desk.booking) | {REFERENCE: desk.reference},
            "row": {},
        }
        for name, desk in desks.items()
        if desk.reference
    ]
    frames = {name: _frame(session, names.index(name), desk) for name, desk in desks.items()}
    return {"format": 2, "service": service, "frames": frames, "bookings": bookings}
