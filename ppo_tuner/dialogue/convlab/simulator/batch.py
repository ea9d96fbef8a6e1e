"""Connects the kernels of ConvLab-2's dialogues to the environments that trainers see."""

from collections.abc import Callable

import numpy as np

from ppo_tuner.dialogue.acts import Act, Task
from ppo_tuner.dialogue.convlab.basic import features
from ppo_tuner.dialogue.convlab.basic.actions import pack_acts
from ppo_tuner.dialogue.convlab.simulator.codec import read_acts
from ppo_tuner.dialogue.convlab.simulator.dialogues import (
    AGENDA_USER,
    advance,
    show_systems,
    show_users,
)
from ppo_tuner.dialogue.convlab.simulator.plain import as_acts
from ppo_tuner.dialogue.convlab.users import learned
from ppo_tuner.dialogue.data.multiwoz.database import Database
from ppo_tuner.dialogue.data.multiwoz.goal import as_tasks
from ppo_tuner.dialogue.data.multiwoz.values import Lexicon
from ppo_tuner.dialogue.environment import SYSTEM, USER, Observation, Step
from ppo_tuner.dialogue.simulation.records import NEW, SYSTEM_TURN, USER_TURN
from ppo_tuner.dialogue.simulation.sides import Batch

LAYOUTS = {SYSTEM: features.LAYOUT, USER: learned.LAYOUT}
# These have the types of real acts, so that `advance` is compiled once.
_NO_SYSTEM_ACTS, _NO_USER_ACTS = np.zeros((0, 0), np.uint8), np.zeros((0, 0), bool)

# Given the dialogues and some indices, it gives the dialogues at those indices new goals.
GoalSource = Callable[[np.ndarray, np.ndarray], None]


class MultiWozBatch(Batch):
    """Dialogues on one database. Each record says which kind of user it has."""

    layouts = LAYOUTS

    def __init__(
        self, db: Database, lexicon: Lexicon, set_goals: GoalSource, dialogues: np.ndarray
    ) -> None:
        super().__init__(dialogues)
        self._db, self._lexicon, self._set_goals = db, lexicon, set_goals

    def start(self, indices: np.ndarray) -> None:
        self._set_goals(self.dialogues, indices)
        self.phases[indices] = NEW
        self._advance_users(NEW, self._opening)

    def _advance_users(self, phase: int, step: Step) -> None:
        """Play on from a phase in which the caller has no acts to give."""
        advance(self._db, self.dialogues, phase, _NO_SYSTEM_ACTS, _NO_USER_ACTS, step)

    def play_agendas(self, step: Step) -> None:
        """Let agenda users reply to turns that were delivered from outside."""
        if self.dialogues[0]["user_kind"] == AGENDA_USER:
            self._advance_users(USER_TURN, step)

    def show(self, role: str, obs: Observation) -> None:
        (show_systems if role == SYSTEM else show_users)(self.dialogues, obs)

    def play(self, role: str, chosen: np.ndarray, step: Step) -> None:
        if role == SYSTEM:
            advance(self._db, self.dialogues, SYSTEM_TURN, pack_acts(chosen), _NO_USER_ACTS, step)
        else:
            advance(self._db, self.dialogues, USER_TURN, _NO_SYSTEM_ACTS, chosen, step)

    def goal(self, index: int) -> list[Task]:
        return as_tasks(self._lexicon, self.dialogues[index]["goal"])

    def last_turn(self, index: int, role: str) -> list[Act]:
        return as_acts(read_acts(self._lexicon, self.dialogues[index][f"{role}_turn"]), role)
