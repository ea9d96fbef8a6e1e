"""The tables, goals and logged turns of some services, as the arrays that kernels read."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.compiled import members
from ppo_tuner.dialogue.schema import MAX_SLOTS

MAX_TASKS = 16  # of a goal
MAX_SERVICES = 8
MAX_RESULTS = 10  # of a search, as in SGD
NO_WISHES = 2**31
_NO_BITS = np.zeros((0, 0), np.uint8)

CALL = np.dtype(
    [
        ("intent", np.int32),
        ("succeeds", np.int32),
        ("count", np.int32),
        ("results", np.int32, (MAX_RESULTS,)),
        ("values", np.int32, (MAX_SLOTS,)),  # defaults filled in
    ]
)
TASK = np.dtype(
    [
        ("call", np.int64),  # has its intent, and the values that the user wants
        ("row", np.int64),  # that the user takes; NOTHING if the search ends in failure
        ("described", np.int64),  # slots that the user must hear before it takes the row
        ("requests", np.int64),  # further slots that it asks for
        ("goes_on", np.int64),  # with the patience that the task before has left
    ]
)
GOAL = np.dtype(
    [
        (name, np.int64)
        for name in (
            "first_task", "task_count", "first_call", "call_count", "first_turn", "end_turn",
            "groups",
        )
    ]
)  # fmt: skip
LOGGED_TURN = np.dtype([(name, np.int32) for name in ("by_user", "intent", "first_act", "end_act")])
# An act without a slot has NOTHING there, and a flag as its kind.
LOGGED_ACT = np.dtype([(name, np.int32) for name in ("kind", "slot", "value")])


class Corpus(NamedTuple):
    """The intents and tables of some services, what their users want, and an index."""

    intents: np.ndarray
    rows: np.ndarray  # [row, slot]: the tables, one after another
    calls: np.ndarray
    tasks: np.ndarray
    numbers: np.ndarray  # [value]: what `at_most` and `at_least` compare
    order: np.ndarray  # [slot, row]: each table's rows, sorted by their cell in that slot
    choices: np.ndarray  # the values that users say, slot after slot
    choice_spans: np.ndarray  # [service, slot]: the first and the end in `choices`
    # The values from this code on are wishes, such as a range or one of two.
    first_wish: int = NO_WISHES
    admitted: np.ndarray = _NO_BITS  # [wish, cell's code as a bit]: whether the cell meets it


class Logs(NamedTuple):
    """Logged dialogues. A goal names the span of its turns, and a turn that of its acts."""

    turns: np.ndarray
    acts: np.ndarray


def make_corpus(
    intents: np.ndarray,
    rows: np.ndarray,
    calls: np.ndarray,
    tasks: np.ndarray,
    numbers: np.ndarray,
    values: Mapping[tuple[int, int], np.ndarray],
) -> Corpus:
    """`values` are those that users say, by service and slot."""
    order = np.zeros((MAX_SLOTS, len(rows)), np.int32)
    for intent in intents[intents["transactional"] == 0]:
        first, end = intent["first_row"], intent["end_row"]
        for slot in members(intent["parameters"]):
            order[slot, first:end] = first + np.argsort(rows[first:end, slot], kind="stable")
    spans, count = np.zeros((intents["service"].max() + 1, MAX_SLOTS, 2), np.int64), 0
    for place, own in values.items():
        spans[place] = count, count + len(own)
        count += len(own)
    choices = np.concatenate([*values.values()]).astype(np.int32)
    return Corpus(intents, rows, calls, tasks, numbers, order, choices, spans)
