"""What one side says in one turn, as integers: flags, and a set of slots for each kind of act."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, kernel, lowest
from ppo_tuner.dialogue.schema import MAX_SLOTS, NOTHING

USER_FLAGS = (
    "inform_intent", "affirm_intent", "negate_intent", "affirm", "negate", "select",
    "request_alts", "thank_you", "goodbye", "greet",
)  # fmt: skip
(
    INFORM_INTENT, AFFIRM_INTENT, NEGATE_INTENT, AFFIRM, NEGATE, SELECT, REQUEST_ALTS, THANK_YOU,
    GOODBYE, USER_GREET,
) = range(len(USER_FLAGS))  # fmt: skip
CLOSINGS = 1 << THANK_YOU | 1 << GOODBYE | 1 << NEGATE_INTENT
COURTESIES = CLOSINGS | 1 << USER_GREET

# A policy chooses among the first seven. The notices after them are owed, and always given.
SYSTEM_FLAGS = (
    "greet", "repeat", "req_more", "offer", "offer_intent", "read_back", "inform_count",
    "booked", "not_booked", "no_match", "no_other",
)  # fmt: skip
(
    GREET, REPEAT, REQ_MORE, OFFER, OFFER_INTENT, READ_BACK, INFORM_COUNT,
    BOOKED, NOT_BOOKED, NO_MATCH, NO_OTHER,
) = range(len(SYSTEM_FLAGS))  # fmt: skip
WITH_ALL_VALUES = 1 << READ_BACK | 1 << NO_MATCH  # these say all the values of their call

SLOT_KINDS = "inform", "request", "confirm", "offer"  # a user has the first two
INFORM, REQUEST, CONFIRM, OFFERED = range(len(SLOT_KINDS))
KINDS = len(SLOT_KINDS)
IMPLIED = KINDS  # in logs: a value that the user is taken to want, said or not

TURN = np.dtype(
    [
        ("intent", np.int64),  # that it is about, and whose service its slots belong to
        ("offered_intent", np.int64),
        ("count", np.int64),  # of results
        ("flags", np.int64),
        ("slots", np.int64, (KINDS,)),
        ("facts", np.int32, (MAX_SLOTS,)),  # the values of INFORM and OFFERED
        ("proposals", np.int32, (MAX_SLOTS,)),  # those of CONFIRM
    ]
)
# A user's turn as it reaches the tracker.
HEARD = np.dtype(
    [
        ("turn", TURN),
        ("confidences", np.float64, (MAX_SLOTS,)),  # of its values
        ("answer_confidence", np.float64),  # of its yes or no
        ("least_confidence", np.float64),
    ]
)


@kernel
def copy_slots(source: np.ndarray, target: np.ndarray, slots: int) -> None:
    while slots:
        target[lowest(slots)] = source[lowest(slots)]
        slots &= slots - 1


@kernel
def first_few(slots: int, most: int) -> int:
    """Return the `most` lowest members of a set."""
    rest = slots
    for _ in range(most):
        rest &= rest - 1
    return slots & ~rest


@kernel
def singly_confirmed(said: Record) -> int:
    """Return the values that a system's turn confirms apart from a read-back or a failed search."""
    slots: int = 0 if said.flags & WITH_ALL_VALUES else said.slots[CONFIRM]
    return slots


@kernel
def is_silent(turn: Record) -> bool:
    return bool(turn.flags | turn.slots[INFORM] | turn.slots[REQUEST] == 0)


@kernel
def clear(turn: Record, intent: int) -> None:
    turn.intent, turn.offered_intent, turn.flags = intent, NOTHING, 0
    for kind in range(KINDS):
        turn.slots[kind] = 0


@kernel
def read_bits(chosen: np.ndarray, flags: int, kinds: int, slots: int, turn: Record) -> None:
    """Set a cleared turn's acts, for the first `slots` slots."""
    for flag in range(flags):
        turn.flags |= np.int64(chosen[flag]) << flag
    for slot in range(slots):
        for kind in range(kinds):
            turn.slots[kind] |= np.int64(chosen[flags + slot * kinds + kind]) << slot


@kernel
def agreeing(values: np.ndarray, others: np.ndarray, slots: int) -> int:
    """Return those of the slots in which the two are equal."""
    same = 0
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        same |= (values[slot] == others[slot]) << slot
    return same


@kernel
def same_values(values: np.ndarray, others: np.ndarray) -> bool:
    differences = 0
    for slot in range(MAX_SLOTS):
        differences |= values[slot] ^ others[slot]
    return differences == 0
