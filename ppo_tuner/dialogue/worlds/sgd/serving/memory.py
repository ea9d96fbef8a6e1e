"""One service's part of a session: a frame, stored as JSON in the service's own words.

Values are stored as text, and get their codes anew in each turn. So a state outlives a change of
the tables, and can hold rows that no table has.
"""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ppo_tuner.dialogue.compiled import bits, members
from ppo_tuner.dialogue.worlds.sgd.data.corpus import MAX_SLOTS, NOTHING
from ppo_tuner.dialogue.worlds.sgd.realistic import frame as f
from ppo_tuner.dialogue.worlds.sgd.serving.service import Service

FORMAT = 1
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
    booking: dict[str, str]
    unsettled: list[dict[str, str]]


class StoredSession(BaseModel):
    """The shape of a session's state."""

    model_config = ConfigDict(extra="forbid")

    format: Literal[1]
    service: str | None
    frames: dict[str, _StoredFrame]


class Memory:
    """A frame as a record for the kernels, with the texts of its values."""

    def __init__(self, service: Service, stored: dict[str, Any] | None) -> None:
        """Raises KeyError if `stored` names something that the service lacks."""
        self.service, self.array = service, np.zeros(1, f.FRAME)
        self.frame = frame = self.array[0]
        self._codes = dict(service.fixed_codes)
        self._texts = {code: text for text, code in self._codes.items()}
        self.cursor = 0  # of the row, among the search's results
        self.booking: dict[str, str] = {}  # the last one's values and reference
        self.unsettled: list[dict[str, str]] = []  # bookings whose outcome nobody knows
        for name in f.INTENTS:
            frame[name] = NOTHING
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
        self.cursor, self.booking = stored["cursor"], stored["booking"]
        self.unsettled = stored["unsettled"]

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

    def stored(self) -> dict[str, Any]:
        service, fields = (
            self.service,
            dict(zip(f.FRAME.names or (), self.frame.item(), strict=True)),
        )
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
            "booking": self.booking,
            "unsettled": self.unsettled,
        }


def _among(name: str, names: tuple[str, ...]) -> str:
    if name not in names:
        raise KeyError(name)
    return name
