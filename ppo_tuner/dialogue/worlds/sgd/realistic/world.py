"""Schema-guided services with realistic users: those of SGD, a folder or MultiWOZ."""

from typing import Protocol

import numpy as np

from ppo_tuner.dialogue.environment import (
    SYSTEM,
    Actor,
    Demonstrations,
    Origin,
    Rates,
    TwoAgentEnvironment,
    World,
)
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.serving import Backend
from ppo_tuner.dialogue.worlds.batch import ScriptedUserEnvironment
from ppo_tuner.dialogue.worlds.habits import Population, load_population
from ppo_tuner.dialogue.worlds.records import new_dialogues
from ppo_tuner.dialogue.worlds.sgd.realistic.batch import FullBatch, Stage, ViewedBatch
from ppo_tuner.dialogue.worlds.sgd.realistic.dialogues import DIALOGUE
from ppo_tuner.dialogue.worlds.sgd.realistic.features import LAYOUT
from ppo_tuner.dialogue.worlds.sgd.realistic.rules import RulePolicy
from ppo_tuner.dialogue.worlds.sgd.realistic.views import FORMAT_1, VIEWS
from ppo_tuner.dialogue.worlds.sgd.serving.responder import SchemaResponder
from ppo_tuner.dialogue.worlds.sgd.serving.service import Offering
from ppo_tuner.errors import InputError

FULL_LAYOUTS = LAYOUT, FORMAT_1.layout
_NO_LOGS = (
    "Cloning, MADPL and offline training need logged dialogues, and realistic users come with "
    "none. Use --algo ppo without cloning_epochs, and no --user."
)


class Services(Protocol):
    """The data of a `RealisticWorld`."""

    origin: Origin
    group_names: tuple[str, ...]
    tuning_split: str
    final_split: str

    def with_users(self, realistic_share: float, layout: Layout | None = None) -> World:
        """As a `World`'s."""

    def stage(self, split: str) -> Stage:
        """Return the tables and goals of a split."""

    def offering(self, split: str, has_backend: bool) -> Offering:
        """Return the services of a split, for serving from their tables or a caller's back end."""

    def training_fingerprint(self, with_demonstrations: bool) -> str | None:
        """As a `World`'s."""


class RealisticWorld:
    """The `World` in which every user is realistic. Its system has the full layout, unless one
    of `VIEWS` is given."""

    mixes_services = mixes_users = False
    cloning_epochs = 1

    def __init__(
        self, services: Services, layout: Layout | None = None, population: Population | None = None
    ) -> None:
        self._services, self._view = services, VIEWS.get(layout) if layout else None
        self._population = population or load_population()
        self.origin = services.origin
        self.tuning_split, self.final_split = services.tuning_split, services.final_split

    @property
    def group_names(self) -> tuple[str, ...]:
        return self._services.group_names

    def with_users(self, realistic_share: float, layout: Layout | None = None) -> World:
        return self._services.with_users(realistic_share, layout)

    def layout(self, role: str = SYSTEM) -> Layout:
        if role != SYSTEM:
            raise InputError(_NO_LOGS)
        return self._view.layout if self._view else LAYOUT

    def environment(
        self, split: str, seeds: np.ndarray, mishear_rate: Rates = 0.0
    ) -> ScriptedUserEnvironment:
        dialogues = new_dialogues(DIALOGUE, seeds, mishear_rate)
        parts = self._services.stage(split), self._population, dialogues
        batch = ViewedBatch(*parts, self._view) if self._view else FullBatch(*parts)
        return ScriptedUserEnvironment(batch)

    def two_agent_environment(
        self, split: str, seeds: np.ndarray, mishear_rate: float = 0.0
    ) -> TwoAgentEnvironment:
        raise InputError(_NO_LOGS)

    def responder(self, system: Actor, split: str, backend: Backend | None) -> SchemaResponder:
        system = self._view.as_full(system) if self._view else system
        return SchemaResponder(self._services.offering(split, backend is not None), system, backend)

    def scripted_system(self) -> Actor:
        return self._view.rules if self._view else RulePolicy()

    def demonstrations(self, role: str = SYSTEM) -> Demonstrations:
        raise InputError(_NO_LOGS)

    def training_fingerprint(self, with_demonstrations: bool) -> str | None:
        return self._services.training_fingerprint(with_demonstrations)
