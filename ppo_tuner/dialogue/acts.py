"""Dialogue acts, goals and ontologies as plain values."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

DONT_CARE = "dontcare"  # the value that means no preference

COURTESIES = "greet", "thank_you", "goodbye"  # kinds of act
SEARCH, BOOK = "search", "book"  # the intents of a service that is a table
AMEND, CANCEL = "amend", "cancel"  # those by which it may let a booking change
CHANGES = {AMEND: "amended", CANCEL: "cancelled"}  # and the slot of each one's notice
REFERENCE = "reference"  # the slot that gives a booking's reference
UNKNOWN = "?"  # the value of a fact that a row lacks
# Values of a `notify_failure` that has no slot, beside the name of a transaction that failed:
NO_ALTERNATIVE = "no_alternative"  # the row on offer is the last
UNAVAILABLE = "unavailable"  # the back end failed in a search
UNSETTLED = "unsettled"  # it failed in a booking, which may or may not have been made
NO_BOOKING = "no_booking"  # the session has made none like the one that the user wants changed
NO_MOVE = "no_move"  # an amendment keeps its row, so it cannot change the date
NO_ROOM = "no_room"  # the row has too few places left
PAST = "past"  # it has already begun
REASON = "reason"  # the slot that gives a back end's reason for a refusal


class Act(NamedTuple):
    """One thing that a speaker says. A turn is a list of acts.

    The kinds are those of Schema-Guided Dialogue, in lower case, with `greet` and `repeat`
    added. These take a value:

    - `inform`, `offer` and `confirm` give that of their slot, and `inform_count` the count.
    - `inform_intent`, `offer_intent`, `affirm_intent` and `negate_intent` name the intent.
      Without it the first opens a service, and the others are about booking.
      The read-back of a change ends with an `offer_intent` of `amend` or `cancel`.
    - `notify_success` may give the `reference` of a booking, or of one `amended` or `cancelled`.
    - `notify_failure` names the transaction that failed. Without a value, a search found nothing.
      With a slot, it gives a value that was searched for in vain, or is impossible.
    - `select` with `DONT_CARE` takes any of the matching rows.
    """

    kind: str
    service: str | None = None  # in MultiWOZ, a domain
    slot: str | None = None
    value: str | None = None
    confidence: float = 1.0  # from 0 to 1: how sure the hearer is of a user's act
    operator: str | None = None  # =, !=, <= or >=; by default its column's own rule


class Topic(NamedTuple):
    """What a user can turn to: a service and, in a world that names them, one of its intents."""

    service: str
    intent: str | None = None

    @property
    def name(self) -> str:
        return ".".join(filter(None, self))


class Task(NamedTuple):
    """The part of a user's goal that is about one topic. Its dictionaries map slots to values."""

    topic: Topic
    constraints: dict[str, str]
    requests: list[str]
    failing: dict[str, str]  # constraints that the user tries first, and that no row meets
    details: dict[str, str]  # of a booking that belongs to the same task


class Ontology(NamedTuple):
    """All that a person can say in a session."""

    # The known values of each slot, or None for a slot that can only be requested.
    topics: dict[Topic, dict[str, list[str] | None]]
    replies: tuple[str, ...]  # further kinds of act, and intents that need no topic of their own
    example: list[Act]  # a turn with which a dialogue may open
    faq: Mapping[str, list[str]] = MappingProxyType({})  # slots to request, with sample questions
    descriptions: Mapping[str, Mapping[str, str]] = MappingProxyType({})  # by service and slot
