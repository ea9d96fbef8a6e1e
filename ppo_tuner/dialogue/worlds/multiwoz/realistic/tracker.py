"""What the system knows, and how sure it is. It follows from the acts, never from the goal."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, has, kernel, lowest
from ppo_tuner.dialogue.worlds.confidence import CERTAIN, reinforced
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.database import (
    NO_ROW,
    Database,
    any_row_has,
    count_matches,
    next_match,
)
from ppo_tuner.dialogue.worlds.multiwoz.data.values import DONT_CARE, EMPTY
from ppo_tuner.dialogue.worlds.multiwoz.realistic import vocabulary as v

NO_BOOKING = -1
_GUESSED = 0.5  # the confidence in a value that the user did not give

# Kinds of notes. A note is one set of slots a domain. The first five are about the last turn.
NOTE_KINDS = 14
(
    USER_INFORMED,
    USER_REQUESTED,
    SYSTEM_TOLD,
    SYSTEM_ASKED,
    SYSTEM_CONFIRMED,
    FILLED,
    INDIFFERENT,  # filled with "dontcare"
    DENIED,  # read back, denied, and not given since
    REFUSED,  # last given an impossible value
    UNMATCHED,  # filled with a value that no row has
    ASKED,  # at any time
    TOLD,  # about the present row
    OPEN,  # requested and not told since
    AFFIRMED,  # read back, agreed to, and not changed since
) = range(NOTE_KINDS)

TRACKER = np.dtype(
    [
        ("domain", np.int64),  # the last that the user spoke of; all system acts are about it
        ("turns", np.int64),  # since it came up
        ("user_intents", np.int64),  # of the last turn, as a set
        ("system_intents", np.int64),
        ("least_confidence", np.float64),  # in the user's last turn
        ("booking_set", np.int64),  # domains in which the user has asked for a booking
        ("declined_set", np.int64),
        ("alternative_set", np.int64),  # domains in which the user waits for another row
        ("doubted_set", np.int64),  # domains in which it has asked again for what is booked
        ("bookings", np.int64),  # made so far; each has its number as its reference
        ("places", np.int64, (2,)),  # the last two venues' names that it gave, the later last
        ("last_venue", np.int64),  # the later one's domain
        ("notes", np.int64, (NOTE_KINDS, o.DOMAINS)),
        ("matches", np.int64, (o.DOMAINS,)),
        ("row", np.int64, (o.DOMAINS,)),  # the one under discussion
        ("booking", np.int64, (o.DOMAINS,)),  # the one that a change amends
        ("booked_row", np.int64, (o.DOMAINS,)),
        ("booked", np.int32, (o.DOMAINS, o.SLOTS)),  # its details
        ("belief", np.int32, (o.DOMAINS, o.SLOTS)),
        ("refused", np.int32, (o.DOMAINS, o.SLOTS)),
        ("confidence", np.float64, (o.DOMAINS, o.SLOTS)),
    ],
    align=True,
)


@kernel
def start_tracker(db: Database, tracker: Record) -> None:
    tracker.domain = tracker.last_venue = o.NO_DOMAIN
    tracker.places[0] = tracker.places[1] = EMPTY
    tracker.turns = tracker.user_intents = tracker.system_intents = tracker.bookings = 0
    tracker.booking_set = tracker.declined_set = tracker.alternative_set = tracker.doubted_set = 0
    for domain in range(o.DOMAINS):
        tracker.matches[domain], tracker.row[domain] = db.size[domain], 0
        tracker.booking[domain] = NO_BOOKING
        for slot in range(o.SLOTS):
            tracker.belief[domain, slot] = EMPTY
        for kind in range(NOTE_KINDS):
            tracker.notes[kind, domain] = 0


@kernel
def domain_to_answer(tracker: Record) -> int:
    """Return the domain that the user's last turn was about. A bare greeting is about none."""
    domain: int = o.NO_DOMAIN if tracker.user_intents == 1 << o.GREET else tracker.domain
    return domain


@kernel
def is_named(tracker: Record, domain: int) -> bool:
    """Say whether the user has heard the name of the row under discussion."""
    return has(tracker.notes[TOLD, domain], v.NAME_SLOT[domain])


@kernel
def missing_route(tracker: Record, domain: int) -> int:
    """Return the slots without which there is no train or taxi. A taxi needs one time too."""
    known = tracker.notes[FILLED, domain] & ~tracker.notes[INDIFFERENT, domain]
    missing: int = v.ROUTE[domain] & ~known
    return missing | v.TIMES if domain == o.TAXI and known & v.TIMES == 0 else missing


