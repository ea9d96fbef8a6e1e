"""What the system knows. It follows from the acts of both sides, never from the goal."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, has, kernel
from ppo_tuner.dialogue.data.multiwoz.database import (
    NO_ROW,
    Database,
    any_row_has,
    count_matches,
    next_match,
)
from ppo_tuner.dialogue.data.multiwoz.ontology import (
    BOOKING,
    CONSTRAINTS,
    DETAILS,
    DOMAINS,
    GENERAL,
    INFORM,
    NO_DOMAIN,
    REF,
    REQUEST,
    SEARCHED,
    SLOTS,
)
from ppo_tuner.dialogue.data.multiwoz.values import EMPTY

# Kinds of notes. A note is one set of slots a domain.
NOTE_KINDS = 8
(
    USER_INFORMED,  # in the last turn
    USER_REQUESTED,  # in the last turn
    SYSTEM_TOLD,  # in the last turn
    SYSTEM_ASKED,  # in the last turn
    FILLED,  # by the user, at any time
    UNMATCHED,  # filled with a value that no row has, such as "the same day"
    TOLD,  # about the row that now matches first; a reference stays for good
    OPEN,  # requested and not told since
) = range(NOTE_KINDS)

TRACKER = np.dtype(
    [
        ("turns", np.int64),
        ("domain", np.int64),  # the last that the user spoke of
        ("topic", np.int64),  # the last searched one, which booking acts refer to
        ("notes", np.int64, (NOTE_KINDS, DOMAINS)),
        ("matches", np.int64, (DOMAINS,)),
        ("first_match", np.int64, (DOMAINS,)),
        ("belief", np.int32, (DOMAINS, SLOTS)),
    ],
    align=True,
)


@kernel
def start_tracker(db: Database, tracker: Record) -> None:
    tracker.turns = 0
    tracker.domain = tracker.topic = NO_DOMAIN
    for domain in range(DOMAINS):
        tracker.matches[domain], tracker.first_match[domain] = db.size[domain], 0
        if tracker.notes[FILLED, domain]:
            for slot in range(SLOTS):
                tracker.belief[domain, slot] = EMPTY
        for kind in range(NOTE_KINDS):
            tracker.notes[kind, domain] = 0


@kernel
def track_system(tracker: Record, said: Record) -> None:
    notes = tracker.notes
    for domain in range(DOMAINS):
        notes[SYSTEM_TOLD, domain] = notes[SYSTEM_ASKED, domain] = 0
    for index in range(said.count):
        act = said.items[index]
        domain = tracker.topic if act.domain == BOOKING else act.domain
        if domain in (NO_DOMAIN, GENERAL):
            continue
        if act.intent == REQUEST:
            notes[SYSTEM_ASKED, domain] |= 1 << act.slot
        else:
            notes[SYSTEM_TOLD, domain] |= 1 << act.slot
            notes[TOLD, domain] |= 1 << act.slot
            notes[OPEN, domain] &= ~(1 << act.slot)


@kernel
def believe(db: Database, tracker: Record, domain: int, slot: int, value: int) -> None:
    """Store a value. Call `search` once the domain's values are in."""
    tracker.belief[domain, slot] = value
    if value == EMPTY:
        tracker.notes[FILLED, domain] &= ~(1 << slot)
    else:
        tracker.notes[FILLED, domain] |= 1 << slot
    if any_row_has(db, domain, slot, value):
        tracker.notes[UNMATCHED, domain] &= ~(1 << slot)
    else:
        tracker.notes[UNMATCHED, domain] |= 1 << slot


@kernel
def search(db: Database, tracker: Record, domain: int) -> None:
    first = next_match(db, domain, tracker.belief[domain], NO_ROW)
    if first != tracker.first_match[domain]:
        tracker.notes[TOLD, domain] &= 1 << REF
    tracker.first_match[domain] = first
    tracker.matches[domain] = count_matches(db, domain, tracker.belief[domain])


@kernel
def track_user(db: Database, tracker: Record, said: Record) -> None:
    notes = tracker.notes
    tracker.turns += 1
    for domain in range(DOMAINS):
        notes[USER_INFORMED, domain] = notes[USER_REQUESTED, domain] = 0
    for index in range(said.count):
        act = said.items[index]
        domain = act.domain
        if domain >= DOMAINS:
            continue
        tracker.domain = domain
        if has(SEARCHED, domain):
            tracker.topic = domain
        if act.intent == REQUEST:
            notes[USER_REQUESTED, domain] |= 1 << act.slot
            notes[OPEN, domain] |= 1 << act.slot
        elif act.intent == INFORM:
            notes[USER_INFORMED, domain] |= 1 << act.slot
            if has(CONSTRAINTS[domain] | DETAILS[domain], act.slot):
                believe(db, tracker, domain, act.slot, act.value)
    for domain in range(DOMAINS):
        if notes[USER_INFORMED, domain] & CONSTRAINTS[domain]:
            search(db, tracker, domain)
