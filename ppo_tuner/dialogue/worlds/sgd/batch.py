"""Connects the schema-guided kernels to the environments that all worlds share."""

import numpy as np

from ppo_tuner.dialogue.acts import Act, Task
from ppo_tuner.dialogue.environment import SYSTEM, USER, Observation, Step
from ppo_tuner.dialogue.worlds.batch import Batch
from ppo_tuner.dialogue.worlds.sgd import dialogues as steps
from ppo_tuner.dialogue.worlds.sgd.codec import Codec
from ppo_tuner.dialogue.worlds.sgd.system import features
from ppo_tuner.dialogue.worlds.sgd.user import learned

LAYOUTS = {SYSTEM: features.LAYOUT, USER: learned.LAYOUT}


class SgdBatch(Batch):
    """Dialogues on some goals of one corpus, whose users are all scripted or all the caller's."""

    layouts = LAYOUTS

    def __init__(
        self, codec: Codec, goals: np.ndarray, dialogues: np.ndarray, *, scripted_user: bool
    ) -> None:
        super().__init__(dialogues)
        self._codec, self._corpus = codec, codec.corpus
        self._goals, self._scripted_user = goals, scripted_user

    def start(self, indices: np.ndarray) -> None:
        steps.pick_goals(self._goals, self.dialogues, indices)
        steps.start(self._corpus, self.dialogues, indices)
        self._play_script(self._opening)

    def show(self, role: str, obs: Observation) -> None:
        show = steps.show_systems if role == SYSTEM else steps.show_users
        show(self._corpus, self.dialogues, obs)

    def play(self, role: str, chosen: np.ndarray, step: Step) -> None:
        if role == SYSTEM:
            steps.write_system_turns(
                self._corpus, self.dialogues, np.ascontiguousarray(chosen, bool)
            )
            steps.take_system_turns(self._corpus, self.dialogues, step)
            self._play_script(step)
        else:
            steps.write_user_turns(self._corpus, self.dialogues, chosen)
            steps.take_user_turns(self._corpus, self.dialogues, step)

    def _play_script(self, step: Step) -> None:
        if self._scripted_user:
            steps.script_users(self._corpus, self.dialogues)
            steps.take_user_turns(self._corpus, self.dialogues, step)

    def goal(self, index: int) -> list[Task]:
        return self._codec.tasks(self.dialogues[index]["goal"])

    def last_turn(self, index: int, role: str) -> list[Act]:
        return self._codec.acts(self.dialogues[index], role)
