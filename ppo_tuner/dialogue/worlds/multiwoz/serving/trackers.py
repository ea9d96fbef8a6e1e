"""The trackers of both layouts, behind one interface, on a stand-in for the database.

A tracker needs to know only how many rows match, and which values no row has. The rows themselves
are the back end's, and the responder puts their cells into the acts.
"""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from ppo_tuner.dialogue.acts import Act
from ppo_tuner.dialogue.compiled import Record, entry
from ppo_tuner.dialogue.environment import SYSTEM, Observation
from ppo_tuner.dialogue.worlds.batch import blank_observation
from ppo_tuner.dialogue.worlds.multiwoz import plain
from ppo_tuner.dialogue.worlds.multiwoz.codec import read_acts
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.database import NO_ROW, Database
from ppo_tuner.dialogue.worlds.multiwoz.data.values import EMPTY
from ppo_tuner.dialogue.worlds.multiwoz.realistic import actions as full_actions
from ppo_tuner.dialogue.worlds.multiwoz.realistic import dialogues as loop
from ppo_tuner.dialogue.worlds.multiwoz.realistic import features as full_features
from ppo_tuner.dialogue.worlds.multiwoz.realistic import plain as full_plain
from ppo_tuner.dialogue.worlds.multiwoz.realistic import vocabulary as v
from ppo_tuner.dialogue.worlds.multiwoz.serving.memory import OTHER_ROW, SEEN_ROWS, Words
from ppo_tuner.dialogue.worlds.multiwoz.system import actions, features
from ppo_tuner.dialogue.worlds.multiwoz.system import tracker as basic
from ppo_tuner.dialogue.worlds.multiwoz.turn import ACTS

_NO_CELLS = np.zeros((SEEN_ROWS, o.SLOTS), np.int64)
_ZEROS, _ONLY = np.zeros(o.DOMAINS, np.int64), np.zeros(1, np.int64)
_EMPTY_SET = o.DOMAINS  # the sets before it hold each domain's matches


def stand_in(
    db: Database, counts: Sequence[int], unmatched: Sequence[tuple[int, int, int]], values: int
) -> Database:
    """Return a database in which every search finds a domain's count of blank rows.

    `unmatched` lists the domains, slots and values that find none. There are `values` codes.
    """
    size = np.minimum(counts, SEEN_ROWS)
    row_sets = np.array([[(1 << count) - 1] for count in (*size.tolist(), 0)])
    set_of = np.empty((*db.set_of.shape[:2], values), np.int32)
    set_of[:] = np.arange(o.DOMAINS)[:, None, None]
    for domain, slot, value in unmatched:
        searched = o.members(o.CONSTRAINTS[domain] & o.COLUMNS[domain])
        set_of[domain, searched.index(slot), value] = _EMPTY_SET
    return db._replace(
        cells=_NO_CELLS,
        start=_ZEROS,
        size=size,
        row_sets=row_sets,
        nonempty=np.arange(len(row_sets)) != _EMPTY_SET,
        set_of=set_of,
        binned=_ZEROS,
    )


class Tracking(Protocol):
    """One layout's tracker. Each `tracker` is an array of one record."""

    name: str
    book_act: int  # its column among the acts
    follows_replies: bool  # such as a yes, or a request for another row

    def start(self, db: Database) -> np.ndarray:
        """Return the tracker of a new dialogue."""

    def place_row(self, tracker: np.ndarray, domain: int, place: int | None) -> None:
        """Say where a new search has the row under discussion. None means that it is gone."""

    def hear(
        self, db: Database, tracker: np.ndarray, acts: Sequence[Act], words: Words
    ) -> Observation:
        """Take the user's turn."""

    def speak(
        self, db: Database, tracker: np.ndarray, chosen: np.ndarray, words: Words
    ) -> list[Act]:
        """Take the system's turn. Its facts, counts and references are blanks."""

    def cursor(self, tracker: np.ndarray, domain: int) -> int | None:
        """Return the place among the results of the row that the system speaks of, if it chose."""

    def set_booking(
        self, tracker: np.ndarray, domain: int, details: Mapping[int, int] | None, *, is_here: bool
    ) -> None:
        """Correct what stands booked: nothing, or details on the present row or on another."""

    def has_booking(self, tracker: np.ndarray, domain: int) -> bool:
        """Say whether the next booking in the domain would amend an earlier one."""


