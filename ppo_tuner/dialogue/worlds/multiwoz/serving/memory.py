"""A session's state: the tracker as JSON, and what the back end has answered in each domain."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.values import FIRST_LISTED, UNLISTED, Lexicon

FORMAT = 1
SEEN_ROWS = 63  # of a search's results; a user who wants more alternatives gets the first again
OTHER_ROW = -2  # in place of a row's number: one that is not among the present results

# The ranges of a tracker's numbers, since kernels use some as indices and check no bounds.
_RANGES = {
    **dict.fromkeys(("domain", "topic", "last_venue"), range(o.NO_DOMAIN, o.DOMAINS)),
    **dict.fromkeys(("row", "first_match", "booked_row"), range(OTHER_ROW, SEEN_ROWS)),
    "booking": range(-1, 1 << 20),
}
_ANY_OTHER = range(1 << o.SLOTS)
_Values = dict[str, str]


class Desk(BaseModel):
    """What has passed between a session and the back end in one domain."""

    model_config = ConfigDict(extra="forbid")

    count: Annotated[int, Field(ge=0)] | None = None  # of the results; None before any search
    cursor: Annotated[int, Field(ge=0)] = 0  # the place of `row` among them
    row: _Values = {}
    booking: _Values = {}  # its values
    reference: str | None = None
    refused: _Values = {}  # the last booking that was not made
    unsettled: list[_Values] = []  # bookings whose outcome nobody knows


class StoredSession(BaseModel):
    """The shape of a session's state."""

    model_config = ConfigDict(extra="forbid")

    format: Literal[1]
    layout: str
    tracker: dict[str, list[tuple[int, int | float | str]]]  # places in a field, and their values
    desks: dict[str, Desk]


class Words(Lexicon):
    """The codes of one turn. Days, digits and times have their own; other texts are numbered."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._fixed, self._own = lexicon, list[str]()

    def __len__(self) -> int:
        return FIRST_LISTED + len(self._own)

    def code(self, text: str) -> int:
        code = self._fixed.code(text)
        if code < FIRST_LISTED and code != UNLISTED:
            return code
        if text not in self._own:
            self._own.append(text)
        return FIRST_LISTED + self._own.index(text)

    def text(self, code: int) -> str:
        is_own = FIRST_LISTED <= code < len(self)
        return self._own[code - FIRST_LISTED] if is_own else self._fixed.text(code)


def store_tracker(tracker: np.ndarray, start: np.ndarray, words: Words) -> dict[str, Any]:
    """Return where a tracker differs from a new one. Values are stored as text."""
    stored = {}
    for name in tracker.dtype.names or ():
        field = tracker[name].ravel()
        if len(places := (field != start[name].ravel()).nonzero()[0]):
            values = field[places].tolist()
            values = map(words.text, values) if field.dtype == np.int32 else values
            stored[name] = [list(pair) for pair in zip(places.tolist(), values, strict=True)]
    return stored


def load_tracker(stored: dict[str, Any], start: np.ndarray, words: Words) -> np.ndarray:
    """Undo `store_tracker`. Raises ValueError or IndexError if it cannot have made `stored`."""
    tracker = start.copy()
    for name, pairs in stored.items():
        field = tracker[name]
        for place, value in pairs:
            if field.dtype == np.int32:
                value = words.code(str(value))
            elif field.dtype == np.int64 and int(value) not in _RANGES.get(name, _ANY_OTHER):
                raise ValueError(f"{name} cannot be {value}")
            field.flat[place] = value
    return tracker
