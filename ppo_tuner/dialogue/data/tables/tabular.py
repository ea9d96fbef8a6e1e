"""Services that are tables, with goals over them, ready to be played on or served."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.acts import AMEND, BOOK, REFERENCE, Act, Ontology, Topic
from ppo_tuner.dialogue.compiled import members
from ppo_tuner.dialogue.data import corpus as c
from ppo_tuner.dialogue.data.dataset import REPLIES, Dataset, Offering, Stage
from ppo_tuner.dialogue.data.tables.coding import Tables, make_tables
from ppo_tuner.dialogue.data.tables.service import Service
from ppo_tuner.dialogue.environment import SPLITS
from ppo_tuner.dialogue.schema import DONT_CARE, MAX_SLOTS, NOTHING
from ppo_tuner.errors import InputError
from ppo_tuner.storage.cache import Arrays

BOOKS_TWICE = 0.1  # the chance that a second booking follows the first


class Step(NamedTuple):
    """One search or booking that a user wants."""

    intent: int
    values: tuple[tuple[int, int], ...]  # slots and their values
    succeeds: bool = True
    requests: int = 0
    row: int = NOTHING  # one that meets a search, though any will do; or a booking's own
    goes_on: bool = False  # with the patience that the step before has left


class Goal(NamedTuple):
    """All that a user wants in one dialogue."""

    steps: Sequence[Step]
    split: str
    groups: int


def code_goals(tables: Tables, goals: Sequence[Goal]) -> Arrays:
    """Return goals as plain arrays, which can be cached."""
    steps = [step for goal in goals for step in goal.steps]
    calls, tasks = np.zeros(len(steps), c.CALL), np.zeros(len(steps), c.TASK)
    calls["intent"], _, calls["succeeds"], *of_tasks = zip(*steps, strict=True)
    tasks["requests"], tasks["row"], tasks["goes_on"] = of_tasks
    tasks["call"], values = np.arange(len(steps)), calls["values"]
    for nth, intent in enumerate(tables.intents):
        blank = np.zeros(MAX_SLOTS, np.int32)
        blank[members(intent["parameters"])] = DONT_CARE
        values[calls["intent"] == nth] = blank
    for nth, step in enumerate(steps):
        for slot, value in step.values:
            values[nth, slot] = value
    records = np.zeros(len(goals), c.GOAL)
    records["task_count"] = [len(goal.steps) for goal in goals]
    records["first_task"] = np.cumsum(records["task_count"]) - records["task_count"]
    records["groups"] = [goal.groups for goal in goals]
    arrays = {"calls": calls, "tasks": tasks, "goals": records}
    splits = np.array([SPLITS.index(goal.split) for goal in goals])
    return {name: array.view(np.uint8) for name, array in arrays.items()} | {"splits": splits}


def _known_values(service: Service) -> dict[str, list[str] | None]:
    known = {
        slot.name: list(slot.spellings.values())
        if slot.spellings or place in service.details
        else None
        for place, slot in enumerate(service.slots)
    }
    return {**known, REFERENCE: []} if service.config.changes else known


def _example(service: Service) -> list[Act]:
    """Return an opening that the service's first row meets."""
    wishes = [
        (service.slots[place].name, service.columns[place].cells[0])
        for place in dict.fromkeys((*service.required, *service.searched))
        if place != service.naming[0] and not service.slots[place].has_several
    ]
    details = service.slots[len(service.columns) :]
    wishes += [(slot.name, slot.choices[0]) for slot in details if slot.choices]
    given = [Act("inform", service.name, slot, value) for slot, value in wishes if value]
    return [Act("inform_intent", service.name), *given[:2]]


def _ontology(services: Sequence[Service]) -> Ontology:
    topics = {Topic(service.name): _known_values(service) for service in services}
    replies = list(REPLIES)
    if any(service.books for service in services):
        replies.append(BOOK)
    if any(AMEND in service.config.changes for service in services):
        replies.append(AMEND)
    described = {
        service.name: {slot.name: slot.description for slot in service.slots if slot.description}
        for service in services
    }
    example = _example(max(services, key=lambda each: each.books))
    return Ontology(topics, tuple(replies), example, descriptions=described)


def offering_of(services: Sequence[Service], tables: Tables) -> Offering:
    slots = [service.slots for service in services]
    terms = {service.name: service.terms for service in services}
    return Offering(tables.intents, tables.names, slots, tables.rows, _ontology(services), terms)


class TabularDataset(Dataset):
    """The part of a `Dataset` that follows from tables and goals."""

    services: list[Service]

    @cached_property
    def tables(self) -> Tables:
        return make_tables(self.services)

    @abstractmethod
    def goals(self) -> Arrays:
        """Return `code_goals` of all splits. It is called when a simulation first needs them."""

    def _said(self) -> dict[tuple[int, int], np.ndarray]:
        """Return the values that users say, by service and slot."""
        return self.tables.values

    def without_goals(self) -> Stage:
        """Return the tables alone, for users who bring their own goals."""
        tables = self.tables
        calls, tasks, goals = (np.zeros(0, kind) for kind in (c.CALL, c.TASK, c.GOAL))
        cells, numbers = tables.rows.cells, tables.numbers
        corpus = c.make_corpus(tables.intents, cells, calls, tasks, numbers, self._said())
        return Stage(corpus, tables.names, goals)

    @cached_property
    def _stages(self) -> dict[str, Stage]:
        (corpus, names, *_), coded = self.without_goals(), self.goals()
        calls, tasks = coded["calls"].view(c.CALL), coded["tasks"].view(c.TASK)
        corpus = corpus._replace(calls=calls, tasks=tasks)
        return {
            split: Stage(corpus, names, coded["goals"].view(c.GOAL)[coded["splits"] == nth])
            for nth, split in enumerate(SPLITS)
        }

    def stage(self, split: str) -> Stage:
        if split.lower() not in SPLITS:
            raise InputError(f"There is no split {split!r}. Give {', '.join(SPLITS)}.")
        if not all(len(stage.goals) for stage in self._stages.values()):
            raise InputError("The services allow too few different goals. Add rows or columns.")
        return self._stages[split.lower()]

    def offering(self, split: str, has_backend: bool) -> Offering:
        return offering_of(self.services, self.tables)