class FullTracking:
    """The `Tracking` of the full layout."""

    name, follows_replies = "full", True
    book_act = full_actions.ACT_NAMES.index("book")

    def start(self, db: Database) -> np.ndarray:
        states = np.zeros(1, loop.STATE)
        loop.start_trackers(db, states, _ONLY)
        return states["tracker"].copy()

    def place_row(self, tracker: np.ndarray, domain: int, place: int | None) -> None:
        tracker["row"][0, domain] = NO_ROW if place is None else place

    def hear(
        self, db: Database, tracker: np.ndarray, acts: Sequence[Act], words: Words
    ) -> Observation:
        states, obs = np.zeros(1, loop.STATE), blank_observation(full_features.LAYOUT, 1)
        states["tracker"], heard = tracker, states[0]["heard"]
        heard["acts"]["count"] = len(acts)
        for nth, act in enumerate(acts):
            heard["acts"]["items"][nth] = full_plain.code_user_act(words, act)
            heard["confidences"][nth] = act.confidence
        loop.track_person(db, states)
        loop.show_systems(states, obs)
        tracker[:] = states["tracker"]
        return obs

    def speak(
        self, db: Database, tracker: np.ndarray, chosen: np.ndarray, words: Words
    ) -> list[Act]:
        states = np.zeros(1, loop.STATE)
        states["tracker"] = tracker
        loop.play_systems(db, states, _ONLY, chosen)
        tracker[:] = states["tracker"]
        return full_plain.as_acts(words, states[0]["said"], SYSTEM)

    def cursor(self, tracker: np.ndarray, domain: int) -> int | None:
        return max(int(tracker["row"][0, domain]), 0)

    def set_booking(
        self, tracker: np.ndarray, domain: int, details: Mapping[int, int] | None, *, is_here: bool
    ) -> None:
        record = tracker[0]
        record["booking"][domain] = -1 if details is None else 0
        record["booked_row"][domain] = record["row"][domain] if is_here else OTHER_ROW
        for slot, value in (details or {}).items():
            record["booked"][domain, slot] = value

    def has_booking(self, tracker: np.ndarray, domain: int) -> bool:
        return bool(tracker["booking"][0, domain] >= 0)


@entry
def _start(db: Database, tracker: Record) -> None:
    basic.start_tracker(db, tracker)


@entry
def _hear(db: Database, tracker: Record, said: Record, obs: Observation) -> None:
    basic.track_user(db, tracker, said)
    features.write_features(tracker, obs.features[0])
    actions.write_mask(tracker, obs.mask[0])


@entry
def _speak(db: Database, tracker: Record, packed: np.ndarray, said: Record) -> None:
    actions.write_turn(db, tracker, packed, said)
    basic.track_system(tracker, said)


class BasicTracking:
    """The `Tracking` of the basic layout. Its note of a told reference stands for a booking."""

    name, follows_replies = "basic", False
    book_act = actions.ACT_NAMES.index("booking.Book.ref")

    def start(self, db: Database) -> np.ndarray:
        tracker = np.zeros(1, basic.TRACKER)
        _start(db, tracker[0])
        return tracker

    def place_row(self, tracker: np.ndarray, domain: int, place: int | None) -> None:
        tracker["first_match"][0, domain] = OTHER_ROW if place is None else 0

    def hear(
        self, db: Database, tracker: np.ndarray, acts: Sequence[Act], words: Words
    ) -> Observation:
        said, obs = np.zeros(1, ACTS)[0], blank_observation(features.LAYOUT, 1)
        for act in acts:
            domain, intent, slot, value = full_plain.code_user_act(words, act)
            if intent == o.BOOK:
                self.set_booking(tracker, domain, None, is_here=False)
            if intent in (o.INFORM, o.REQUEST, o.BOOK):
                is_refused = intent == o.INFORM and not v.is_possible(domain, slot, value)
                intent = o.REQUEST if intent == o.REQUEST else o.INFORM
                said["items"][said["count"]] = domain, intent, slot, EMPTY if is_refused else value
                said["count"] += 1
        _hear(db, tracker[0], said, obs)
        return obs

    def speak(
        self, db: Database, tracker: np.ndarray, chosen: np.ndarray, words: Words
    ) -> list[Act]:
        said, topic = np.zeros(1, ACTS)[0], o.DOMAIN_NAMES[tracker["topic"][0]]
        _speak(db, tracker[0], actions.pack_acts(chosen[0]), said)
        acts = plain.as_acts(read_acts(words, said), SYSTEM)
        return [
            act if act.service or act.kind == "req_more" else act._replace(service=topic)
            for act in acts
        ]

    def cursor(self, tracker: np.ndarray, domain: int) -> int | None:
        return None

    def set_booking(
        self, tracker: np.ndarray, domain: int, details: Mapping[int, int] | None, *, is_here: bool
    ) -> None:
        told = tracker["notes"][0, basic.TOLD]
        told[domain] = told[domain] & ~(1 << o.REF) | (details is not None) << o.REF

    def has_booking(self, tracker: np.ndarray, domain: int) -> bool:
        return bool(tracker["notes"][0, basic.TOLD, domain] >> o.REF & 1)
