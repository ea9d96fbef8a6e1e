"""What one side says in one turn: flags, and a set of slots for each kind of act."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, kernel
from ppo_tuner.dialogue.layout import names_by_slot
from ppo_tuner.dialogue.worlds.sgd.data.corpus import MAX_SLOTS, NOTHING

# The system's GOODBYE only ever answers the user's, which ends the dialogue.
SYSTEM_FLAGS = ("INFORM_COUNT", "OFFER_INTENT", "NOTIFY_SUCCESS", "NOTIFY_FAILURE", "REQ_MORE")
INFORM_COUNT, OFFER_INTENT, NOTIFY_SUCCESS, NOTIFY_FAILURE, REQ_MORE = range(len(SYSTEM_FLAGS))
USER_FLAGS = (
    "INFORM_INTENT", "AFFIRM_INTENT", "NEGATE_INTENT", "AFFIRM", "NEGATE", "SELECT",
    "REQUEST_ALTS", "THANK_YOU", "GOODBYE",
)  # fmt: skip
(
    INFORM_INTENT, AFFIRM_INTENT, NEGATE_INTENT, AFFIRM, NEGATE, SELECT, REQUEST_ALTS, THANK_YOU,
    GOODBYE,
) = range(len(USER_FLAGS))  # fmt: skip

SYSTEM_KINDS = ("INFORM", "REQUEST", "CONFIRM", "OFFER")
USER_KINDS = SYSTEM_KINDS[:2]
INFORM, REQUEST, CONFIRM, OFFER = range(len(SYSTEM_KINDS))
KINDS = len(SYSTEM_KINDS)
IMPLIED = KINDS  # in logs: a value that the user's annotated state holds, said or not

TURN = np.dtype(
    [
        ("intent", np.int64),  # that it is about, and whose service its slots belong to
        ("offered_intent", np.int64),
        ("count", np.int64),  # of results
        ("flags", np.int64),
        ("slots", np.int64, (KINDS,)),
        ("facts", np.int32, (MAX_SLOTS,)),  # the values of INFORM and OFFER
        ("proposals", np.int32, (MAX_SLOTS,)),  # those of CONFIRM
    ]
)


SYSTEM_ACTS = names_by_slot(SYSTEM_FLAGS, SYSTEM_KINDS, MAX_SLOTS)
USER_ACTS = names_by_slot(USER_FLAGS, USER_KINDS, MAX_SLOTS)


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


def as_bits(turns: np.ndarray, flags: int, kinds: int) -> np.ndarray:
    """Return an array of turns as bits, in the order that `read_bits` reads."""
    shared = turns["flags"][:, None] >> np.arange(flags)
    own = turns["slots"][:, None, :kinds] >> np.arange(MAX_SLOTS)[:, None]
    bits: np.ndarray = np.concatenate([shared, own.reshape(len(turns), -1)], 1) & 1 == 1
    return bits
