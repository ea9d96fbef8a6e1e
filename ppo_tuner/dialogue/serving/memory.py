"""One service's part of a session: a frame, stored as JSON in the service's own words.

Values are stored as text, and get their codes anew in each turn. So a state outlives a change of
the tables, and can hold rows that no table has.
"""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ppo_tuner.dialogue.acts import REFERENCE
from ppo_tuner.dialogue.compiled import bits, members
from ppo_tuner.dialogue.schema import MAX_SLOTS, NOTHING
from ppo_tuner.dialogue.serving.service import Service
from ppo_tuner.dialogue.simulation import frame as f
from ppo_tuner.dialogue.simulation.confidence import CERTAIN
from ppo_tuner.dialogue.stored.multiwoz_sessions import to_frames

FORMAT = 2
State = dict[str, Any]  # of one session, as plain JSON
_Count = Annotated[int, Field(ge=0, lt=2**62)]
_Share = Annotated[float, Field(ge=0, le=1)]


class _StoredFrame(BaseModel):
    model_config = ConfigDict(extra="forbid")

    intents: dict[str, str]
    slots: dict[str, list[str]]
    counts: dict[str, _Count]
    agreement: _Share
    belief: dict[str, tuple[str, _Share]]
    row: dict[str, str]
    cursor: _Count
    unsettled: list[dict[str, str]]


class _StoredBooking(BaseModel):
    model_config = ConfigDict(extra="forbid")

    service: str
    values: dict[str, str]  # with its reference, if it has one
    row: dict[str, str]  # that it is of, where it takes one by name


