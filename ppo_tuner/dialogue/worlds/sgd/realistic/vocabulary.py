"""The acts without a slot of realistic dialogues. A turn is a record of `sgd.turn.TURN`."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, kernel, lowest
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.data.corpus import MAX_SLOTS

USER_FLAGS = (*(name.lower() for name in t.USER_FLAGS), "greet")
USER_GREET = len(t.USER_FLAGS)
CLOSINGS = 1 << t.THANK_YOU | 1 << t.GOODBYE | 1 << t.NEGATE_INTENT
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

# A user's turn as it reaches the tracker.
HEARD = np.dtype(
    [
        ("turn", t.TURN),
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
    slots: int = 0 if said.flags & WITH_ALL_VALUES else said.slots[t.CONFIRM]
    return slots


@kernel
def is_silent(turn: Record) -> bool:
    return bool(turn.flags | turn.slots[t.INFORM] | turn.slots[t.REQUEST] == 0)
