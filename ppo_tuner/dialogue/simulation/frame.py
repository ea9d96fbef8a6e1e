"""What the system knows about one service in one dialogue, and what follows from that."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, has, kernel, lowest
from ppo_tuner.dialogue.schema import DONT_CARE, EMPTY, MAX_SLOTS, NOTHING
from ppo_tuner.dialogue.simulation.confidence import CERTAIN
from ppo_tuner.dialogue.turn import USER_GREET, agreeing

INTENTS = (
    "intent",  # the last that the user turned to
    "search",  # whose results it holds
    "transaction",  # that the user wants, and that has not been made
)
SLOT_SETS = (
    "facts",  # that can be told of the row
    "told",
    "open",  # requested and not told since
    "asked",  # by the system, at any time
    "owed",  # refused or denied, and so to be asked for
    # Of the last turns:
    "informed",
    "requested",
    "system_asked",
    "system_confirmed",
)
COUNTS = (
    "searched",  # whether `count` is about the present constraints
    "count",
    "has_row",
    "named",
    "selected",
    "exhausted",  # the user was told that there is no other row
    "checked",  # the user affirmed the constraints
    "declined",
    "intent_offered",
    "yeses",  # to the transaction as it now is
    "failed",  # that very transaction
    "bookings",
    "turns",  # since the user turned to the intent
    # Sets of flags:
    "user_flags",
    "system_flags",
    "notices",
    "calls",  # that the back end must answer before the system speaks
)
SEARCH, NEXT_ROW, TRANSACT = range(3)  # the calls

FRAME = np.dtype(
    [
        *((name, np.int64) for name in (*INTENTS, *SLOT_SETS, *COUNTS)),
        ("has_booking", np.int64),  # that a change would be about
        ("agreement", np.float64),  # the confidence that one of the yeses was really said
        ("least_confidence", np.float64),  # in the user's last turn
        ("confidence", np.float64, (MAX_SLOTS,)),
        ("belief", np.int32, (MAX_SLOTS,)),
        ("row", np.int32, (MAX_SLOTS,)),  # the cells of the one under discussion
        ("booked", np.int32, (MAX_SLOTS,)),  # the values of that booking
    ]
)


@kernel
def start_frame(frame: Record) -> None:
    """The record must be all zeros."""
    frame.intent = frame.search = frame.transaction = NOTHING


@kernel
def has_topic(frame: Record) -> bool:
    """Say whether the user's last turn was about the service. A bare greeting is about none."""
    is_bare = frame.user_flags == 1 << USER_GREET and not frame.informed | frame.requested
    return bool(frame.intent != NOTHING and not (is_bare and frame.transaction == NOTHING))


@kernel
def is_searching(intents: np.ndarray, frame: Record) -> bool:
    """Say whether constraints now go to a search. A booking may be under way beside it."""
    return bool(frame.intent != NOTHING and intents[frame.intent].search != NOTHING)


@kernel
def constraint_slots(intents: np.ndarray, frame: Record) -> int:
    slots: int = intents[frame.search].parameters if is_searching(intents, frame) else 0
    return slots


@kernel
def detail_slots(intents: np.ndarray, frame: Record) -> int:
    if frame.transaction == NOTHING:
        return 0
    slots: int = intents[frame.transaction].parameters & ~intents[frame.transaction].bound
    return slots


@kernel
def above(values: np.ndarray, slots: int, level: int) -> int:
    """Return the slots whose value is above EMPTY, or above DONT_CARE."""
    found = 0
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        found |= (values[slot] > level) << slot
    return found


@kernel
def missing_constraints(intents: np.ndarray, frame: Record) -> int:
    """Return what the search still needs. A row's name is enough."""
    if not is_searching(intents, frame):
        return 0
    search = intents[frame.search]
    if above(frame.belief, search.lookup, DONT_CARE):
        return 0
    slots: int = search.required & ~above(frame.belief, search.required, EMPTY)
    return slots


@kernel
def unsettled(intents: np.ndarray, frame: Record) -> int:
    """Return the constraints of which the user has said nothing."""
    slots = constraint_slots(intents, frame)
    if slots:
        slots &= ~intents[frame.search].lookup
    return slots & ~above(frame.belief, slots, EMPTY)


@kernel
def missing_details(intents: np.ndarray, frame: Record) -> int:
    slots = detail_slots(intents, frame)
    if slots:
        slots &= intents[frame.transaction].required
    return slots & ~above(frame.belief, slots, EMPTY)


@kernel
def is_change(intents: np.ndarray, intent: int) -> bool:
    return bool(intent != NOTHING and intents[intent].changed != NOTHING)


@kernel
def is_cancelling(intents: np.ndarray, frame: Record) -> bool:
    intent = frame.transaction
    return bool(intent != NOTHING and intent == intents[intent].cancellation)


@kernel
def amends_nothing(intents: np.ndarray, frame: Record) -> bool:
    """Say whether the user wants an amendment, and has yet to say what should differ."""
    intent, details = frame.transaction, detail_slots(intents, frame)
    is_amending = intent != NOTHING and intent == intents[intent].amendment
    return bool(is_amending and agreeing(frame.belief, frame.booked, details) == details)


@kernel
def can_read_back(intents: np.ndarray, frame: Record) -> bool:
    if frame.transaction == NOTHING or frame.failed or missing_details(intents, frame):
        return False
    if is_change(intents, frame.transaction):
        return not amends_nothing(intents, frame)
    return bool(frame.has_row or not intents[frame.transaction].bound)


@kernel
def call_values(intent: Record, frame: Record, values: np.ndarray) -> int:
    """Write the values that a call would get, and return the slots that constrain it."""
    cells = frame.row if intent.changed == NOTHING else frame.booked
    for slot in range(MAX_SLOTS):
        value = cells[slot] if has(intent.bound, slot) else frame.belief[slot]
        if value <= DONT_CARE:
            value = max(intent.defaults[slot], DONT_CARE)
        values[slot] = value if has(intent.parameters, slot) else EMPTY
    return above(values, intent.parameters, DONT_CARE)


@kernel
def doubtful(frame: Record, slots: int) -> int:
    """Return the slots that have a value which is not certain."""
    found, slots = 0, above(frame.belief, slots, DONT_CARE)
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        found |= (frame.confidence[slot] < CERTAIN) << slot
    return found


@kernel
def least_confidence(frame: Record, slots: int) -> float:
    least = CERTAIN
    slots = above(frame.belief, slots, DONT_CARE)
    while slots:
        least = min(least, frame.confidence[lowest(slots)])
        slots &= slots - 1
    return least
