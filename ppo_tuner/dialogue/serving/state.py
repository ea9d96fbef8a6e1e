"""A session's state as it is stored: plain JSON, with its format and migrations."""

import secrets
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NaiveDatetime

from ppo_tuner.dialogue.stored.multiwoz_sessions import to_frames

FORMAT = 2
State = dict[str, Any]  # of one session, as plain JSON
_Count = Annotated[int, Field(ge=0, lt=2**62)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Acts = list[tuple[str, str | None, str | None, str | None, float, str | None]]


def _new_id() -> str:
    return secrets.token_hex(12)


class _Passed(BaseModel):
    model_config = ConfigDict(extra="forbid")

    row: dict[str, str]
    wishes: dict[str, str]


class _Question(BaseModel):
    model_config = ConfigDict(extra="forbid")

    acts: _Acts
    text: str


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
    passed: _Passed | None = None
    refused: list[dict[str, str]] = []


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
    id: str = Field(default_factory=_new_id)  # from which the keys of its transactions follow
    user: str | None = None
    now: NaiveDatetime | None = None
    sent: dict[str, _Count] = {}  # how often each transaction has had its answer, by its digest
    question: _Question | None = None  # that waits for the user's answer
    said: _Acts = []  # the bot's last turn, by which the user's next text is understood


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


def new_state() -> State:
    session: State = {"format": FORMAT, "service": None, "frames": {}, "bookings": [], "sent": {}}
    return session | {"id": _new_id(), "user": None, "now": None, "question": None, "said": []}


def now_of(state: State) -> datetime | None:
    return datetime.fromisoformat(state["now"]) if state["now"] else None
