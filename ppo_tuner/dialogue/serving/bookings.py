"""The default back end's bookings, as the store holds them."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from ppo_tuner.dialogue.acts import REFERENCE
from ppo_tuner.dialogue.serving.store import Store

_SELECT = (
    "SELECT reference, service, details, places, is_cancelled, user, made, changed, revision "
    "FROM bookings"
)


class Booking(NamedTuple):
    """A booking as it now stands."""

    reference: str
    service: str
    details: dict[str, str]  # with the name and key of its row, which may move in its table
    places: int
    is_cancelled: bool
    user: str | None
    made: str  # in local time, with its offset
    changed: str
    revision: int


def _read(store: Store, condition: str, *values: object) -> list[Booking]:
    return [
        Booking(reference, service, json.loads(details), places, bool(is_cancelled), *rest)
        for reference, service, details, places, is_cancelled, *rest in store.run(
            f"{_SELECT} {condition}", *values
        )
    ]


def all_bookings(store: Store) -> list[Booking]:
    """Return them in the order in which they were made."""
    return _read(store, "ORDER BY rowid")


def bookings_since(store: Store, revision: int) -> list[Booking]:
    return _read(store, "WHERE revision > ? ORDER BY revision", revision)


def is_cancelled(store: Store, reference: str) -> bool:
    return any(each.is_cancelled for each in _read(store, "WHERE reference = ?", reference))


def write_booking(
    store: Store, service: str, values: Mapping[str, str], places: int, user: str | None
) -> None:
    """Make or change the booking whose reference is among `values`. No places cancels it."""
    details = {slot: value for slot, value in values.items() if slot != REFERENCE}
    now = datetime.now().astimezone().isoformat(" ", "seconds")
    store.run(
        """INSERT INTO bookings
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, (SELECT ifnull(max(revision), 0) + 1 FROM bookings))
        ON CONFLICT (reference) DO UPDATE SET
            details = json_patch(details, excluded.details), places = excluded.places,
            is_cancelled = excluded.is_cancelled, changed = excluded.changed,
            revision = excluded.revision""",
        *(values[REFERENCE], service, json.dumps(details), places, not places, user, now, now),
    )
