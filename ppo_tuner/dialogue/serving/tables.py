"""The default back end, which answers from a dataset's tables and keeps count of their places."""

import secrets
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from ppo_tuner.dialogue.acts import CANCEL, REFERENCE
from ppo_tuner.dialogue.data.dataset import Offering
from ppo_tuner.dialogue.schema import NOTHING
from ppo_tuner.dialogue.serving.backends import CallContext, Found, NoRoomError, PastError
from ppo_tuner.dialogue.serving.service import Service, minutes_of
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

    def __init__(self, offering: Offering, services: Sequence[Service]) -> None:
        self._rows, self._intents, self._names = offering.rows, offering.intents, offering.names
        self._lock = threading.Lock()
        self._answers: dict[str | None, Found] = {}  # by the call's key
        self._held: dict[str, tuple[int, int] | None] = {}  # a row and its places, by reference
        self._left = {
            own.name: self._column(own, own.terms.places) for own in services if own.terms.places
        }
        self._starts = {own.name: self._starts_of(own) for own in services if own.terms.when}
        for service in services:  # so that no user waits for an index
            for name in service.naming if service.searches else ():
                self._rows.column(service.first_intent, service.places[name])

    def _column(self, service: Service, name: str) -> np.ndarray:
        return self._rows.column(service.first_intent, service.places[name]).copy()

    def _starts_of(self, service: Service) -> np.ndarray:
        """A row with no time is open until its day ends."""
        day, *time = service.terms.when
        starts = self._column(service, day)
        if service.slot(day).kind != DATE:
            return starts
        minutes = np.nan_to_num(self._column(service, *time), nan=DAY - 1) if time else DAY - 1
        return np.asarray(starts + minutes)

    def _found(self, service: Service, nth: int, fits: np.ndarray) -> Found:
        first, left = int(self._intents[nth]["first_row"]), self._left.get(service.name)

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
        fits = self._rows.fitting(nth := service.intents[intent], wishes)
        if call.now and service.name in self._starts:
            fits &= ~(self._starts[service.name] < minutes_of(call.now))
        if room and service.name in self._left:
            fits &= ~(self._left[service.name] < room)  # an empty cell sets no limit
        return self._found(service, nth, fits)

    def transact(
        self, service: Service, intent: str, values: Mapping[str, str], call: CallContext
    ) -> Found:
        with self._lock:
            if call.key not in self._answers:
                is_change = self._intents[service.intents[intent]]["changed"] != NOTHING
                make = self._change if is_change else self._book
                self._answers[call.key] = make(service, intent, values, call.now)
            return self._answers[call.key]

    def _take(self, service: Service, rows: np.ndarray, count: int, own: int = 0) -> int:
        """Take places in the first of the rows that has them, beside `own` that are held."""
        if (left := self._left.get(service.name)) is None:
            return int(rows[0])
        if not len(free := rows[~(left[rows] + own < count)]):
            raise NoRoomError(max(int(left[rows].max()) + own, 0))
        left[free[0]] -= count - own
        return int(free[0])

    def _named_rows(self, service: Service, values: Mapping[str, str]) -> np.ndarray:
        naming = {slot: values[slot] for slot in service.naming if slot in values}
        return np.flatnonzero(self._rows.fitting(service.first_intent, naming))

    def _book(
        self, service: Service, intent: str, values: Mapping[str, str], now: datetime | None
    ) -> Found:
        own, reference = self._intents[nth := service.intents[intent]], new_reference()
        if service.naming:
            if not len(rows := self._named_rows(service, values)):
                return []
            if now and service.name in self._starts:
                rows = rows[~(self._starts[service.name][rows] < minutes_of(now))]
            if not len(rows):
                raise PastError
            count = service.places_taken(values)
            self._held[reference] = self._take(service, rows, count), count
            return [{**values, REFERENCE: reference}]
        for slot, value in values.items():  # in SGD, a search's table must hold what is booked
            naming = [
                at
                for at in service.searches
                if self._intents[at]["name"] == 1 << service.places[slot]
            ]
            if naming and not any(self._rows.fitting(at, {slot: value}).any() for at in naming):
                return []
        is_given_any = not own["facts"] & own["parameters"]
        given = self._found(service, nth, self._rows.fitting(nth, {} if is_given_any else values))
        return [{**(given[0] if len(given) else {}), **values, REFERENCE: reference}]

    def _change(
        self, service: Service, intent: str, values: Mapping[str, str], _now: datetime | None
    ) -> Found:
        """A booking that another process made holds none of this one's places."""
        reference = values[REFERENCE]
        if reference in self._held and self._held[reference] is None:  # it has been cancelled
            return [values] if intent == CANCEL else []
        rows = self._named_rows(service, values) if service.naming else np.zeros(0, int)
        row, own = self._held.get(reference) or (next(iter(rows), NOTHING), 0)
        count = 0 if intent == CANCEL else service.places_taken(values)
        if row != NOTHING:
            self._take(service, np.array([row]), count, own)
        self._held[reference] = None if intent == CANCEL else (row, count)
        return [values]
