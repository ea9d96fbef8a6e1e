"""Builds a split's tables, goals and coded turns, one file of dialogues at a time."""

import contextlib
import json
from array import array
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ppo_tuner.dialogue.data import corpus as c
from ppo_tuner.dialogue.data.intents import Coder
from ppo_tuner.dialogue.data.sgd.fields import normalise_service, normalise_turn
from ppo_tuner.dialogue.data.sgd.folder import LIMIT, SCHEMA, Folder
from ppo_tuner.dialogue.data.sgd.goals import Call, Goal
from ppo_tuner.dialogue.data.sgd.logged_turns import TurnCoder
from ppo_tuner.dialogue.schema import INTENT, MAX_SLOTS, NOTHING, Names
from ppo_tuner.errors import InputError
from ppo_tuner.storage.cache import Arrays

_MOST_CALLS = 62  # of a goal


class Prepared(NamedTuple):
    """The schema, tables, goals and logged turns of one split."""

    intents: np.ndarray
    rows: np.ndarray
    calls: np.ndarray  # those that the logged dialogues made
    tasks: np.ndarray
    goals: np.ndarray  # one for each usable dialogue
    turns: np.ndarray
    acts: np.ndarray


_TYPES: Any = INTENT, (np.int32, MAX_SLOTS), c.CALL, c.TASK, c.GOAL, c.LOGGED_TURN, c.LOGGED_ACT


def to_bytes(prepared: Prepared, names: Names) -> Arrays:
    arrays = {name: array.ravel().view(np.uint8) for name, array in prepared._asdict().items()}
    return arrays | {"names": np.frombuffer(json.dumps(names).encode(), np.uint8)}


def from_bytes(arrays: Arrays) -> tuple[Prepared, Names]:
    fields = zip(Prepared._fields, _TYPES, strict=True)
    prepared = Prepared(*(np.frombuffer(arrays[name].data, kind).copy() for name, kind in fields))
    return prepared, Names(*json.loads(arrays["names"].tobytes()))


@contextlib.contextmanager
def _in_format(where: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        cause = f"{error} is missing, or not in the schema" if type(error) is KeyError else error
        raise InputError(f"{where} is not in SGD's format: {cause}.") from None


def read_schema(folder: Folder, split: str) -> Coder:
    services = folder.schema(split)
    with _in_format(f"{split}/{SCHEMA} in {folder.path}"):
        return Coder(map(normalise_service, services))


class _Builder:
    def __init__(self, schema: Coder) -> None:
        self._schema = schema
        self._transactions = {
            key
            for key, code in schema.intent_codes.items()
            if schema.intents[code]["transactional"]
        }
        # Until the end, a row's number counts within its intent's table.
        self._tables: list[dict[tuple[int, ...], int]] = [{} for _ in schema.intents]
        self._calls: list[Any] = []
        self._tasks: list[Any] = []
        self._goals: list[Any] = []
        self._turns, self._acts = array("i"), array("i")
        self._unusable: dict[str, str] = {}

    def add(self, dialogue: Mapping[str, Any]) -> None:
        for turn in dialogue["turns"]:
            normalise_turn(turn)
        name, goal = str(dialogue["dialogue_id"]), Goal(dialogue["turns"], self._transactions)
        calls = [self._code(call) for call in goal.calls]
        if flaw := goal.flaw() or _too_large(goal):
            self._unusable[name] = flaw
            return
        first_task, first_call, first_turn = len(self._tasks), len(self._calls), self._turn_count()
        for task in goal.tasks:
            service = goal.calls[task.call].service
            sets = (self._schema.bits(service, some) for some in (task.described, task.requests))
            self._tasks.append((first_call + task.call, task.result, *sets, False))
        self._calls += calls
        for by_user, intent, acts in TurnCoder(self._schema).turns(dialogue["turns"]):
            first_act = len(self._acts) // 3
            self._turns.extend((by_user, intent, first_act, first_act + len(acts)))
            self._acts.extend(number for act in acts for number in act)
        spans = first_task, len(goal.tasks), first_call, len(calls), first_turn, self._turn_count()
        self._goals.append((*spans, 0))

    def _turn_count(self) -> int:
        return len(self._turns) * self._turns.itemsize // c.LOGGED_TURN.itemsize

    def _code(self, call: Call) -> tuple[Any, ...]:
        schema = self._schema
        intent = schema.intent_codes[call.service, call.intent]
        table = self._tables[intent]
        rows = [table.setdefault(schema.row(call.service, row), len(table)) for row in call.results]
        values = schema.call_values(intent, schema.row(call.service, call.values))
        padding = [0] * (c.MAX_RESULTS - len(rows))
        return intent, call.succeeds, len(rows), [*rows, *padding], values

    def finish(self) -> tuple[Prepared, Names]:
        schema, intents = self._schema, self._schema.intents
        intents["end_row"] = np.cumsum([len(table) for table in self._tables])
        intents["first_row"][1:] = intents["end_row"][:-1]
        rows = np.array([row for table in self._tables for row in table], np.int32)
        calls, tasks = np.array(self._calls, c.CALL), np.array(self._tasks, c.TASK)
        calls["results"] += intents["first_row"][calls["intent"], None]
        found = tasks["row"] != NOTHING
        tasks["row"][found] = calls["results"][tasks["call"][found], tasks["row"][found]]
        turns = np.frombuffer(self._turns, c.LOGGED_TURN)
        acts = np.frombuffer(self._acts, c.LOGGED_ACT)
        goals = np.array(self._goals, c.GOAL)
        names = schema.names(self._unusable)
        return Prepared(intents, rows, calls, tasks, goals, turns, acts), names


def _too_large(goal: Goal) -> str | None:
    for things, count, most in (
        ("tasks", len(goal.tasks), c.MAX_TASKS),
        ("calls", len(goal.calls), _MOST_CALLS),
        ("services", len({call.service for call in goal.calls}), c.MAX_SERVICES),
    ):
        if count > most:
            return f"it has more than {most} {things}"
    return None


def prepare(folder: Folder, split: str) -> tuple[Prepared, Names]:
    builder = _Builder(read_schema(folder, split))
    for file in folder.dialogue_files(split):
        dialogues = folder.read_json(file, LIMIT)
        if not isinstance(dialogues, list):
            raise InputError(f"{file} in {folder.path} must hold a list of dialogues.")
        for nth, dialogue in enumerate(dialogues, 1):
            with _in_format(f"Dialogue {nth} of {file} in {folder.path}"):
                builder.add(dialogue)
    prepared, names = builder.finish()
    if not len(prepared.goals):
        raise InputError(
            f"No dialogue of {split} in {folder.path} gives a goal. Goals are read from the "
            "system's service_call and service_results; add those."
        )
    return prepared, names
