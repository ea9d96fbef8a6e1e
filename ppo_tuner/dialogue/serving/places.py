"""Counts the places that are left: those in a table, less those of the store's bookings."""

import logging
from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np

from ppo_tuner.dialogue.data.dataset import Offering
from ppo_tuner.dialogue.serving.bookings import Booking, bookings_since
from ppo_tuner.dialogue.serving.ledger import in_own_words
from ppo_tuner.dialogue.serving.service import Service
from ppo_tuner.dialogue.serving.store import Store
from ppo_tuner.dialogue.values import folded

_log = logging.getLogger(__name__)
_MOST_NAMED = 10  # references in a warning


def _rows_by_name(offering: Offering, service: Service) -> dict[tuple[str, ...], int]:
    """Where places are counted, no two rows have the same name and key."""
    table, columns = offering.intents[service.first_intent], []
    for slot in service.naming:
        codes = offering.rows.cells[table["first_row"] : table["end_row"], service.places[slot]]
        texts = {code: folded(offering.names.values[code]) for code in set(codes.tolist()) if code}
        columns.append([texts.get(code, "") for code in codes.tolist()])
    return {name: row for row, name in enumerate(zip(*columns, strict=True))}


class Places:
    """The count for each service that has a capacity. Call it inside a transaction."""

    def __init__(self, offering: Offering, services: Sequence[Service], store: Store) -> None:
        self._store = store
        self._services = {own.name: own for own in services if own.terms.places}
        self._rows = {name: _rows_by_name(offering, own) for name, own in self._services.items()}
        self._capacities = {
            name: offering.rows.column(own.first_intent, own.places[str(own.terms.places)])
            for name, own in self._services.items()
        }
        self._start_over()
        names = offering.names.services
        standing = [booking for booking in self._catch_up() if not booking.is_cancelled]
        strays = [b.reference for b in standing if b.service not in names or self._is_stray(b)]
        if strays:
            _log.warning(
                "The tables no longer have the rows of %d standing bookings, so those take no "
                "places: %s. If you have renamed or moved such a row, take them off its places.",
                len(strays),
                ", ".join(strays[:_MOST_NAMED]),
            )

    def _start_over(self) -> None:
        self._left = {name: column.copy() for name, column in self._capacities.items()}
        self._held: dict[str, tuple[int, int]] = {}  # a row and its places, by reference
        self._revision, self._undone = 0, self._store.undone

    def _is_stray(self, booking: Booking) -> bool:
        service = self._services.get(booking.service)
        if service is None or booking.reference in self._held:
            return False
        return not service.has_begun(in_own_words(service, booking.details), datetime.now())

    def _row(self, service: Service, values: Mapping[str, str]) -> int | None:
        name = tuple(folded(values.get(slot, "")) for slot in service.naming)
        return self._rows.get(service.name, {}).get(name)

    def _catch_up(self) -> list[Booking]:
        """Count what any process has written since the last call, and return that."""
        if self._undone != self._store.undone:
            self._start_over()
        for booking in (written := bookings_since(self._store, self._revision)):
            self._revision = booking.revision
            if service := self._services.get(booking.service):
                self._count(service, booking)
        return written

    def _count(self, service: Service, booking: Booking) -> None:
        left, details = self._left[service.name], in_own_words(service, booking.details)
        if earlier := self._held.pop(booking.reference, None):
            left[earlier[0]] += earlier[1]
        if not booking.is_cancelled and (row := self._row(service, details)) is not None:
            party = details.get(service.terms.takes or "", "")  # it may be older than the capacity
            count = int(party) if party.isdecimal() else booking.places
            self._held[booking.reference] = row, count
            left[row] -= count

    def left(self, service: Service) -> np.ndarray:
        """Return those of each row. NaN, from an empty cell, is no limit."""
        self._catch_up()
        return self._left[service.name]

    def most_for(self, service: Service, values: Mapping[str, str], reference: str) -> float:
        """Return how many a booking may take. It may always keep those that it has."""
        if (row := self._row(service, values)) is None:
            return np.nan
        left = self.left(service)[row]
        return float(np.maximum(left, 0) + self._held.get(reference, (row, 0))[1])
