"""Services that are tables, with goals over them, ready to be played on or served."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.acts import Act, Ontology, Topic
from ppo_tuner.dialogue.compiled import members
from ppo_tuner.dialogue.environment import SPLITS
from ppo_tuner.dialogue.serving import AMEND, BOOK, REFERENCE
from ppo_tuner.dialogue.worlds.services.service import Service
from ppo_tuner.dialogue.worlds.services.tables import Tables, make_tables
from ppo_tuner.dialogue.worlds.sgd.codec import REPLIES
from ppo_tuner.dialogue.worlds.sgd.data import corpus as c
from ppo_tuner.dialogue.worlds.sgd.realistic.batch import Stage
from ppo_tuner.dialogue.worlds.sgd.realistic.catalog import make_catalog
from ppo_tuner.dialogue.worlds.sgd.serving.service import Offering
from ppo_tuner.dialogue.worlds.sgd.serving.tables import TableBackend
from ppo_tuner.errors import InputError


class Step(NamedTuple):
    """One search or booking that a user wants."""

    intent: int
    values: tuple[tuple[int, int], ...]  # slots and their values
    succeeds: bool = True
    requests: int = 0
    row: int = c.NOTHING  # one that meets a search, though any will do; or a booking's own


class Goal(NamedTuple):
    """All that a user wants in one dialogue."""

    steps: Sequence[Step]
    split: str
    groups: int


def _with_goals(tables: Tables, goals: Sequence[Goal]) -> c.Corpus:
    steps = [step for goal in goals for step in goal.steps]
    calls, tasks = np.zeros(len(steps), c.CALL), np.zeros(len(steps), c.TASK)
    calls["intent"], _, calls["succeeds"], tasks["requests"], tasks["row"] = zip(
        *steps, strict=True
    )
    tasks["call"], values = np.arange(len(steps)), calls["values"]
    for nth, intent in enumerate(tables.intents):
        blank = np.zeros(c.MAX_SLOTS, np.int32)
        blank[members(intent["parameters"])] = c.DONT_CARE
        values[calls["intent"] == nth] = blank
    for nth, step in enumerate(steps):
        for slot, value in step.values:
            values[nth, slot] = value
    records = np.zeros(len(goals), c.GOAL)
    records["task_count"] = [len(goal.steps) for goal in goals]
    records["first_task"] = np.cumsum(records["task_count"]) - records["task_count"]
    records["groups"] = [goal.groups for goal in goals]
    return tables.corpus._replace(calls=calls, tasks=tasks, goals=records)


def _known_values(service: Service) -> dict[str, list[str] | None]:
    known = {
        slot.name: list(slot.spellings.values())
        if slot.spellings or place in service.details
        else None
        for place, slot in enumerate(service.slots)
    }
    return {**known, REFERENCE: []} if service.config.changes else known


class TabularServices(ABC):
    """The part of `Services` that follows from tables and goals."""

    tuning_split, final_split = "dev", "test"

    def __init__(self, services: list[Service]) -> None:
        self.services = services
        self.tables = tables = make_tables(services)
        self.backend = TableBackend(tables.corpus, tables.intents, tables.names, tables.numbers)

    @abstractmethod
    def goals(self) -> Sequence[Goal]:
        """Return the goals of all splits. It is called when a simulation first needs them."""

    @cached_property
    def _stages(self) -> dict[str, Stage]:
        tables, goals = self.tables, self.goals()
        corpus, splits = _with_goals(tables, goals), np.array([goal.split for goal in goals])
        catalog = make_catalog(corpus, tables.intents, tables.values, tables.numbers)
        return {
            split: Stage(corpus, tables.names, catalog, corpus.goals[splits == split])
            for split in SPLITS
        }

    def stage(self, split: str) -> Stage:
        if split.lower() not in SPLITS:
            raise InputError(f"There is no split {split!r}. Give {', '.join(SPLITS)}.")
        if not all(len(stage.goals) for stage in self._stages.values()):
            raise InputError("The services allow too few different goals. Add rows or columns.")
        return self._stages[split.lower()]

    def offering(self, split: str, has_backend: bool) -> Offering:
        tables, slots = self.tables, [service.slots for service in self.services]
        return Offering(tables.intents, tables.names, slots, self.backend, self._ontology())

    def _ontology(self) -> Ontology:
        topics = {Topic(service.name): _known_values(service) for service in self.services}
        first = self.services[0]
        given = [first.slots[place] for place in (*first.required, *first.searched, *first.details)]
        known = {slot.name: [*slot.spellings.values()][-1] for slot in given if slot.spellings}
        example = [Act("inform", first.name, *pair) for pair in list(known.items())[:2]]
        replies = list(REPLIES)
        if any(service.books for service in self.services):
            replies.append(BOOK)
        if any(AMEND in service.config.changes for service in self.services):
            replies.append(AMEND)
        return Ontology(topics, tuple(replies), [Act("inform_intent", first.name), *example])

    def training_fingerprint(self, with_demonstrations: bool) -> str | None:
        return None  # the origin's fingerprint covers all of the data
