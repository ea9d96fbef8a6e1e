"""MultiWOZ's seven domains as services, and where each of their slots lies."""

from collections.abc import Sequence

import numpy as np

from ppo_tuner.dialogue.data.multiwoz import ontology as o
from ppo_tuner.dialogue.data.multiwoz.database import Database
from ppo_tuner.dialogue.data.multiwoz.values import EMPTY, MONDAY, UNKNOWN, Lexicon
from ppo_tuner.dialogue.data.tables.columns import Column
from ppo_tuner.dialogue.data.tables.config import ServiceConfig
from ppo_tuner.dialogue.data.tables.service import Service
from ppo_tuner.dialogue.schema import MAX_SLOTS, NOTHING
from ppo_tuner.dialogue.slots import NUMBER, TEXT, TIME, Slot, spellings_of

ROUTE = o.DEPARTURE, o.DESTINATION
_TIMES = o.LEAVE_AT, o.ARRIVE_BY
_LIMITS = {o.LEAVE_AT: "at least", o.ARRIVE_BY: "at most"}
# A train's number is not unique. Taxis are not offered, and the police get a name below.
_NAMING = {o.TRAIN: (o.TRAIN_ID, *ROUTE, o.DAY), o.HOSPITAL: (o.DEPARTMENT,), o.TAXI: ()}
_POLICE = "the police station"
_QUARTER_HOURS = [f"{hour:02}:{minute:02}" for hour in range(25) for minute in range(0, 60, 15)]
_COUNTS = [str(count) for count in range(1, 10)]


def naming(domain: int) -> Sequence[int]:
    """Return the slots that tell a domain's rows apart. A row is offered by the first."""
    return _NAMING.get(domain, (o.NAME,))


def _columns(domain: int) -> list[int]:
    return sorted({*o.members(o.COLUMNS[domain]), *naming(domain)})


def _details(domain: int) -> list[int]:
    return o.members((o.CONSTRAINTS[domain] | o.DETAILS[domain]) & ~o.COLUMNS[domain])


def _lay_out() -> tuple[np.ndarray, np.ndarray]:
    slots = np.full((o.DOMAINS, MAX_SLOTS), o.NO_SLOT)
    places = np.full((o.DOMAINS, o.SLOTS), NOTHING)
    for domain in range(o.DOMAINS):
        own = [*_columns(domain), *_details(domain)]
        slots[domain, : len(own)], places[domain, own] = own, range(len(own))
    return slots, places


# [domain, place]: MultiWOZ's slot there; and [domain, slot]: its place, or NOTHING.
SLOT_AT, PLACE_OF = _lay_out()


def _cells(db: Database, lexicon: Lexicon, domain: int, slot: int) -> list[str]:
    start, size = db.start[domain], db.size[domain]
    if (domain, slot) == (o.POLICE, o.NAME):
        return [_POLICE] * size
    codes = db.cells[start : start + size, slot].tolist()
    return ["" if code in (EMPTY, UNKNOWN) else lexicon.text(code) for code in codes]


def _slot(db: Database, lexicon: Lexicon, domain: int, slot: int, is_detail: bool) -> Slot:
    """Return a slot that users can set."""
    name, held = o.SLOT_NAMES[slot], sorted(set(_cells(db, lexicon, domain, slot)) - {""})
    if slot in (*_TIMES, o.TIME):
        times = spellings_of(sorted({*held, *_QUARTER_HOURS}))
        return Slot(name, TIME, times, limit=None if is_detail else _LIMITS[slot])
    if slot == o.DAY:
        days = [lexicon.text(MONDAY + day) for day in range(7)]
        return Slot(name, TEXT, spellings_of(days), is_closed=True, is_listed=False)
    if slot in (o.PEOPLE, o.STAY):
        return Slot(name, NUMBER, spellings_of(_COUNTS), is_closed=True, is_listed=False)
    if is_detail:  # a taxi's ends
        held = [
            name for venue in o.members(o.VENUES) for name in _cells(db, lexicon, venue, o.NAME)
        ]
    return Slot(name, TEXT, spellings_of(filter(None, held)))


def as_service(db: Database, lexicon: Lexicon, domain: int, changes: list[str]) -> Service:
    columns, details, places = _columns(domain), _details(domain), PLACE_OF[domain].tolist()
    settable = o.members(o.CONSTRAINTS[domain] | o.DETAILS[domain])
    book = dict.fromkeys(o.SLOT_NAMES[slot] for slot in details)
    return Service(
        o.DOMAIN_NAMES[domain],
        ServiceConfig(book=book, changes=changes) if book else ServiceConfig(),
        slots=[
            _slot(db, lexicon, domain, slot, slot in details)
            if slot in (*settable, *naming(domain))
            else Slot(o.SLOT_NAMES[slot])
            for slot in (*columns, *details)
        ],
        columns=[Column(TEXT, _cells(db, lexicon, domain, slot)) for slot in columns],
        naming=[places[slot] for slot in naming(domain)],
        searched=[places[slot] for slot in settable if slot in columns],
        required=[places[slot] for slot in naming(domain)[1:]],
        optional=[places[slot] for slot in _TIMES if slot in details],
        trusts_a_yes=True,  # its users have too little patience to be asked twice
    )
