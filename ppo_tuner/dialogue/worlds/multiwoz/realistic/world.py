"""A MultiWOZ world with realistic users, or with the system that has the acts to serve them."""

from typing import TYPE_CHECKING

import numpy as np

from ppo_tuner.dialogue.acts import Ontology
from ppo_tuner.dialogue.environment import (
    SYSTEM,
    Actor,
    Demonstrations,
    Session,
    TwoAgentEnvironment,
    World,
)
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.worlds.batch import ScriptedUserEnvironment
from ppo_tuner.dialogue.worlds.habits import Population
from ppo_tuner.dialogue.worlds.multiwoz.dialogues import DIALOGUE
from ppo_tuner.dialogue.worlds.multiwoz.realistic.batch import FullBatch, RealisticBatch
from ppo_tuner.dialogue.worlds.multiwoz.realistic.features import LAYOUT
from ppo_tuner.dialogue.worlds.multiwoz.realistic.rules import RulePolicy
from ppo_tuner.dialogue.worlds.multiwoz.realistic.session import FullSession
from ppo_tuner.dialogue.worlds.records import new_dialogues
from ppo_tuner.errors import InputError

if TYPE_CHECKING:
    from ppo_tuner.dialogue.worlds.multiwoz.world import MultiWozWorld

_REPLIES = "greet", "affirm", "negate", "request_alts", "thank_you", "book", "negate_intent"
_ONLY_BASIC = (
    "Logged dialogues and learned users have only the basic layout's acts, and the full layout "
    "is in use. Use --algo ppo without cloning, and no --user."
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

    def with_users(self, realistic_share: float, layout: Layout | None = None) -> World:
        return self._base.with_users(realistic_share, layout)

    def layout(self, role: str = SYSTEM) -> Layout:
        return LAYOUT if self._is_full and role == SYSTEM else self._base.layout(role)

    def environment(
        self, split: str, seeds: np.ndarray, mishear_rate: float = 0.0
    ) -> ScriptedUserEnvironment:
        base, kind = self._base, FullBatch if self._is_full else RealisticBatch
        goals, dialogues = base.sampled_goals(split), new_dialogues(DIALOGUE, seeds, mishear_rate)
        batch = kind(base.db, base.lexicon, goals, dialogues, self._population, self._share)
        return ScriptedUserEnvironment(batch)

    def two_agent_environment(
        self, split: str, seeds: np.ndarray, mishear_rate: float = 0.0
    ) -> TwoAgentEnvironment:
        raise InputError(_ONLY_BASIC)

    def session(self, system: Actor, split: str) -> Session:
        if not self._is_full:
            return self._base.session(system, split)
        return FullSession(self._base.db, self._base.lexicon, system)

    def ontology(self, split: str) -> Ontology:
        ontology = self._base.ontology(split)
        return ontology._replace(replies=_REPLIES) if self._is_full else ontology

    def scripted_system(self) -> Actor:
        return RulePolicy() if self._is_full else self._base.scripted_system()

    def demonstrations(self, role: str = SYSTEM) -> Demonstrations:
        raise InputError(_ONLY_BASIC)

    def training_fingerprint(self, with_demonstrations: bool) -> str | None:
        return self._base.training_fingerprint(with_demonstrations)
