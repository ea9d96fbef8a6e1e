"""Connects the simulator's kernels to the environments that trainers see."""

import numpy as np

from ppo_tuner.common.mishearing import Mishearing
from ppo_tuner.dialogue.acts import Act, Task
from ppo_tuner.dialogue.data.dataset import Stage
from ppo_tuner.dialogue.environment import SYSTEM, USER, Observation, Rates, Step
from ppo_tuner.dialogue.simulation import dialogues as loop
from ppo_tuner.dialogue.simulation import learned
from ppo_tuner.dialogue.simulation.error_table import error_table
from ppo_tuner.dialogue.simulation.features import LAYOUT
from ppo_tuner.dialogue.simulation.habits import Population
from ppo_tuner.dialogue.simulation.plain import as_tasks, system_acts, user_acts
from ppo_tuner.dialogue.simulation.records import SYSTEM_TURN, USER_TURN, new_dialogues
from ppo_tuner.dialogue.simulation.sides import Batch, blank_observation
from ppo_tuner.dialogue.simulation.views import Scene, View


def scene_of(intents: np.ndarray, dialogues: np.ndarray, states: np.ndarray) -> Scene:
    obs = blank_observation(LAYOUT, len(states))
    current = (np.arange(len(states)), states["current"])
    loop.show_systems(intents, dialogues, states, obs)
    return Scene(obs, states["frames"][current], states["services"][current])


class ScriptedBatch(Batch):
    """Dialogues with scripted users. The system has the full layout, or that of a view."""

    def __init__(
        self,
        stage: Stage,
        population: Population,
        view: View | None,
        seeds: np.ndarray,
        rates: Rates,
        mishearing: Mishearing = Mishearing.MEASURED,
    ) -> None:
        super().__init__(new_dialogues(loop.DIALOGUE, seeds, rates))
        self.stage = stage
        self.corpus = stage.corpus
        self._population = population
        self._view = view
        self._errors = error_table(mishearing)
        self.layouts = {SYSTEM: view.layout if view else LAYOUT, USER: learned.LAYOUT}
        self.states = np.zeros(len(seeds), loop.STATE)
        self._bytes = self.states.view(np.uint8).reshape(len(seeds), -1)

    def begin(self, indices: np.ndarray, *, is_scripted: bool) -> None:
        self._bytes[indices] = 0
        goals, dialogues, states = self.stage.goals, self.dialogues, self.states
        loop.begin(self.corpus, self._population, goals, dialogues, states, indices, is_scripted)

    def start(self, indices: np.ndarray) -> None:
        self.begin(indices, is_scripted=True)
        self.hear(indices)

    def hear(self, indices: np.ndarray) -> None:
        loop.hear_users(self.corpus, self._errors, self.dialogues, self.states, indices)
        loop.track_users(self.corpus, self.dialogues, self.states, indices)

    def show(self, role: str, obs: Observation) -> None:
        if self._view:
            self._scene = scene_of(self.corpus.intents, self.dialogues, self.states)
            obs.features[:], obs.mask[:] = self._view.observe(self._scene)
            obs.mask[self.phases != SYSTEM_TURN] = False
        else:
            loop.show_systems(self.corpus.intents, self.dialogues, self.states, obs)

    def speak(self, chosen: np.ndarray, step: Step) -> np.ndarray:
        """Say the system's acts wherever it is its turn, and return those indices."""
        indices = np.flatnonzero(self.phases == SYSTEM_TURN)
        chosen = self._view.simulated_acts(chosen, self._scene) if self._view else chosen
        full = np.ascontiguousarray(chosen, bool)
        loop.play_systems(self.corpus.intents, self.states, indices, full, step)
        return indices

    def reply(self, indices: np.ndarray, step: Step) -> None:
        adds_value = self._population.adds_value
        loop.play_users(self.corpus, adds_value, self.dialogues, self.states, indices, step)
        self.hear(indices)

    def play(self, role: str, chosen: np.ndarray, step: Step) -> None:
        self.reply(self.speak(chosen, step), step)

    def goal(self, index: int) -> list[Task]:
        return as_tasks(self.stage, self.dialogues[index]["goal"])

    def last_turn(self, index: int, role: str) -> list[Act]:
        decode, names = system_acts if role == SYSTEM else user_acts, self.stage.names
        turn = self.states[index][f"{role}_turn"]
        return decode(self.corpus.intents, names, turn, names.values.__getitem__)


class TwoAgentBatch(ScriptedBatch):
    """Dialogues in which the caller chooses the user's acts too."""

    def start(self, indices: np.ndarray) -> None:
        self.begin(indices, is_scripted=False)
        learned.start_users(self.corpus, self.dialogues, self.states, indices)

    def show(self, role: str, obs: Observation) -> None:
        if role == SYSTEM:
            super().show(role, obs)
        else:
            learned.show_users(self.corpus, self.dialogues, self.states, obs)

    def take_user_turns(self, indices: np.ndarray, step: Step) -> None:
        """Go on from the turns that have been written for these users."""
        learned.take_turns(self.corpus, self.dialogues, self.states, indices, step)
        self.hear(indices)

    def play(self, role: str, chosen: np.ndarray, step: Step) -> None:
        if role == SYSTEM:
            indices = self.speak(chosen, step)
            learned.hear_systems(self.corpus, self.dialogues, self.states, indices, step)
        else:
            indices = np.flatnonzero(self.phases == USER_TURN)
            learned.write_turns(self.states, indices, chosen)
            self.take_user_turns(indices, step)
