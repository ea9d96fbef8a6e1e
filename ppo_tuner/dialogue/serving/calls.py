"""Makes the calls that a frame waits for, and gives it their answers."""

import contextlib
import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ppo_tuner.common.text import readable
from ppo_tuner.dialogue import acts as a
from ppo_tuner.dialogue.acts import BOOK, CANCEL, DONT_CARE, REFERENCE, UNAVAILABLE, UNSETTLED
from ppo_tuner.dialogue.compiled import members
from ppo_tuner.dialogue.schema import NOTHING
from ppo_tuner.dialogue.serving import steps
from ppo_tuner.dialogue.serving.backends import (
    BackendError,
    CallContext,
    Desk,
    Found,
    NoRoomError,
    PastError,
    Refused,
    read_row,
)
from ppo_tuner.dialogue.serving.memory import Memory, Row
from ppo_tuner.dialogue.serving.state import State, now_of
from ppo_tuner.dialogue.simulation import frame as f
from ppo_tuner.dialogue.turn import CLOSINGS
from ppo_tuner.dialogue.values import tidy
from ppo_tuner.dialogue.wishes import is_plain

_LOOKED_AT = 20  # results among which the row under discussion is sought
_COMPARED = 200  # results among which the nearest in time is sought
_LONGEST_REASON = 300  # characters


class Refusal(NamedTuple):
    """Why a call came to nothing, and for which row."""

    cause: str | None  # NO_ROOM, PAST, or None for the back end's own
    row: Mapping[str, str]
    left: int = 0
    reason: str = ""


def _refusal(error: Refused, row: Row) -> Refusal:
    if isinstance(error, NoRoomError):
        return Refusal(a.NO_ROOM, row, error.left)
    if isinstance(error, PastError):
        return Refusal(a.PAST, row)
    return Refusal(None, row, reason=readable(tidy(str(error)), _LONGEST_REASON))


def values_of(intent: np.void, memory: Memory) -> dict[str, str]:
    """Return the values that a call gets, as `frame.call_values` does for the kernels."""
    is_change, believed = intent["changed"] != NOTHING, memory.belief
    row = memory.booking if is_change else memory.row
    values = {REFERENCE: row[REFERENCE]} if is_change else memory.named(intent["defaults"])
    for place in members(intent["parameters"]):
        slot = memory.service.slot_names[place]
        value = (row if intent["bound"] >> place & 1 else believed).get(slot, DONT_CARE)
        if value != DONT_CARE:
            values[slot] = value
    return {slot: value for slot, value in values.items() if value != DONT_CARE}


