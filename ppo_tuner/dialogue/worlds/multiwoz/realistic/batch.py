"""Connects the kernels of realistic dialogues to the environments that all worlds share."""

import numpy as np

from ppo_tuner.dialogue.acts import Act
from ppo_tuner.dialogue.environment import SYSTEM, USER, Observation, Step
from ppo_tuner.dialogue.worlds.habits import Population
from ppo_tuner.dialogue.worlds.multiwoz.batch import LAYOUTS, GoalSource, MultiWozBatch
from ppo_tuner.dialogue.worlds.multiwoz.data.database import Database
from ppo_tuner.dialogue.worlds.multiwoz.data.values import Lexicon
from ppo_tuner.dialogue.worlds.multiwoz.dialogues import REALISTIC_USER
from ppo_tuner.dialogue.worlds.multiwoz.realistic import bridges
from ppo_tuner.dialogue.worlds.multiwoz.realistic import dialogues as loop
from ppo_tuner.dialogue.worlds.multiwoz.realistic.features import LAYOUT
from ppo_tuner.dialogue.worlds.multiwoz.realistic.plain import as_acts
from ppo_tuner.dialogue.worlds.multiwoz.system.actions import pack_acts
from ppo_tuner.dialogue.worlds.records import NEW, SYSTEM_TURN, USER_TURN


class RealisticBatch(MultiWozBatch):
    """Dialogues in which a system of the basic layout meets only realistic users."""

    def __init__(
        self,
        db: Database,
        lexicon: Lexicon,
        set_goals: GoalSource,
        dialogues: np.ndarray,
        population: Population,
        realistic_share: float,
    ) -> None:
        super().__init__(db, lexicon, set_goals, dialogues)
        self._population, self._share = population, float(realistic_share)
        self.states = np.zeros(len(dialogues), loop.STATE)

    def start(self, indices: np.ndarray) -> None:
        self._set_goals(self.dialogues, indices)
        loop.begin(self._db, self._population, self._share, self.dialogues, self.states, indices)
        if self._share < 1:
            self._advance_users(NEW, self._opening)
        self._hear(indices)

    def play(self, role: str, chosen: np.ndarray, step: Step) -> None:
        db, dialogues, states = self._db, self.dialogues, self.states
        indices = np.flatnonzero(self.phases == SYSTEM_TURN)
        self._speak(indices, chosen)
        is_realistic = dialogues["user_kind"][indices] == REALISTIC_USER
        if self._share > 0:
            adds_value = self._population.adds_value
            loop.play_users(db, adds_value, dialogues, states, indices[is_realistic], step)
        if self._share < 1:
            bridges.tell_other_users(db, dialogues, states, indices[~is_realistic], step)
            self._advance_users(USER_TURN, step)
        self._hear(indices)

    def last_turn(self, index: int, role: str) -> list[Act]:
        turn = self.states[index]["said"] if role == SYSTEM else self.dialogues[index]["user_turn"]
        return as_acts(self._lexicon, turn, role)

    def _hear(self, indices: np.ndarray) -> None:
        loop.mishear_users(self._db, self.dialogues, self.states, indices)
        self._track(indices)

    def _track(self, indices: np.ndarray) -> None:
        bridges.track_for_basic_systems(self._db, self.dialogues, self.states, indices)

    def _speak(self, indices: np.ndarray, chosen: np.ndarray) -> None:
        packed = pack_acts(chosen)
        bridges.play_basic_systems(self._db, self.dialogues, self.states, indices, packed)


class FullBatch(RealisticBatch):
    """Dialogues in which a system of the full layout meets users of both kinds."""

    layouts = LAYOUTS | {SYSTEM: LAYOUT}

    def show(self, role: str, obs: Observation) -> None:
        loop.show_systems(self.states, obs)
        self._mask = obs.mask.copy()  # the caller may write in its own

    def _track(self, indices: np.ndarray) -> None:
        loop.track_users(self._db, self.states, indices)

    def _speak(self, indices: np.ndarray, chosen: np.ndarray) -> None:
        loop.play_systems(self._db, self.states, indices, np.logical_and(self._mask, chosen))


class LearnedUserBatch(FullBatch):
    """Dialogues in which a system of the full layout meets users whose acts the caller chooses."""

    def start(self, indices: np.ndarray) -> None:
        MultiWozBatch.start(self, indices)
        loop.start_trackers(self._db, self.states, indices)

    def show(self, role: str, obs: Observation) -> None:
        if role == USER:
            MultiWozBatch.show(self, role, obs)
        else:
            super().show(role, obs)
            obs.mask[self.phases != SYSTEM_TURN] = False

    def play(self, role: str, chosen: np.ndarray, step: Step) -> None:
        indices = np.flatnonzero(self.phases == (USER_TURN if role == USER else SYSTEM_TURN))
        if role == USER:
            MultiWozBatch.play(self, role, chosen, step)
            self._hear(indices)
        else:
            self._speak(indices, chosen)
            bridges.tell_other_users(self._db, self.dialogues, self.states, indices, step)
