"""MultiWOZ for a system that has the simulator's tracker, with users of either kind."""

from typing import TYPE_CHECKING

import numpy as np

from ppo_tuner.common.mishearing import Mishearing
from ppo_tuner.dialogue.convlab.bridge.batch import BridgedBatch
from ppo_tuner.dialogue.convlab.bridge.turns import make_bridge
from ppo_tuner.dialogue.convlab.simulator.dialogues import AGENDA_USER, LEARNED_USER
from ppo_tuner.dialogue.environment import (
    LOGGED,
    SYSTEM,
    Demonstrations,
    Rates,
    TwoAgentEnvironment,
    World,
)
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.simulation.sides import ScriptedUserEnvironment, both_sides
from ppo_tuner.dialogue.simulation.world import SchemaWorld
from ppo_tuner.errors import InputError

if TYPE_CHECKING:
    from ppo_tuner.dialogue.convlab.world import ConvLabWorld


class BridgedWorld(SchemaWorld):
    """The `World` in which a share of the users is realistic, and the rest are agenda users."""

    mixes_users = True

    def __init__(self, base: "ConvLabWorld", share: float, layout: Layout | None) -> None:
        super().__init__(base.dataset, None, base.views, layout, base.mishearing)
        self._base, self._share = base, share

    @property
    def cloning_epochs(self) -> int:
        return self._base.cloning_epochs

    def with_users(self, realistic_share: float, layout: Layout | None = None) -> World:
        return self._base.with_users(realistic_share, layout)

    def with_mishearing(self, mishearing: Mishearing) -> World:
        return BridgedWorld(self._base.with_mishearing(mishearing), self._share, self.layout())

    def layout(self, role: str = SYSTEM) -> Layout:
        return super().layout() if role == SYSTEM else self._base.layout(role)

    def _batch(
        self, kind: int, split: str, seeds: np.ndarray, rates: Rates, share: float
    ) -> BridgedBatch:
        theirs = self._base.batch(kind, split, seeds, 0.0)  # it is our tracker that mishears
        stage = self.dataset.stage("train" if split == LOGGED else split)
        bridge, stage = make_bridge(self._base.dataset, stage)
        return BridgedBatch(
            stage, self.population, self.view, rates, self.mishearing, bridge, theirs, share
        )

    def environment(
        self, split: str, seeds: np.ndarray, mishear_rate: Rates = 0.0
    ) -> ScriptedUserEnvironment:
        if self._share == 1:
            return super().environment(split, seeds, mishear_rate)
        return ScriptedUserEnvironment(
            self._batch(AGENDA_USER, split, seeds, mishear_rate, self._share)
        )

    def two_agent_environment(
        self, split: str, seeds: np.ndarray, mishear_rate: float = 0.0
    ) -> TwoAgentEnvironment:
        return both_sides(self._batch(LEARNED_USER, split, seeds, mishear_rate, 0))

    def demonstrations(self, role: str = SYSTEM) -> Demonstrations:
        if self.layout(role) != self._base.layout(role):
            raise InputError(
                "MultiWOZ's logs have only the basic layout's acts, and the full layout is in use. "
                "Use --algo ppo without cloning_epochs, or set realistic_share to 0."
            )
        return self._base.demonstrations(role)
