"""The simulator on any `Dataset`."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ppo_tuner.common.mishearing import Mishearing
from ppo_tuner.dialogue.data.corpus import Logs
from ppo_tuner.dialogue.data.dataset import Dataset, Stage
from ppo_tuner.dialogue.environment import (
    SIMULATOR_VERSION,
    SYSTEM,
    Actor,
    Demonstrations,
    Rates,
    TwoAgentEnvironment,
    World,
)
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.simulation import learned
from ppo_tuner.dialogue.simulation.batch import ScriptedBatch, TwoAgentBatch
from ppo_tuner.dialogue.simulation.features import LAYOUT
from ppo_tuner.dialogue.simulation.habits import PLAIN, Population, load_population
from ppo_tuner.dialogue.simulation.replay import Replay, replay
from ppo_tuner.dialogue.simulation.rules import RulePolicy
from ppo_tuner.dialogue.simulation.sides import ScriptedUserEnvironment, both_sides
from ppo_tuner.dialogue.simulation.views import View
from ppo_tuner.errors import InputError

_CLONED_TURNS = 250_000  # in all epochs together


def find_view(views: Sequence[View], layout: Layout | None) -> View | None:
    return next((view for view in views if view.layout == layout), None)


class SchemaWorld:
    """The `World` in which users of one population pursue a dataset's goals.

    Its system has the full layout, or `layout` if one of `views` has that.
    """

    first_version = SIMULATOR_VERSION
    mixes_services = mixes_users = False

    def __init__(
        self,
        dataset: Dataset,
        population: Population | None = None,
        views: Sequence[View] = (),
        layout: Layout | None = None,
        mishearing: Mishearing = Mishearing.MEASURED,
    ) -> None:
        self.dataset, self.population = dataset, population or load_population()
        self._views, self.view = views, find_view(views, layout)
        self.origin, self.mishearing = dataset.origin, mishearing
        self.tuning_split, self.final_split = dataset.tuning_split, dataset.final_split

    @property
    def group_names(self) -> tuple[str, ...]:
        return self.dataset.group_names

    def with_users(self, realistic_share: float, layout: Layout | None = None) -> World:
        population = None if realistic_share else PLAIN
        return SchemaWorld(self.dataset, population, self._views, layout, self.mishearing)

    def with_mishearing(self, mishearing: Mishearing) -> World:
        return SchemaWorld(self.dataset, self.population, self._views, self.layout(), mishearing)

    def layout(self, role: str = SYSTEM) -> Layout:
        if role != SYSTEM:
            return learned.LAYOUT
        return self.view.layout if self.view else LAYOUT

    def environment(
        self, split: str, seeds: np.ndarray, mishear_rate: Rates = 0.0
    ) -> ScriptedUserEnvironment:
        stage = self.dataset.stage(split)
        batch = ScriptedBatch(
            stage, self.population, self.view, seeds, mishear_rate, self.mishearing
        )
        return ScriptedUserEnvironment(batch)

    def two_agent_environment(
        self, split: str, seeds: np.ndarray, mishear_rate: float = 0.0
    ) -> TwoAgentEnvironment:
        stage, _ = self._logged(split)
        batch = TwoAgentBatch(stage, PLAIN, self.view, seeds, mishear_rate, self.mishearing)
        return both_sides(batch)

    def scripted_system(self) -> Actor:
        return RulePolicy()

    def _logged(self, split: str) -> tuple[Stage, Logs]:
        if (logs := (stage := self.dataset.stage(split)).logs) is None:
            raise InputError(
                "Cloning, MADPL and offline training need logged dialogues, and tables come with "
                "none. Use --algo ppo without cloning_epochs, and no --user."
            )
        return stage, logs

    def replay(self, split: str) -> Replay:
        return replay(*self._logged(split), self.view)

    @cached_property
    def _demonstrations(self) -> dict[str, Demonstrations]:
        return self.replay("train").demonstrations

    def demonstrations(self, role: str = SYSTEM) -> Demonstrations:
        return self._demonstrations[role]

    def training_fingerprint(self, with_demonstrations: bool) -> str | None:
        return self.dataset.training_fingerprint(with_demonstrations)

    @property
    def cloning_epochs(self) -> int:
        goals = self._logged("train")[0].goals
        turns = (goals["end_turn"] - goals["first_turn"]).sum() // 2
        return int(np.clip(_CLONED_TURNS // max(turns, 1), 2, 16))
