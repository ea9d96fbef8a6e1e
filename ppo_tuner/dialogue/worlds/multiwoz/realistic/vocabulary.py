"""The intents and sets of slots that realistic dialogues add to MultiWOZ's ontology.

A user's `BOOK` asks for a booking, and its `NO_BOOK` declines or withdraws one. The system's
`NO_OFFER` with a slot reads back a value that it searched for, and its `REFUSE` an impossible one.
Its `REMIND` gives the reference of a booking again, and changes nothing.
"""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, below, kernel
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.database import Database, cell
from ppo_tuner.dialogue.worlds.multiwoz.data.values import (
    DIGIT,
    DONT_CARE,
    MIDNIGHT,
    MONDAY,
    is_time,
)

AFFIRM, NEGATE, REQUEST_ALTS, CONFIRM, REPEAT, REFUSE, AMEND, CANCEL, REMIND = range(
    len(o.INTENT_NAMES), len(o.INTENT_NAMES) + 9
)

SETTABLE = o.CONSTRAINTS | o.DETAILS
TIMES = o.bits([o.LEAVE_AT, o.ARRIVE_BY])
ROUTE = o.by_domain(dict.fromkeys((o.TAXI, o.TRAIN), (o.DEPARTURE, o.DESTINATION)))
# What must be known before a booking. A train's day is a constraint, and no detail.
NEEDED = o.DETAILS | ROUTE | o.by_domain({o.TRAIN: [o.DAY]})
# The slot by which a row is offered. The police and taxis have none.
_NAMED_BY = {
    **dict.fromkeys(o.members(o.VENUES), o.NAME),
    o.TRAIN: o.TRAIN_ID,
    o.HOSPITAL: o.DEPARTMENT,
}
NAME_SLOT = np.array([_NAMED_BY.get(domain, o.NO_SLOT) for domain in range(len(o.DOMAIN_NAMES))])

_MOST_BOOKED = 9  # people, or nights


@kernel
def is_possible(domain: int, slot: int, value: int) -> bool:
    """Say whether a slot can take a value, as 500 people or a day that is no day cannot."""
    if value == DONT_CARE:
        return bool(NEEDED[domain] >> slot & 1 == 0)
    if slot == o.DAY:
        return MONDAY <= value < MONDAY + 7
    if slot == o.PEOPLE or slot == o.STAY:
        return DIGIT < value <= DIGIT + _MOST_BOOKED
    if slot == o.TIME or slot == o.LEAVE_AT or slot == o.ARRIVE_BY:
        return is_time(value)
    return True


@kernel
def draw_value(random: Record, db: Database, domain: int, slot: int) -> int:
    """Draw a value that a user might give."""
    if slot == o.DAY:
        return MONDAY + below(random, 7)
    if slot == o.PEOPLE or slot == o.STAY:
        return DIGIT + 1 + below(random, 8)
    if slot == o.TIME or slot == o.LEAVE_AT or slot == o.ARRIVE_BY:
        return MIDNIGHT + 10 * 60 + 15 * below(random, 44)
    if domain == o.TAXI:
        venue = (o.ATTRACTION, o.HOTEL, o.RESTAURANT)[below(random, 3)]
        return cell(db, venue, below(random, db.size[venue]), o.NAME)
    return cell(db, domain, below(random, db.size[domain]), slot)
