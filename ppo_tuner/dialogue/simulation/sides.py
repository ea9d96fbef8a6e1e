"""Presents compiled dialogues as environments, for either side."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from ppo_tuner.dialogue.acts import Act, Task
from ppo_tuner.dialogue.environment import SYSTEM, USER, Observation, Step, TwoAgentEnvironment
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.simulation.records import ENDED


def blank_observation(layout: Layout, size: int) -> Observation:
    features = np.zeros((size, len(layout.feature_names)), bool)
    return Observation(features, np.zeros((size, len(layout.act_names)), bool))


class Batch(ABC):
    """An array of dialogues, and the calls to the kernels that play them.

    Where the user is scripted, it speaks whenever its turn comes, within `start` and `play`.
    """

    layouts: Mapping[str, Layout]  # by role

    def __init__(self, dialogues: np.ndarray) -> None:
        """The records must start with `records.COMMON_FIELDS`."""
        self.dialogues, self.phases = dialogues, dialogues["phase"]
        self._opening = Step.blank(len(dialogues))  # takes a scripted opening, which earns nothing

    @abstractmethod
    def start(self, indices: np.ndarray) -> None:
        """Begin new dialogues, with new goals, at these indices."""

    @abstractmethod
    def show(self, role: str, obs: Observation) -> None:
        """Write one side's features and mask into a blank observation."""

    @abstractmethod
    def play(self, role: str, chosen: np.ndarray, step: Step) -> None:
        """Say the chosen acts wherever it is that side's turn, and add the outcome to `step`."""

    @abstractmethod
    def goal(self, index: int) -> list[Task]:
        """Return the goal of one dialogue."""

    @abstractmethod
    def last_turn(self, index: int, role: str) -> list[Act]:
        """Return what one side last said in one dialogue."""


class Side:
    """The `Environment` of one role in a batch. If it `opens`, it replaces ended dialogues."""

    def __init__(self, batch: Batch, role: str, *, opens: bool) -> None:
        self.batch, self._role, self._opens = batch, role, opens
        self._layout, self._size = batch.layouts[role], len(batch.dialogues)
        self._mask = np.zeros((self._size, len(self._layout.act_names)), bool)

    def observe(self, keep: np.ndarray | None = None) -> Observation:
        if self._opens:
            replaced = self.batch.phases == ENDED
            if keep is not None:
                replaced &= np.logical_not(keep)
            if len(indices := replaced.nonzero()[0]):
                self.batch.start(indices)
        obs = blank_observation(self._layout, self._size)
        self.batch.show(self._role, obs)
        self._mask = obs.mask
        return obs

    def step(self, chosen: np.ndarray) -> Step:
        if chosen.shape != self._mask.shape:  # kernels check no bounds
            raise ValueError(f"Acts have shape {chosen.shape}; give {self._mask.shape}.")
        if self._role == USER:  # the system's kernels drop impossible acts themselves
            chosen = np.logical_and(chosen, self._mask)
        step = Step.blank(self._size)
        self.batch.play(self._role, chosen, step)
        return step


class ScriptedUserEnvironment(Side):
    """The system's side of a batch whose user is scripted. It is a `Simulation`."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch, SYSTEM, opens=True)

    def restart(self, indices: np.ndarray, seeds: np.ndarray) -> None:
        self.batch.phases[indices], self.batch.dialogues["seed"][indices] = ENDED, seeds

    def goal(self, index: int) -> list[Task]:
        return self.batch.goal(index)

    def last_turn(self, index: int, role: str) -> list[Act]:
        return self.batch.last_turn(index, role)


def both_sides(batch: Batch) -> TwoAgentEnvironment:
    """Return the environments of a batch in which the caller chooses the user's acts too."""
    return TwoAgentEnvironment(Side(batch, USER, opens=True), Side(batch, SYSTEM, opens=False))
