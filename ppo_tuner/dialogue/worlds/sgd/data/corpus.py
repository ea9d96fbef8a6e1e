"""One split as arrays of integers. A slot is its place in its service; a set of slots is bits."""

import json
from typing import Any, NamedTuple

import numpy as np

from ppo_tuner.storage.cache import Arrays

MAX_SLOTS = 24  # of a service; the published ones have at most 17
MAX_TASKS = 16  # of a goal
MAX_CALLS = 62
MAX_SERVICES = 8
MAX_RESULTS = 10  # of a search, as in the published dialogues

EMPTY, DONT_CARE = range(2)  # values
NOTHING = -1  # no intent, row, task or call

# What the schema says of a slot, for one intent.
TRAITS = (
    "exists", "required", "optional", "result", "categorical",
    "carried",  # a transaction needs it, so it outlives the selection of a row
    "name", "price", "time", "contact",  # by the words in its name
)  # fmt: skip
EXISTS, REQUIRED, OPTIONAL, RESULT, CATEGORICAL, CARRIED, NAME = range(7)

INTENT = np.dtype(
    [
        ("service", np.int64),
        ("transactional", np.int64),
        ("follow_up", np.int64),  # the transaction that its results lead to
        ("first_row", np.int64),  # of its table
        ("end_row", np.int64),
        ("traits", np.int64, (len(TRAITS),)),
        ("defaults", np.int32, (MAX_SLOTS,)),
    ]
)
CALL = np.dtype(
    [
        ("intent", np.int32),
        ("succeeds", np.int32),
        ("task", np.int32),  # that it ends, by its place in the goal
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
    """The schema, tables, goals and logged turns of one split."""

    intents: np.ndarray
    rows: np.ndarray  # [row, slot]: the tables, one after another
    calls: np.ndarray  # those that the logged dialogues made
    tasks: np.ndarray
    goals: np.ndarray  # one for each usable dialogue
    turns: np.ndarray
    acts: np.ndarray


class Names(NamedTuple):
    """The texts behind the integers."""

    services: list[str]
    slots: list[list[str]]  # [service]
    intents: list[str]
    values: list[str]
    unusable: dict[str, str]  # why a dialogue gave no goal, by its id


_TYPES: tuple[Any, ...] = INTENT, (np.int32, MAX_SLOTS), CALL, TASK, GOAL, LOGGED_TURN, LOGGED_ACT


def to_bytes(corpus: Corpus, names: Names) -> Arrays:
    arrays = {name: array.ravel().view(np.uint8) for name, array in corpus._asdict().items()}
    return arrays | {"names": np.frombuffer(json.dumps(names).encode(), np.uint8)}


def from_bytes(arrays: Arrays) -> tuple[Corpus, Names]:
    fields = zip(Corpus._fields, _TYPES, strict=True)
    corpus = Corpus(*(np.frombuffer(arrays[name].data, kind).copy() for name, kind in fields))
    return corpus, Names(*json.loads(arrays["names"].tobytes()))
