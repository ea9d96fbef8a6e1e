"""A batch of dialogues behind the environment interface."""

import numpy as np

from ppo_tuner.dialogue.environment import Observation, Step, check_acts
from ppo_tuner.dialogue.worlds.compiled import clear_places, kept
from ppo_tuner.dialogue.worlds.sgd import dialogues as steps
from ppo_tuner.dialogue.worlds.sgd import system, user
from ppo_tuner.dialogue.worlds.sgd.corpus import Corpus
from ppo_tuner.dialogue.worlds.sgd.turn import SYSTEM_ACTS, USER_ACTS


class Batch:
    def __init__(
        self, corpus: Corpus, goals: np.ndarray, seeds: np.ndarray, mishear_rate: float
    ) -> None:
        self.corpus, self._goals = corpus, goals
        self.dialogues = np.zeros(len(seeds), steps.DIALOGUE)
        self.dialogues["seed"], self.dialogues["mishear_rate"] = seeds, mishear_rate

    def replace_ended(self, keep: np.ndarray | None) -> None:
        ended = self.dialogues["speaker"] == steps.NOBODY
        places = np.flatnonzero(ended & ~kept(keep, len(ended)))
        steps.draw_goals(self._goals, self.dialogues, places)
        steps.start(self.corpus, self.dialogues, places)

    def _blank(self, features: tuple[str, ...], acts: tuple[str, ...]) -> Observation:
        size = len(self.dialogues)
        return Observation(np.zeros((size, len(features)), bool), np.zeros((size, len(acts)), bool))

    def show_users(self) -> Observation:
        seen = self._blank(user.FEATURE_NAMES, USER_ACTS)
        steps.show_users(self.corpus, self.dialogues, seen)
        return seen

    def show_systems(self) -> Observation:
        seen = self._blank(system.FEATURE_NAMES, SYSTEM_ACTS)
        steps.show_systems(self.corpus, self.dialogues, seen)
        return seen

    def blank_step(self) -> Step:
        return Step.blank(len(self.dialogues))


class UserSide:
    """An `environment.Environment`."""

    def __init__(self, batch: Batch) -> None:
        self._batch, self._mask = batch, np.zeros((len(batch.dialogues), len(USER_ACTS)), bool)

    def observe(self, keep: np.ndarray | None = None) -> Observation:
        self._batch.replace_ended(keep)
        seen = self._batch.show_users()
        self._mask = seen.mask
        return seen

    def step(self, chosen: np.ndarray) -> Step:
        batch, step = self._batch, self._batch.blank_step()
        check_acts(chosen, *self._mask.shape)
        steps.word_users(batch.corpus, batch.dialogues, np.logical_and(chosen, self._mask))
        steps.take_user_turns(batch.corpus, batch.dialogues, step)
        return step


class SystemSide:
    """An `environment.Environment`."""

    def __init__(self, batch: Batch) -> None:
        self.batch, self.dialogues = batch, batch.dialogues

    def observe(self, keep: np.ndarray | None = None) -> Observation:
        return self.batch.show_systems()

    def step(self, chosen: np.ndarray) -> Step:
        batch, step = self.batch, self.batch.blank_step()
        check_acts(chosen, len(batch.dialogues), len(SYSTEM_ACTS))
        steps.word_systems(batch.corpus, batch.dialogues, np.ascontiguousarray(chosen, bool))
        steps.take_system_turns(batch.corpus, batch.dialogues, step)
        return step


class Simulator(SystemSide):
    """The same, facing the scripted user."""

    def _play_users(self, step: Step) -> Step:
        steps.script_users(self.batch.corpus, self.batch.dialogues)
        steps.take_user_turns(self.batch.corpus, self.batch.dialogues, step)
        return step

    def observe(self, keep: np.ndarray | None = None) -> Observation:
        self.batch.replace_ended(keep)
        self._play_users(self.batch.blank_step())
        return super().observe()

    def step(self, chosen: np.ndarray) -> Step:
        return self._play_users(super().step(chosen))

    def restart(self, places: np.ndarray, seeds: np.ndarray) -> None:
        clear_places(self.dialogues, places, seeds)
