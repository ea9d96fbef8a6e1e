"""The interface through which a `Bot` talks in a world, with the caller's back end behind it."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol

from pydantic import ValidationError

from ppo_tuner.dialogue.acts import Act, Ontology, Topic
from ppo_tuner.errors import InputError

# Takes a service, an intent and its values, and returns rows.
Backend = Callable[[str, str, dict[str, str]], Sequence[Mapping[str, Any]]]
State = dict[str, Any]  # of one session, as plain JSON

SEARCH, BOOK = "search", "book"  # the intents of a services folder, and of MultiWOZ
AMEND, CANCEL = "amend", "cancel"  # those by which a services folder may let a booking change
CHANGES = {AMEND: "amended", CANCEL: "cancelled"}  # and the slot of each one's notice
REFERENCE = "reference"  # the slot that gives a booking's reference
UNKNOWN = "?"  # the value of a fact that a row lacks
# Values of a `notify_failure` that has no slot, beside the name of a transaction that failed:
NO_ALTERNATIVE = "no_alternative"  # the row on offer is the last
UNAVAILABLE = "unavailable"  # the back end failed in a search
UNSETTLED = "unsettled"  # it failed in a booking, which may or may not have been made
NO_BOOKING = "no_booking"  # the session has made none like the one that the user wants changed

_NONE: Mapping[str, Any] = MappingProxyType({})


def foreign_state(error: Exception) -> InputError:
    """Return the error for a state that could not be restored."""
    cause = f"its services have no {error}" if isinstance(error, KeyError) else str(error)
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return InputError(f"This bot cannot take up that state ({cause}). Begin a new session.")


class Context(NamedTuple):
    """What the words of a system's turn say beyond its acts."""

    service: str | None = None  # that the user last spoke of
    name_slot: str | None = None  # by which its rows are offered
    choices: Mapping[str, Sequence[str]] = _NONE  # of the slots that have only a few
    limits: Mapping[str, str] = _NONE  # "at most" or "at least", by slot
    changes: Sequence[str] = ()  # that its bookings allow
    searched: Mapping[str, str] = _NONE  # the values that matched nothing
    optional: Sequence[str] = ()  # slots that the user need not fill
    read_back: str | None = None  # the transaction that the confirmations are for
    asks_again: bool = False  # since the user's yes was doubtful
    is_correction: bool = False  # the user denied a read-back, and did not say what is wrong
    standing: str | None = None  # the reference of an earlier booking, which a further one leaves
    is_unbooked: bool = False  # the user leaves, or backs out of, a half-made booking
    unchanged: str | None = None  # the reference of a booking whose change came to nothing


class Answer(NamedTuple):
    """A system's turn, and the state of the session after it."""

    state: State
    acts: list[Act]
    context: Context


class Responder(Protocol):
    """A system that answers any number of sessions. It keeps nothing of them, and changes none."""

    def ontology(self) -> Ontology:
        """Return what a user can say."""

    def restore(self, state: State | None) -> State:
        """Return a new session's state, or a checked copy of a stored one. Raises InputError."""

    def topic(self, state: State) -> Topic | None:
        """Return what the dialogue is about; None before the user has named anything."""

    def respond(self, state: State, acts: Sequence[Act]) -> Answer:
        """Answer a user's turn. Raises InputError, before any call, for a name that is unknown."""
