"""One dialogue between a system and a user outside the simulator."""

from collections.abc import Sequence

import numpy as np

from ppo_tuner.dialogue.acts import Act, Topic
from ppo_tuner.dialogue.environment import SYSTEM, Actor, Step
from ppo_tuner.dialogue.worlds.batch import Side
from ppo_tuner.dialogue.worlds.records import new_dialogues
from ppo_tuner.dialogue.worlds.sgd import dialogues as steps
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.batch import SgdBatch
from ppo_tuner.dialogue.worlds.sgd.codec import Codec
from ppo_tuner.dialogue.worlds.sgd.data.corpus import NOTHING

_ABOUT_AN_OFFERED_INTENT = {t.AFFIRM: t.AFFIRM_INTENT, t.NEGATE: t.NEGATE_INTENT}


class SgdSession:
    """A `Session` on one corpus. Its user has no goal, so every search goes to the tables."""

    def __init__(self, codec: Codec, system: Actor) -> None:
        self._codec, self._system = codec, system
        self._dialogues = new_dialogues(steps.DIALOGUE, np.zeros(1, np.uint64), 0.0)
        steps.start(codec.corpus, self._dialogues, np.arange(1))
        self._dialogues["turn_limit"] = -1
        batch = SgdBatch(codec, codec.corpus.goals, self._dialogues, scripted_user=False)
        self._side = Side(batch, SYSTEM, opens=False)

    @property
    def topic(self) -> Topic | None:
        intent = self._dialogues[0]["tracker"]["intent"]
        return None if intent == NOTHING else self._codec.topic(intent)

    def respond(self, acts: Sequence[Act]) -> list[Act]:
        self._write_user_turn(acts)
        steps.take_user_turns(self._codec.corpus, self._dialogues, Step.blank(1))
        self._side.step(self._system(self._side.observe()))
        return self._codec.acts(self._dialogues[0], SYSTEM)

    def _write_user_turn(self, acts: Sequence[Act]) -> None:
        dialogue = self._dialogues[0]
        turn, offer = dialogue["user_turn"], dialogue["system_turn"]["offered_intent"]
        turn["intent"], turn["flags"], turn["slots"] = dialogue["tracker"]["intent"], 0, 0
        for act in (act for act in acts if act.slot is None):
            flag = t.USER_FLAGS.index(act.kind.upper())
            if flag == t.INFORM_INTENT:
                turn["intent"] = self._codec.intent_code(Topic(str(act.service), act.value))
            elif offer != NOTHING:
                flag = _ABOUT_AN_OFFERED_INTENT.get(flag, flag)
            turn["flags"] |= 1 << flag
        if not turn["flags"]:
            dialogue["tracker"]["selected"] = 0  # a person may come back to a row that they took
        for act in acts:
            if act.slot is not None:
                slot = self._codec.slots(turn["intent"]).index(act.slot)
                turn["slots"][t.USER_KINDS.index(act.kind.upper())] |= 1 << slot
                if act.value is not None:
                    turn["facts"][slot] = self._codec.value_code(act.value)
