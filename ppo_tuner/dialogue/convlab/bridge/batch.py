"""Dialogues in which the simulator's tracker meets ConvLab-2's agenda user, or a learned one."""

import numpy as np

from ppo_tuner.common.mishearing import Mishearing
from ppo_tuner.dialogue.acts import Act, Task
from ppo_tuner.dialogue.compiled import entry, mix, to_uniform
from ppo_tuner.dialogue.convlab.bridge.turns import Bridge, agree, read_user_turn, write_system_turn
from ppo_tuner.dialogue.convlab.simulator.batch import MultiWozBatch
from ppo_tuner.dialogue.convlab.simulator.dialogues import deliver_system_turn
from ppo_tuner.dialogue.data.corpus import Corpus
from ppo_tuner.dialogue.data.dataset import Stage
from ppo_tuner.dialogue.environment import SYSTEM, USER, Observation, Rates, Step
from ppo_tuner.dialogue.simulation.batch import ScriptedBatch
from ppo_tuner.dialogue.simulation.habits import Population
from ppo_tuner.dialogue.simulation.records import ENDED, SYSTEM_TURN, USER_TURN
from ppo_tuner.dialogue.simulation.views import View


@entry
def _hash_seeds(seeds: np.ndarray, shares: np.ndarray) -> None:
    for nth, seed in enumerate(seeds):
        shares[nth] = to_uniform(mix(seed, 3))


@entry
def read_users(
    bridge: Bridge, corpus: Corpus, theirs: np.ndarray, states: np.ndarray, indices: np.ndarray
) -> None:
    """`theirs` are the records of ConvLab-2's simulator, beside our `states`."""
    for index in indices:
        read_user_turn(bridge, corpus, theirs[index].user_turn, states[index].user_turn)


@entry
def write_systems(
    bridge: Bridge, corpus: Corpus, theirs: np.ndarray, states: np.ndarray, indices: np.ndarray
) -> None:
    for index in indices:
        agree(theirs[index].random, corpus, states[index])
        write_system_turn(bridge, corpus, states[index], theirs[index].system_turn)


@entry
def _deliver(bridge: Bridge, theirs: np.ndarray, indices: np.ndarray, step: Step) -> None:
    for index in indices:
        deliver_system_turn(bridge.db, theirs[index], step, index)


class BridgedBatch(ScriptedBatch):
    """Dialogues of which a share has realistic users. `theirs` plays and judges the rest."""

    def __init__(
        self,
        stage: Stage,
        population: Population,
        view: View | None,
        mishear_rate: Rates,
        mishearing: Mishearing,
        bridge: Bridge,
        theirs: MultiWozBatch,
        realistic_share: float,
    ) -> None:
        seeds = theirs.dialogues["seed"]
        super().__init__(stage, population, view, seeds, mishear_rate, mishearing)
        self._bridge, self._theirs, self._share = bridge, theirs, realistic_share
        self.layouts = {**self.layouts, USER: theirs.layouts[USER]}
        self.is_theirs = np.zeros(len(self.dialogues), bool)

    def start(self, indices: np.ndarray) -> None:
        # A hash, and no draw, so that an agenda user is the one that the seed always gives.
        _hash_seeds(seeds := self.dialogues["seed"][indices], shares := np.zeros(len(indices)))
        self.is_theirs[indices] = is_theirs = shares >= self._share
        self._theirs.dialogues["seed"][indices], self._theirs.phases[indices] = seeds, ENDED
        super().start(indices[~is_theirs])
        self.begin(bridged := indices[is_theirs], is_scripted=False)
        self._theirs.start(bridged)
        self._follow(bridged)

    def _follow(self, indices: np.ndarray) -> None:
        """Hear those of their users who have spoken."""
        self.phases[indices] = self._theirs.phases[indices]
        spoken = indices[self.phases[indices] == SYSTEM_TURN]
        read_users(self._bridge, self.corpus, self._theirs.dialogues, self.states, spoken)
        self.hear(spoken)

    def show(self, role: str, obs: Observation) -> None:
        if role == SYSTEM:
            super().show(role, obs)
        else:
            self._theirs.show(role, obs)

    def play(self, role: str, chosen: np.ndarray, step: Step) -> None:
        if role == USER:
            bridged = np.flatnonzero(self.phases == USER_TURN)
            self._theirs.play(role, chosen, step)
        else:
            indices = self.speak(chosen, step)
            bridged, theirs = indices[self.is_theirs[indices]], self._theirs.dialogues
            self.reply(indices[~self.is_theirs[indices]], step)
            write_systems(self._bridge, self.corpus, theirs, self.states, bridged)
            _deliver(self._bridge, theirs, bridged, step)
            self._theirs.play_agendas(step)
        self._follow(bridged)

    def goal(self, index: int) -> list[Task]:
        return self._theirs.goal(index) if self.is_theirs[index] else super().goal(index)

    def last_turn(self, index: int, role: str) -> list[Act]:
        if self.is_theirs[index]:
            return self._theirs.last_turn(index, role)
        return super().last_turn(index, role)
