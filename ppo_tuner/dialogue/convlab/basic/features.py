"""The tracker's state as named bits. A name's first part is its group."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, kernel, lowest
from ppo_tuner.dialogue.convlab.basic import tracker as notes
from ppo_tuner.dialogue.convlab.basic.actions import ACT_NAMES
from ppo_tuner.dialogue.data.multiwoz.ontology import (
    BOOKABLE,
    CHOICE,
    COLUMNS,
    CONSTRAINTS,
    DETAILS,
    DOMAIN_NAMES,
    DOMAINS,
    NAME,
    NO_DOMAIN,
    NO_SLOT,
    NOT_BOOK,
    REF,
    SEARCHED,
    SLOT_NAMES,
    bits,
    by_domain,
    members,
)
from ppo_tuner.dialogue.layout import Layout

_SETTABLE = CONSTRAINTS | DETAILS
_REFERENCE = by_domain({domain: [REF] for domain in members(BOOKABLE)})
_RESULT = by_domain({domain: [NO_SLOT, CHOICE] for domain in members(SEARCHED)})
_DECLINES = by_domain({domain: [NOT_BOOK] for domain in members(BOOKABLE)})
_MILESTONES = COLUMNS & bits([NAME]) | _REFERENCE

# Name, kind of note, and the slots that get a bit.
_NOTED = (
    ("user_acts.informed", notes.USER_INFORMED, _SETTABLE | _RESULT | _DECLINES),
    ("user_acts.requested", notes.USER_REQUESTED, COLUMNS),
    ("system_acts.told", notes.SYSTEM_TOLD, _MILESTONES | _RESULT),
    ("system_acts.asked", notes.SYSTEM_ASKED, _SETTABLE),
    ("belief.filled", notes.FILLED, _SETTABLE),
    ("database.unmatched", notes.UNMATCHED, CONSTRAINTS & COLUMNS),
    ("history.told", notes.TOLD, _MILESTONES),
    ("history.open", notes.OPEN, COLUMNS),
)
_SEARCHED_DOMAINS = np.array(members(SEARCHED))
_MATCH_BANDS = ("0", "1", "2+")
_TURN_MARKS = np.array([4, 8, 12, 16])


def _lay_out() -> tuple[np.ndarray, tuple[str, ...]]:
    sources, names = [], []
    for name, kind, slots in _NOTED:
        for domain in range(DOMAINS):
            for slot in members(slots[domain]):
                sources.append((kind, domain, slot))
                names.append(f"{name}.{DOMAIN_NAMES[domain]}.{SLOT_NAMES[slot]}")
    names += [f"user_acts.domain.{name}" for name in DOMAIN_NAMES[:DOMAINS]]
    for domain in _SEARCHED_DOMAINS:
        names += [f"database.matches.{DOMAIN_NAMES[domain]}.{band}" for band in _MATCH_BANDS]
    names += [f"history.past_turn.{mark}" for mark in _TURN_MARKS]
    return np.array(sources), tuple(names)


_SOURCES, FEATURE_NAMES = _lay_out()
LAYOUT = Layout.from_names(FEATURE_NAMES, ACT_NAMES)
_DOMAIN_AT = len(_SOURCES)
_MATCHES_AT = _DOMAIN_AT + DOMAINS
_TURNS_AT = _MATCHES_AT + len(_SEARCHED_DOMAINS) * len(_MATCH_BANDS)
_NOTED_SLOTS = np.array([slots for _, _, slots in sorted(_NOTED, key=lambda noted: noted[1])])
_FEATURE_OF = np.zeros((notes.NOTE_KINDS, DOMAINS, len(SLOT_NAMES)), np.uint16)
_FEATURE_OF[tuple(_SOURCES.T)] = np.arange(len(_SOURCES))


@kernel
def write_features(tracker: Record, features: np.ndarray) -> None:
    """Set this state's bits in `features`, which must be all zeros."""
    for domain in range(DOMAINS):
        noted = 0
        for kind in range(notes.NOTE_KINDS):
            noted |= tracker.notes[kind, domain]
        for kind in range(notes.NOTE_KINDS if noted else 0):
            slots = tracker.notes[kind, domain] & _NOTED_SLOTS[kind, domain]
            while slots:
                features[_FEATURE_OF[kind, domain, lowest(slots)]] = 1
                slots &= slots - 1
    if tracker.domain != NO_DOMAIN:
        features[_DOMAIN_AT + tracker.domain] = 1
    for nth, domain in enumerate(_SEARCHED_DOMAINS):
        # Before the user gives a value there has been no search.
        if tracker.notes[notes.FILLED, domain]:
            band = min(tracker.matches[domain], len(_MATCH_BANDS) - 1)
            features[_MATCHES_AT + nth * len(_MATCH_BANDS) + band] = 1
    for nth, mark in enumerate(_TURN_MARKS):
        features[_TURNS_AT + nth] = tracker.turns > mark