class _StoredSession(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal[2]
    service: str | None
    frames: dict[str, _StoredFrame]
    bookings: list[_StoredBooking]  # that stand; the last is the one that was last spoken of


class _FirstFrame(_StoredFrame):
    booking: dict[str, str]


class _FirstSession(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal[1]
    service: str | None
    frames: dict[str, _FirstFrame]


def _list_bookings(state: State) -> State:
    """Migrate a state of format 1, in which each frame held its own last booking."""
    state = _FirstSession.model_validate(state).model_dump()
    frames = state["frames"]
    names = sorted(frames, key=lambda name: name == state["service"])
    bookings = [{"service": n, "values": frames[n].pop("booking"), "row": {}} for n in names]
    made = [booking for booking in bookings if booking["values"]]
    return state | {"format": 2, "bookings": made}


def read_state(state: State) -> State:
    """Return a checked copy of a session's state, in the present format. Raises ValueError."""
    if state.get("format") == 1:
        state = to_frames(state) if "tracker" in state else _list_bookings(state)
    checked = _StoredSession.model_validate(state)
    if strays := {booking.service for booking in checked.bookings} - set(checked.frames):
        raise ValueError(f"it has a booking of {strays.pop()}, of which nobody spoke")
    return checked.model_dump(mode="json")


class Memory:
    """A frame as a record for the kernels, with the texts of its values."""

    def __init__(self, service: Service, stored: State | None, bookings: list[State]) -> None:
        """`bookings` are the session's, and that list is kept up to date.

        Raises KeyError if `stored` names something that the service lacks.
        """
        self.service, self.array = service, np.zeros(1, f.FRAME)
        self.frame = frame = self.array[0]
        self._codes = dict(service.fixed_codes)
        self._texts = {code: text for text, code in self._codes.items()}
        self.cursor = 0  # of the row, among the search's results
        self._bookings = bookings
        self.unsettled: list[dict[str, str]] = []  # bookings whose outcome nobody knows
        for name in f.INTENTS:
            frame[name] = NOTHING
        self._show_booking()
        if stored is None:
            return
        for name, intent in stored["intents"].items():
            frame[_among(name, f.INTENTS)] = service.intents[intent]
        for name, slots in stored["slots"].items():
            frame[_among(name, f.SLOT_SETS)] = bits(service.places[slot] for slot in slots)
        for name, count in stored["counts"].items():
            frame[_among(name, f.COUNTS)] = count
        for slot, (value, confidence) in stored["belief"].items():
            place = service.places[slot]
            frame["belief"][place], frame["confidence"][place] = self.code(value), confidence
        frame["agreement"], frame["row"] = stored["agreement"], self.cells(stored["row"])
        self.cursor, self.unsettled = stored["cursor"], stored["unsettled"]
        if stored["intents"].get("transaction") in service.changes and not frame["has_booking"]:
            raise KeyError("booking to change")

    @property
    def bookings(self) -> list[State]:
        """This service's bookings."""
        return [each for each in self._bookings if each["service"] == self.service.name]

    @property
    def booking(self) -> dict[str, str]:
        """The values of the one that was last spoken of, if there is any."""
        return self.bookings[-1]["values"] if self.bookings else {}

    @property
    def holds_booked_row(self) -> bool:
        row = self.named(self.frame["row"])
        return all(row.get(slot) == self.booking.get(slot) for slot in self.service.naming)

    def add_booking(self, values: dict[str, str]) -> None:
        row = self.named(self.frame["row"]) if self.service.naming else {}
        self._bookings.append({"service": self.service.name, "values": values, "row": row})

    def change_booking(self, values: dict[str, str] | None) -> None:
        """Amend the last one to `values`, or with None cancel it. That ends any doubt of it."""
        self._bookings.remove(booking := self.bookings[-1])
        reference = booking["values"][REFERENCE]
        self.unsettled = [each for each in self.unsettled if each.get(REFERENCE) != reference]
        if values:
            self._bookings.append(booking | {"values": values})

    def turn_to_booking(self, booking: State) -> None:
        """Make it the last, and its row the one under discussion, as if found by its name."""
        self._bookings.remove(booking)
        self._bookings.append(booking)
        self._show_booking()
        frame, service = self.frame, self.service
        if service.naming and not (self.holds_booked_row and frame["named"]):
            name = {slot: self.booking[slot] for slot in service.naming}
            frame["row"], frame["belief"] = self.cells(booking["row"] | name), self.cells(name)
            frame["confidence"], frame["facts"], self.cursor = CERTAIN, service.facts, 0
            for field in "told", "open", "asked", "exhausted", "system_flags", "system_confirmed":
                frame[field] = 0
            frame["searched"] = frame["count"] = frame["has_row"] = frame["named"] = 1
        frame["selected"] = 1

    def _show_booking(self) -> None:
        values = {slot: text for slot, text in self.booking.items() if slot in self.service.places}
        self.frame["has_booking"] = REFERENCE in self.booking
        self.frame["booked"] = self.cells(values)

    def code(self, text: str) -> int:
        if text not in self._codes:
            self._codes[text] = code = max(self._texts) + 1
            self._texts[code] = text
        return self._codes[text]

    def text(self, code: int) -> str:
        return self._texts[code]

    def cells(self, row: dict[str, str]) -> np.ndarray:
        cells = np.zeros(MAX_SLOTS, np.int32)
        for slot, text in row.items():
            cells[self.service.places[slot]] = self.code(text)
        return cells

    def named(self, cells: np.ndarray) -> dict[str, str]:
        """Return the filled cells by their slots' names."""
        pairs = zip(self.service.slot_names, cells.tolist(), strict=False)
        return {slot: self._texts[code] for slot, code in pairs if code}

    def stored(self) -> State:
        service = self.service
        fields = dict(zip(f.FRAME.names or (), self.frame.item(), strict=True))
        confidences = fields["confidence"].tolist()
        return {
            "intents": {
                name: service.intent_names[fields[name]]
                for name in f.INTENTS
                if fields[name] != NOTHING
            },
            "slots": {
                name: [service.slot_names[slot] for slot in members(fields[name])]
                for name in f.SLOT_SETS
                if fields[name]
            },
            "counts": {name: fields[name] for name in f.COUNTS if fields[name]},
            "agreement": fields["agreement"],
            "belief": {
                slot: [value, confidences[service.places[slot]]]
                for slot, value in self.named(fields["belief"]).items()
            },
            "row": self.named(fields["row"]),
            "cursor": self.cursor,
            "unsettled": self.unsettled,
        }


def _among(name: str, names: tuple[str, ...]) -> str:
    if name not in names:
        raise KeyError(name)
    return name