@kernel
def missing_details(tracker: Record, domain: int) -> int:
    missing: int = v.NEEDED[domain] & ~tracker.notes[FILLED, domain]
    return missing


@kernel
def is_as_booked(tracker: Record, domain: int) -> bool:
    """Say whether the domain has a booking, with the present row and details."""
    if tracker.booking[domain] == NO_BOOKING or tracker.booked_row[domain] != tracker.row[domain]:
        return False
    slots = o.DETAILS[domain]
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        if tracker.booked[domain, slot] != tracker.belief[domain, slot]:
            return False
    return True


@kernel
def is_settled(tracker: Record, domain: int) -> bool:
    """Say whether all is as booked, and the user has not asked for that booking again."""
    return is_as_booked(tracker, domain) and not has(tracker.doubted_set, domain)


@kernel
def _note(tracker: Record, kind: int, slot: int, holds: bool) -> None:
    others = tracker.notes[kind, tracker.domain] & ~(1 << slot)
    tracker.notes[kind, tracker.domain] = others | int(holds) << slot


@kernel
def _believe(db: Database, tracker: Record, slot: int, value: int, confidence: float) -> None:
    """Store a value. An impossible one empties its slot, so that no earlier one is booked."""
    domain = tracker.domain
    # Whoever has chosen two venues and leaves a taxi's route open means to go between them.
    is_open_route = domain == o.TAXI and has(v.ROUTE[domain], slot) and value == DONT_CARE
    if is_open_route and tracker.places[0] != EMPTY:
        value = tracker.places[int(slot == o.DESTINATION)]
        confidence = confidence if value == tracker.belief[domain, slot] else _GUESSED
    possible = v.is_possible(domain, slot, value)
    if value == tracker.belief[domain, slot]:
        confidence = reinforced(tracker.confidence[domain, slot], confidence)
    else:
        _note(tracker, AFFIRMED, slot, False)
    tracker.belief[domain, slot] = value if possible else EMPTY
    tracker.confidence[domain, slot], tracker.refused[domain, slot] = confidence, value
    _note(tracker, USER_INFORMED, slot, True)
    _note(tracker, FILLED, slot, possible)
    _note(tracker, REFUSED, slot, not possible)
    _note(tracker, DENIED, slot, False)
    _note(tracker, INDIFFERENT, slot, possible and value == DONT_CARE)
    _note(tracker, UNMATCHED, slot, possible and not any_row_has(db, domain, slot, value))


@kernel
def _forget_details(tracker: Record) -> None:
    domain = tracker.domain
    for slot in range(o.SLOTS):
        if has(o.DETAILS[domain], slot):
            tracker.belief[domain, slot] = EMPTY
    for kind in range(NOTE_KINDS):
        tracker.notes[kind, domain] &= ~o.DETAILS[domain]


@kernel
def _want_booking(tracker: Record, wanted: bool) -> None:
    bit = 1 << tracker.domain
    tracker.booking_set = tracker.booking_set | bit if wanted else tracker.booking_set & ~bit
    tracker.declined_set = tracker.declined_set & ~bit if wanted else tracker.declined_set | bit
    tracker.doubted_set |= bit
    if not wanted:
        _forget_details(tracker)


@kernel
def _take_answer(tracker: Record, is_yes: bool, confidence: float) -> None:
    """A yes or no is about the values just read back, or else a booking or row just offered."""
    domain = tracker.domain
    slots = tracker.notes[SYSTEM_CONFIRMED, domain]
    if slots == 0 and has(tracker.system_intents, o.OFFER_BOOK):
        _want_booking(tracker, is_yes)
    elif slots == 0 and not is_yes and has(tracker.notes[SYSTEM_TOLD, domain], v.NAME_SLOT[domain]):
        tracker.alternative_set |= 1 << domain
        tracker.user_intents = tracker.user_intents & ~(1 << v.NEGATE) | 1 << v.REQUEST_ALTS
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        before = tracker.confidence[domain, slot]
        after = reinforced(before, confidence) if is_yes else before * (1 - confidence)
        tracker.confidence[domain, slot] = after
        _note(tracker, DENIED, slot, not is_yes)
        _note(tracker, AFFIRMED, slot, is_yes)


