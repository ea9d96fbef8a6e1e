"""The default back end, which answers from a dataset's tables and books in the store."""

import json
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from ppo_tuner.dialogue.acts import CANCEL, REFERENCE
from ppo_tuner.dialogue.data.dataset import Offering
from ppo_tuner.dialogue.schema import NOTHING
from ppo_tuner.dialogue.serving.backends import CallContext, Found, NoRoomError, PastError
from ppo_tuner.dialogue.serving.bookings import is_cancelled, write_booking
from ppo_tuner.dialogue.serving.places import Places
from ppo_tuner.dialogue.serving.service import Service, minutes_of
from ppo_tuner.dialogue.serving.store import Store
from ppo_tuner.dialogue.slots import DATE
from ppo_tuner.dialogue.values import DAY

_REFERENCE_LETTERS = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ"  # none that looks like another


@dataclass
class _LazyRows(Sequence[Mapping[str, str]]):
    """The matches in a table, each of which becomes a dictionary only when it is read."""

    found: np.ndarray
    read: Callable[[int], Mapping[str, str]]

    def __len__(self) -> int:
        return len(self.found)

    def __getitem__(self, place: Any) -> Any:
        return self.read(int(self.found[place]))


def new_reference() -> str:
    """Draw one of 10^15 references, so that no process needs to know of another's."""
    return "".join(secrets.choice(_REFERENCE_LETTERS) for _ in range(10))


class TableDesk:
    """The `Desk` that searches the tables, and books any of their rows that has room."""

    can_resend = True

    def __init__(self, offering: Offering, services: Sequence[Service], store: Store) -> None:
        self._rows, self._intents, self._names = offering.rows, offering.intents, offering.names
        self._store, self._places = store, Places(offering, services, store)
        self._starts = {own.name: self._starts_of(own) for own in services if own.terms.when}
        for service in services:  # so that no user waits for an index
            for name in service.naming if service.searches else ():
                self._column(service, name)

    def _column(self, service: Service, name: str) -> np.ndarray:
        return self._rows.column(service.first_intent, service.places[name])

    def _starts_of(self, service: Service) -> np.ndarray:
        """A row with no time is open until its day ends."""
        day, *time = service.terms.when
        starts = self._column(service, day)
        if service.slot(day).kind != DATE:
            return starts
        minutes = np.nan_to_num(self._column(service, *time), nan=DAY - 1) if time else DAY - 1
        return np.asarray(starts + minutes)

    def _not_begun(self, service: Service, fits: np.ndarray, now: datetime | None) -> np.ndarray:
        if now and service.name in self._starts:
            return np.asarray(fits & ~(self._starts[service.name] < minutes_of(now)))
        return fits

    def _found(
        self, service: Service, nth: int, fits: np.ndarray, left: np.ndarray | None = None
    ) -> Found:
        first = int(self._intents[nth]["first_row"])

        def read(at: int) -> dict[str, str]:
            cells = zip(service.slot_names, self._rows.cells[first + at].tolist(), strict=False)
            row = {slot: self._names.values[code] for slot, code in cells if code}
            if left is not None and not np.isnan(left[at]):
                row[str(service.terms.places)] = str(max(int(left[at]), 0))
            return row

        return _LazyRows(np.flatnonzero(fits), read)

    def search(
        self, service: Service, intent: str, wishes: Mapping[str, str], room: int, call: CallContext
    ) -> Found:
        nth = service.intents[intent]
        fits = self._not_begun(service, self._rows.fitting(nth, wishes), call.now)
        if not service.terms.places:
            return self._found(service, nth, fits)
        with self._store.transaction():
            left = self._places.left(service)
            return self._found(service, nth, fits & ~(left < room) if room else fits, left)

    def transact(
        self, service: Service, intent: str, values: Mapping[str, str], call: CallContext
    ) -> Found:
        is_change = self._intents[service.intents[intent]]["changed"] != NOTHING
        with self._store.transaction():
            if known := self._store.run("SELECT rows FROM answers WHERE key = ?", call.key):
                return list(json.loads(known[0][0]))
            rows = (self._change if is_change else self._book)(service, intent, values, call)
            self._store.run("INSERT INTO answers VALUES (?, ?)", call.key, json.dumps(rows))
            return rows

    def _take(self, service: Service, values: Mapping[str, str], user: str | None) -> None:
        count = service.places_taken(values)
        if (most := self._places.most_for(service, values, values[REFERENCE])) < count:
            raise NoRoomError(int(most))
        write_booking(self._store, service.name, values, count, user)

    def _book(
        self, service: Service, intent: str, values: Mapping[str, str], call: CallContext
    ) -> Found:
        if service.naming:
            naming = {slot: values[slot] for slot in service.naming if slot in values}
            if not (fits := self._rows.fitting(service.first_intent, naming)).any():
                return []
            if not self._not_begun(service, fits, call.now).any():
                raise PastError
        if (given := {} if service.naming else self._given_row(service, intent, values)) is None:
            return []
        self._take(service, row := {**given, **values, REFERENCE: new_reference()}, call.user)
        return [row]

    def _given_row(
        self, service: Service, intent: str, values: Mapping[str, str]
    ) -> Mapping[str, str] | None:
        """Return what a booking that names no row is given, or None if it cannot be made."""
        own = self._intents[nth := service.intents[intent]]
        for slot, value in values.items():  # in SGD, a search's table must hold what is booked
            naming = [
                at
                for at in service.searches
                if self._intents[at]["name"] == 1 << service.places[slot]
            ]
            if naming and not any(self._rows.fitting(at, {slot: value}).any() for at in naming):
                return None
        is_given_any = not own["facts"] & own["parameters"]
        given = self._found(service, nth, self._rows.fitting(nth, {} if is_given_any else values))
        return given[0] if len(given) else {}

    def _change(
        self, service: Service, intent: str, values: Mapping[str, str], call: CallContext
    ) -> Found:
        """A session may bring a booking from a bot with another store. It is entered here."""
        if is_cancelled(self._store, values[REFERENCE]):
            return [dict(values)] if intent == CANCEL else []
        if intent == CANCEL:
            write_booking(self._store, service.name, values, 0, call.user)
        else:
            self._take(service, values, call.user)
        return [dict(values)]
