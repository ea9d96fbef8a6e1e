"""One service's part of a session: a frame, stored as JSON in the service's own words.

Values are stored as text, and get their codes anew in each turn. So a state outlives a change of
the tables, and can hold rows that no table has.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.acts import DONT_CARE, REFERENCE
from ppo_tuner.dialogue.compiled import bits, members
from ppo_tuner.dialogue.schema import EMPTY, MAX_SLOTS, NOTHING
from ppo_tuner.dialogue.serving.service import Service
from ppo_tuner.dialogue.serving.state import State
from ppo_tuner.dialogue.simulation import frame as f
from ppo_tuner.dialogue.simulation.confidence import CERTAIN
from ppo_tuner.dialogue.values import folded

Row = dict[str, str]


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
        self.refused: list[Row] = []  # the last few that the back end has turned down
        self.passed: State | None = None  # a row that was just refused, with the wishes for it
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
        self.refused = stored.get("refused", [])
        if passed := stored.get("passed"):
            self.passed = passed
            self.cells(passed["row"] | passed["wishes"])
        if stored["intents"].get("transaction") in service.changes and not frame["has_booking"]:
            raise KeyError("booking to change")

    @property
    def belief(self) -> Row:
        return self.named(self.frame["belief"])

    @property
    def row(self) -> Row:
        return self.named(self.frame["row"])

    @property
    def required(self) -> Sequence[str]:
        """The slots without which its search cannot be made."""
        search = self.service.intent_names.get(int(self.frame["search"]), "")
        return self.service.required.get(search, ())

    @property
    def is_changing(self) -> bool:
        return self.service.intent_names.get(int(self.frame["transaction"])) in self.service.changes

    @property
    def is_booking(self) -> bool:
        return bool(self.frame["transaction"] != NOTHING) and not self.is_changing

    @property
    def doubts_a_yes(self) -> bool:
        """Whether the user has just agreed to a transaction, but not surely enough."""
        return bool(self.frame["user_flags"] >> t.AFFIRM & 1 and self.frame["yeses"])

    @property
    def name_slot(self) -> str | None:
        """The slot by which the rows of the search in hand are offered."""
        return self.service.name_slots.get(int(self.frame["search"]))

    @property
    def misses_a_name(self) -> bool:
        """Whether the user has named a thing that exists, and a failed search would be for it."""
        service, belief = self.service, self.belief
        wishes = [
            s for s in service.names_of(service.searched) if belief.get(s, DONT_CARE) != DONT_CARE
        ]
        if (slot := self.name_slot) not in wishes or not service.names & service.bits(slot):
            return False
        return len(wishes) > 1 and folded(belief[slot]) in service.slot(slot).spellings

    def believe(self, values: Mapping[str, str]) -> None:
        for slot, value in values.items():
            place = self.service.places[slot]
            self.frame["belief"][place], self.frame["confidence"][place] = self.code(value), CERTAIN

    def forget(self, slots: Iterable[str]) -> None:
        self.frame["belief"][[self.service.places[slot] for slot in slots]] = EMPTY

    def turn_back_to(self, passed: State) -> None:
        """Take up a refused row again. It has to be named anew."""
        self.believe(passed["wishes"])
        self.frame["row"], self.cursor = self.cells(passed["row"]), 0
        self.frame["named"] = self.frame["told"] = 0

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
        row = self.row
        return all(row.get(slot) == self.booking.get(slot) for slot in self.service.naming)

    def add_booking(self, values: dict[str, str]) -> None:
        row = self.row if self.service.naming else {}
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
            "passed": self.passed,
            "refused": self.refused,
        }


def _among(name: str, names: tuple[str, ...]) -> str:
    if name not in names:
        raise KeyError(name)
    return name
