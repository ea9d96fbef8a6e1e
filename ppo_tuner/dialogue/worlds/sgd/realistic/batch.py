"""Connects the kernels of realistic dialogues to the environments that all worlds share."""

from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.acts import Act, Task
from ppo_tuner.dialogue.environment import SYSTEM, Observation, Step
from ppo_tuner.dialogue.worlds.batch import Batch, blank_observation
from ppo_tuner.dialogue.worlds.habits import Population
from ppo_tuner.dialogue.worlds.records import SYSTEM_TURN
from ppo_tuner.dialogue.worlds.sgd.codec import Codec
from ppo_tuner.dialogue.worlds.sgd.data.corpus import Corpus, Names
from ppo_tuner.dialogue.worlds.sgd.realistic import dialogues as loop
from ppo_tuner.dialogue.worlds.sgd.realistic.catalog import Catalog
from ppo_tuner.dialogue.worlds.sgd.realistic.features import LAYOUT
from ppo_tuner.dialogue.worlds.sgd.realistic.plain import system_acts, user_acts
from ppo_tuner.dialogue.worlds.sgd.realistic.views import View


class Stage(NamedTuple):
    """The services and the goals on which one split's dialogues are played."""

    corpus: Corpus
    names: Names
    catalog: Catalog
    goals: np.ndarray


class FullBatch(Batch):
    """Dialogues between realistic users and a system of the full layout."""

    layouts = {SYSTEM: LAYOUT}  # noqa: RUF012

    def __init__(self, stage: Stage, population: Population, dialogues: np.ndarray) -> None:
        super().__init__(dialogues)
        self._stage, self._population = stage, population
        self.states = np.zeros(len(dialogues), loop.STATE)
        self._bytes = self.states.view(np.uint8).reshape(len(dialogues), -1)

    def start(self, indices: np.ndarray) -> None:
        corpus, _, catalog, goals = self._stage
        self._bytes[indices] = 0
        loop.begin(corpus, catalog, self._population, goals, self.dialogues, self.states, indices)
        loop.hear_users(corpus, catalog, self.dialogues, self.states, indices)

    def show(self, role: str, obs: Observation) -> None:
        loop.show_systems(self._stage.catalog.intents, self.dialogues, self.states, obs)

    def play(self, role: str, chosen: np.ndarray, step: Step) -> None:
        (corpus, _, catalog, _), dialogues, states = self._stage, self.dialogues, self.states
        indices, adds_value = (
            np.flatnonzero(self.phases == SYSTEM_TURN),
            self._population.adds_value,
        )
        loop.play_systems(catalog.intents, states, indices, np.ascontiguousarray(chosen, bool))
        loop.play_users(corpus, catalog, adds_value, dialogues, states, indices, step)
        loop.hear_users(corpus, catalog, dialogues, states, indices)

    def goal(self, index: int) -> list[Task]:
        return Codec(*self._stage[:2]).tasks(self.dialogues[index]["goal"])

    def last_turn(self, index: int, role: str) -> list[Act]:
        _, names, catalog, _ = self._stage
        decode, turn = (
            system_acts if role == SYSTEM else user_acts,
            self.states[index][f"{role}_turn"],
        )
        return decode(catalog.intents, names, turn, names.values.__getitem__)


class ViewedBatch(FullBatch):
    """The same dialogues, for a system that has another layout."""

    def __init__(
        self, stage: Stage, population: Population, dialogues: np.ndarray, view: View
    ) -> None:
        super().__init__(stage, population, dialogues)
        self._view, self.layouts = view, {SYSTEM: view.layout}

    def show(self, role: str, obs: Observation) -> None:
        full = blank_observation(LAYOUT, len(obs.mask))
        super().show(role, full)
        obs.features[:], obs.mask[:] = self._view.observation(full)

    def play(self, role: str, chosen: np.ndarray, step: Step) -> None:
        super().play(role, self._view.full_acts(chosen), step)
