"""Errors between what the user says and what the tracker gets, and a confidence for each act."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, has, kernel, uniform
from ppo_tuner.dialogue.worlds.confidence import draw_confidence
from ppo_tuner.dialogue.worlds.multiwoz.data.database import Database
from ppo_tuner.dialogue.worlds.multiwoz.data.ontology import INFORM
from ppo_tuner.dialogue.worlds.multiwoz.realistic.vocabulary import (
    AFFIRM,
    NEGATE,
    SETTABLE,
    draw_value,
)
from ppo_tuner.dialogue.worlds.multiwoz.turn import ACTS, MAX_ACTS, append

HEARD = np.dtype([("acts", ACTS), ("confidences", np.float64, (MAX_ACTS,))], align=True)
_TRIES = 8  # for another value; a column may hold only one


@kernel
def mishear(random: Record, db: Database, rate: float, said: Record, heard: Record) -> None:
    """A misheard act is lost; or, half the time, a value becomes another and a yes a no."""
    heard.acts.count = 0
    for index in range(said.count):
        act = said.items[index]
        intent, value = int(act.intent), int(act.value)
        if rate > 0 and uniform(random) < rate:
            if uniform(random) < 0.5:
                continue
            if intent in (AFFIRM, NEGATE):
                intent = AFFIRM + NEGATE - intent
            elif intent == INFORM and has(SETTABLE[act.domain], act.slot):
                for _ in range(_TRIES):
                    if value == act.value:
                        value = draw_value(random, db, int(act.domain), int(act.slot))
            else:
                continue
        is_right = intent == act.intent and value == act.value
        heard.confidences[heard.acts.count] = draw_confidence(random, rate, is_right)
        append(heard.acts, act.domain, intent, act.slot, value)