@kernel
def _take_act(db: Database, tracker: Record, act: Record, confidence: float) -> None:
    domain, slot = tracker.domain, int(act.slot)
    if act.intent == v.AFFIRM or act.intent == v.NEGATE:
        _take_answer(tracker, act.intent == v.AFFIRM, confidence)
    elif act.intent == o.REQUEST and has(o.COLUMNS[domain], slot):
        _note(tracker, USER_REQUESTED, slot, True)
        _note(tracker, OPEN, slot, True)
    elif act.intent == o.REQUEST and slot == o.REF and has(o.BOOKABLE, domain):
        _want_booking(tracker, True)
    elif act.intent == v.REQUEST_ALTS:
        tracker.alternative_set |= 1 << domain
    elif act.intent == o.NO_BOOK or slot == o.NOT_BOOK:
        _want_booking(tracker, False)
    elif act.intent == o.BOOK and has(o.BOOKABLE, domain):
        if tracker.booking[domain] != NO_BOOKING:  # a further booking starts from nothing
            tracker.booking[domain] = NO_BOOKING
            _forget_details(tracker)
        _want_booking(tracker, True)
    elif act.intent == o.INFORM and has(v.SETTABLE[domain], slot):
        _believe(db, tracker, slot, int(act.value), confidence)
        if has(o.DETAILS[domain], slot):
            _want_booking(tracker, True)


@kernel
def _search(db: Database, tracker: Record, domain: int) -> None:
    """Keep the present row if it still matches, and otherwise take the first that does."""
    row, belief = tracker.row[domain], tracker.belief[domain]
    tracker.matches[domain] = count_matches(db, domain, belief)
    if row == NO_ROW or next_match(db, domain, belief, row - 1) != row:
        tracker.row[domain] = next_match(db, domain, belief, NO_ROW)
        tracker.notes[TOLD, domain] = 0
        tracker.alternative_set &= ~(1 << domain)


@kernel
def track_user(db: Database, tracker: Record, heard: Record) -> None:
    """Take a record of `hearing.HEARD`."""
    tracker.turns += 1
    tracker.user_intents, tracker.least_confidence, tracker.doubted_set = 0, CERTAIN, 0
    for domain in range(o.DOMAINS):
        tracker.notes[USER_INFORMED, domain] = tracker.notes[USER_REQUESTED, domain] = 0
    for index in range(heard.acts.count):
        act, confidence = heard.acts.items[index], heard.confidences[index]
        tracker.user_intents |= 1 << act.intent
        tracker.least_confidence = min(tracker.least_confidence, confidence)
        if act.domain < o.DOMAINS and act.domain != tracker.domain:
            tracker.domain, tracker.turns = act.domain, 0
        if tracker.domain != o.NO_DOMAIN:
            _take_act(db, tracker, act, confidence)
    for domain in range(o.DOMAINS):
        if tracker.notes[USER_INFORMED, domain] & o.CONSTRAINTS[domain]:
            _search(db, tracker, domain)


@kernel
def track_system(tracker: Record, said: Record) -> None:
    notes = tracker.notes
    if said.count == 1 and said.items[0].intent == v.REPEAT:  # the question before still stands
        tracker.system_intents |= 1 << v.REPEAT
        return
    tracker.system_intents = 0
    for domain in range(o.DOMAINS):
        notes[SYSTEM_TOLD, domain] = notes[SYSTEM_ASKED, domain] = 0
        notes[SYSTEM_CONFIRMED, domain] = 0
    for index in range(said.count):
        act = said.items[index]
        domain, bit = act.domain, 1 << act.slot
        tracker.system_intents |= 1 << act.intent
        if act.intent == o.REQUEST:
            notes[SYSTEM_ASKED, domain] |= bit
            notes[ASKED, domain] |= bit
            notes[REFUSED, domain] &= ~bit
        elif act.intent == v.CONFIRM:
            notes[SYSTEM_CONFIRMED, domain] |= bit
        elif act.intent == o.INFORM:
            notes[SYSTEM_TOLD, domain] |= bit
            notes[TOLD, domain] |= bit
            notes[OPEN, domain] &= ~bit
            if act.slot == o.NAME:
                if domain != tracker.last_venue:
                    tracker.places[0] = tracker.places[1]
                tracker.places[1], tracker.last_venue = act.value, domain
            if act.slot == o.CHOICE and tracker.matches[domain] == 1:
                tracker.alternative_set &= ~(1 << domain)