class Calls:
    """The calls of one exchange. `session` is its state, whose count of calls is kept up."""

    def __init__(self, intents: np.ndarray, memory: Memory, desk: Desk, session: State) -> None:
        self._intents, self._memory, self._desk, self._session = intents, memory, desk, session
        self._frame, self._service = memory.frame, memory.service
        self._context = CallContext(session["user"], None, now_of(session))
        self.fault: str | None = None  # UNAVAILABLE or UNSETTLED
        self.refusal: Refusal | None = None
        self.given_up: list[str] = []  # the wishes that the row on offer does not meet
        self.uniform: list[str] = []  # columns in which all rows of the wanted name agree

    def make(self) -> None:
        frame, terms = self._frame, self._service.terms
        if frame["calls"] >> f.TRANSACT & 1:
            self._transact()
            return
        counted = self._service.details & frame["informed"]
        counted |= self._service.bits(terms.places) & frame["requested"]
        is_settled = frame["has_row"] and frame["searched"] and self._can_offer
        try:
            if frame["calls"]:
                self._search()
            elif terms.places and is_settled and (counted or self._is_newly_booking):
                self._count_again()
        except (BackendError, Refused) as error:
            if not frame["searched"]:
                self._postpone()
            self.fault = UNAVAILABLE
            self.refusal = _refusal(error, {}) if isinstance(error, Refused) else None
        if self._memory.is_booking and not self._desk.can_resend:
            values = values_of(self._intents[frame["transaction"]], self._memory)
            if values in self._memory.unsettled:  # so it asks for no yes that it could not act on
                self.fault, frame["failed"] = self.fault or UNSETTLED, 1

    @property
    def _can_offer(self) -> bool:
        """Not if the reply must ask for something, or the user only takes leave."""
        closes = self._frame["user_flags"] & CLOSINGS and not self._frame["informed"]
        return not (self._frame["owed"] or closes)

    @property
    def _is_newly_booking(self) -> bool:
        return self._memory.is_booking and not self._frame["turns"]

    @property
    def _room(self) -> int:
        """The places that a row must have."""
        return self._service.places_taken(self._memory.belief if self._memory.is_booking else {})

    @property
    def _name_slot(self) -> str:
        return self._memory.name_slot or ""

    @property
    def _search_intent(self) -> int:
        """A session that began with a booking's reference has a row, yet has made no search."""
        search = int(self._frame["search"])
        return self._service.first_intent if search == NOTHING else search

    def _answer(self, effect: int, count: int, row: Row) -> None:
        steps.take_answer(self._intents, self._memory.array, effect, count, self._memory.cells(row))

    def _find(self, wishes: Mapping[str, str], room: int) -> Found:
        intent = self._service.intent_names[self._search_intent]
        return self._desk.search(self._service, intent, wishes, room, self._context)

    def _read(self, rows: Found, place: int) -> Row:
        search = self._intents[self._search_intent]
        row = read_row(rows[place], self._service, self._name_slot if search["lookup"] else None)
        told = self._service.names_of(search["facts"])
        return {slot: text for slot, text in row.items() if slot in told}

    def _first(self, rows: Found, most: int) -> Iterator[Row]:
        return (self._read(rows, at) for at in range(min(len(rows), most)))

    def _is_same(self, row: Row, other: Row) -> bool:
        """Places come and go."""
        blank = {str(self._service.terms.places): ""}
        return row | blank == other | blank

    def _search(self) -> None:
        search = self._intents[self._frame["search"]]
        wishes, held = values_of(search, self._memory), self._memory.row
        wants_next = bool(self._frame["calls"] >> f.NEXT_ROW & 1)
        rows: Found = []
        if self._memory.is_booking and self._service.terms.key and held and not wants_next:
            # Another day at the read-back means the same thing on that day, if there is one.
            rows = self._find({self._name_slot: held[self._name_slot]} | wishes, self._room)
        rows = rows if len(rows) else self._find(wishes, self._room)
        if len(rows):
            effect, row = self._choose(rows, wants_next)
            self._answer(effect, len(rows), row)
            if self._service.terms.key and self._name_slot in wishes and len(rows) <= _LOOKED_AT:
                read = list(self._first(rows, _LOOKED_AT))
                self.uniform = [slot for slot in row if all(r.get(slot) == row[slot] for r in read)]
        elif not (self._service.terms.places and len(full := self._find(wishes, 0))):
            if not self.given_up and self._falls_back_on_name(wishes):
                self._search()
            else:
                self._answer(steps.KEEP_ROW, 0, {})
        elif not self._can_offer:
            self._postpone()
        else:
            self._refuse_for_room(self._read(full, 0))

    def _postpone(self) -> None:
        """Leave the search to the next turn."""
        self._answer(steps.KEEP_ROW, 0, {})
        self._frame["searched"] = self._frame["notices"] = 0

    def _falls_back_on_name(self, wishes: Row) -> bool:
        if is_plain(wishes.get(self._name_slot, "")):
            self.given_up = self._service.names_of(
                steps.fall_back_on_name(self._intents, self._memory.array)
            )
        return bool(self.given_up)

    def _choose(self, rows: Found, wants_next: bool) -> tuple[int, Row]:
        """Move the cursor. Return the effect on the frame, and the row there."""
        frame, memory = self._frame, self._memory
        told = self._service.names_of(self._intents[frame["search"]]["facts"])
        held = {slot: text for slot, text in memory.row.items() if slot in told}
        places = [memory.cursor, *range(_LOOKED_AT)] if frame["has_row"] else []
        same = (at for at in places if at < len(rows) and self._is_same(self._read(rows, at), held))
        if (found := next(same, None)) is None:
            # Its cells may have changed, so an alternative is still a later row.
            is_same_search = wants_next and frame["searched"]
            memory.cursor = (memory.cursor + 1) % len(rows) if is_same_search else 0
            return steps.NEW_ROW, self._read(rows, memory.cursor)
        memory.cursor = found
        if not wants_next:
            return steps.KEEP_ROW, held
        if found + 1 == len(rows) and (found == 0 or not frame["exhausted"]):
            return steps.NO_OTHER_ROW, held
        memory.cursor = (found + 1) % len(rows)
        return steps.NEW_ROW, self._read(rows, memory.cursor)

    def _count_again(self) -> None:
        """Others may have booked since the row was found."""
        service, held = self._service, self._memory.row
        rows = self._find({slot: held[slot] for slot in service.naming if slot in held}, 0)
        row = next((row for row in self._first(rows, _LOOKED_AT) if self._is_same(row, held)), held)
        self._frame["row"] = self._memory.cells(row)
        if self._memory.is_booking and not service.has_room(row, self._room):
            self._refuse_for_room(row)

    def _refuse_for_room(self, row: Row) -> None:
        left = self._service.places_left(row) or 0
        self.refusal = Refusal(a.NO_ROOM, row, left)
        self._go_on_from(row, could_suit=left > 0)

    def _go_on_from(self, refused: Row, could_suit: bool) -> None:
        """Turn to the nearest row that is free. The refused one `could_suit` other details."""
        frame, memory = self._frame, self._memory
        wishes = values_of(self._intents[frame["search"]], memory)
        passed = [refused, *memory.refused]
        for kept in self._loosened(wishes):
            rows = self._find(kept, self._room)
            read = self._first(rows, _COMPARED)
            if others := [r for r in read if not any(self._is_same(r, each) for each in passed)]:
                self.given_up = [slot for slot in wishes if slot not in kept]
                memory.passed = {"row": refused, "wishes": wishes} if could_suit else None
                memory.forget(self.given_up)
                nearest = min(others, key=lambda row: self._service.distance(refused, row))
                memory.cursor = others.index(nearest)
                self._answer(steps.NEW_ROW, len(rows), nearest)
                return
        is_for_room = self.refusal is not None and self.refusal.cause == a.NO_ROOM
        if is_for_room and could_suit:
            self._answer(steps.NEW_ROW, 1, refused)
            frame["named"], frame["owed"] = 1, self._service.bits(self._service.terms.takes)
            memory.forget([str(self._service.terms.takes)])
        elif not could_suit:
            notices = frame["notices"]
            self._answer(steps.KEEP_ROW, 0, {})
            frame["notices"] = notices

    def _loosened(self, wishes: Row) -> Iterator[Row]:
        """Yield the wishes, and then with less: the time, the day, the name, or all those."""
        when, seen = self._service.terms.when, []
        required = self._memory.required
        for dropped in (), when[1:], when, (self._name_slot,), (self._name_slot, *when):
            kept = {slot: wish for slot, wish in wishes.items() if slot not in dropped}
            if self._name_slot not in kept:  # the row's own values stand in for its name
                row = self._memory.row
                kept = {slot: row[slot] for slot in required if slot in row} | kept
            is_complete = self._name_slot in kept or all(slot in kept for slot in required)
            if is_complete and kept not in seen:
                seen.append(kept)
                yield kept

    def _transact(self) -> None:
        """A call that went wrong may have taken effect, so it is resent only under its key."""
        memory, service, intent = self._memory, self._service, self._frame["transaction"]
        name, values = service.intent_names[intent], values_of(self._intents[intent], memory)
        moves_on = self._memory.is_booking and bool(service.naming)
        row = None
        if values in memory.unsettled and not self._desk.can_resend:
            self.fault = UNSETTLED
        else:
            row = self._send(name, values)
        if row is not None:
            reference = {REFERENCE: row.pop(REFERENCE)} if REFERENCE in row else {}
            if name in service.changes:
                memory.change_booking(None if name == CANCEL else values | reference)
            else:
                memory.add_booking(values | reference)
        self._answer(steps.FAILED if row is None else steps.SUCCEEDED, 0, row or {})
        if self.fault and self._desk.can_resend:
            self._frame["failed"] = 0
        elif self.refusal and moves_on:
            if self.refusal.cause is None:  # the places of others are counted anew each time
                memory.refused = [*memory.refused, memory.row][-_LOOKED_AT:]
            is_over = self.refusal.cause and not self.refusal.left
            with contextlib.suppress(BackendError, Refused):  # the refusal is still worth saying
                self._go_on_from(memory.row, could_suit=not is_over)

    def _send(self, intent: str, values: Row) -> Row | None:
        memory, service, sent = self._memory, self._service, self._session["sent"]
        digest = _digest(service.name, intent, sorted(values.items()))
        call = self._context._replace(key=_digest(self._session["id"], digest, sent.get(digest, 0)))
        row = None
        try:
            if len(rows := self._desk.transact(service, intent, values, call)):
                row = read_row(rows[0], service, REFERENCE if intent == BOOK else None)
            else:
                self.refusal = Refusal(None, values)
        except Refused as error:
            self.refusal = _refusal(error, values)
        except BackendError:
            self.fault = UNSETTLED
        memory.unsettled = [each for each in memory.unsettled if each != values]
        if self.fault:
            memory.unsettled.append(values)
        else:  # the same values again are then another transaction
            self._session["sent"] = sent | {digest: sent.get(digest, 0) + 1}
        return row


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]
