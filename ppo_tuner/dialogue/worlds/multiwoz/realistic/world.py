"""A MultiWOZ world with realistic users, or with the system that has the acts to serve them."""

from typing import TYPE_CHECKING

import numpy as np

from ppo_tuner.dialogue.environment import (
    LOGGED,
    SYSTEM,
    Actor,
    Demonstrations,
    Rates,
    TwoAgentEnvironment,
    World,
)
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.serving import Backend
from ppo_tuner.dialogue.worlds.batch import ScriptedUserEnvironment, both_sides
from ppo_tuner.dialogue.worlds.habits import Population
from ppo_tuner.dialogue.worlds.multiwoz.dialogues import DIALOGUE, LEARNED_USER
from ppo_tuner.dialogue.worlds.multiwoz.realistic.batch import (
    FullBatch,
    LearnedUserBatch,
    RealisticBatch,
)
from ppo_tuner.dialogue.worlds.multiwoz.realistic.features import LAYOUT
from ppo_tuner.dialogue.worlds.multiwoz.realistic.rules import RulePolicy
from ppo_tuner.dialogue.worlds.multiwoz.serving.responder import MultiWozResponder
from ppo_tuner.dialogue.worlds.records import new_dialogues
from ppo_tuner.errors import InputError

if TYPE_CHECKING:
    from ppo_tuner.dialogue.worlds.multiwoz.world import MultiWozWorld

_ONLY_BASIC = (
    "Logged dialogues have only the basic layout's acts, and the full layout is in use. Use "
    "--algo ppo without cloning_epochs, or set realistic_share to 0."
)


class RealisticWorld:
    """The `World` in which a share of the users is realistic, and the rest are agenda users.

    The system has the full layout, or with `is_full` false the basic one, which needs a share of 1.
    """

    def __init__(
        self, base: "MultiWozWorld", population: Population, share: float, *, is_full: bool = True
    ) -> None:
        self._base, self._population, self._share, self._is_full = base, population, share, is_full
        self.origin, self.group_names = base.origin, base.group_names
        self.tuning_split, self.final_split = base.tuning_split, base.final_split
        self.cloning_epochs, self.mixes_services = base.cloning_epochs, base.mixes_services
        self.mixes_users = base.mixes_users

    def with_users(self, realistic_share: float, layout: Layout | None = None) -> World:
        return self._base.with_users(realistic_share, layout)

    def layout(self, role: str = SYSTEM) -> Layout:
        return LAYOUT if self._is_full and role == SYSTEM else self._base.layout(role)

    def environment(
        self, split: str, seeds: np.ndarray, mishear_rate: Rates = 0.0
    ) -> ScriptedUserEnvironment:
        base, kind = self._base, FullBatch if self._is_full else RealisticBatch
        goals, dialogues = base.sampled_goals(split), new_dialogues(DIALOGUE, seeds, mishear_rate)
        batch = kind(base.db, base.lexicon, goals, dialogues, self._population, self._share)
        return ScriptedUserEnvironment(batch)

    def two_agent_environment(
        self, split: str, seeds: np.ndarray, mishear_rate: float = 0.0
    ) -> TwoAgentEnvironment:
        base = self._base
        if not self._is_full:
            return base.two_agent_environment(split, seeds, mishear_rate)
        goals = base.logged_goals() if split == LOGGED else base.sampled_goals(split)
        dialogues = new_dialogues(DIALOGUE, seeds, mishear_rate)
        dialogues["user_kind"] = LEARNED_USER
        batch = LearnedUserBatch(base.db, base.lexicon, goals, dialogues, self._population, 0)
        return both_sides(batch)

    def responder(self, system: Actor, split: str, backend: Backend | None) -> MultiWozResponder:
        base = self._base
        return MultiWozResponder(base.db, base.lexicon, system, backend, is_full=self._is_full)

    def scripted_system(self) -> Actor:
        return RulePolicy() if self._is_full else self._base.scripted_system()

    def demonstrations(self, role: str = SYSTEM) -> Demonstrations:
        if self._is_full and role == SYSTEM:
            raise InputError(_ONLY_BASIC)
        return self._base.demonstrations(role)

    def training_fingerprint(self, with_demonstrations: bool) -> str | None:
        return self._base.training_fingerprint(with_demonstrations)
