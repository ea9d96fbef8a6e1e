"""Errors between what the user says and what the tracker gets, and a confidence for each act."""

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.compiled import Record, kernel, lowest, uniform
from ppo_tuner.dialogue.data.corpus import Corpus
from ppo_tuner.dialogue.schema import NOTHING
from ppo_tuner.dialogue.simulation.confidence import CERTAIN, draw_confidence
from ppo_tuner.dialogue.simulation.tasks import other_value

_RIGHT, _CHANGED, _LOST = range(3)
_OF_NO_SERVICE = 1 << t.USER_GREET | 1 << t.THANK_YOU | 1 << t.GOODBYE


@kernel
def _fate(random: Record, rate: float) -> int:
    if rate == 0 or uniform(random) >= rate:
        return _RIGHT
    return _CHANGED if uniform(random) < 0.5 else _LOST


@kernel
def _confidence(random: Record, rate: float, is_right: bool, heard: Record) -> float:
    confidence = draw_confidence(random, rate, is_right)
    heard.least_confidence = min(heard.least_confidence, confidence)
    return confidence


@kernel
def _opposite(flag: int) -> int:
    if flag in (t.AFFIRM, t.NEGATE):
        return t.AFFIRM + t.NEGATE - flag
    if flag in (t.AFFIRM_INTENT, t.NEGATE_INTENT):
        return t.AFFIRM_INTENT + t.NEGATE_INTENT - flag
    return NOTHING


@kernel
def mishear(random: Record, corpus: Corpus, rate: float, said: Record, heard: Record) -> None:
    """A misheard act is lost; or, half the time, a value becomes another and a yes a no."""
    turn, flags = heard.turn, said.flags
    t.clear(turn, said.intent)
    heard.least_confidence = CERTAIN
    while flags:
        fate, flag = _fate(random, rate), lowest(flags)
        flags &= flags - 1
        flag = flag if fate == _RIGHT else _opposite(flag) if fate == _CHANGED else NOTHING
        if flag != NOTHING:
            turn.flags |= 1 << flag
            confidence = _confidence(random, rate, fate == _RIGHT, heard)
            if flag in (t.AFFIRM, t.NEGATE):
                heard.answer_confidence = confidence
    for kind in (t.INFORM, t.REQUEST):
        slots = said.slots[kind]
        while slots:
            fate, slot = _fate(random, rate), lowest(slots)
            slots &= slots - 1
            if fate == _LOST or (fate == _CHANGED and kind == t.REQUEST):
                continue
            value, service = said.facts[slot], corpus.intents[said.intent].service
            if fate == _CHANGED:
                value = other_value(random, corpus, service, slot, value)
            confidence = _confidence(random, rate, value == said.facts[slot], heard)
            turn.slots[kind] |= 1 << slot
            if kind == t.INFORM:
                turn.facts[slot], heard.confidences[slot] = value, confidence
    if turn.flags & ~_OF_NO_SERVICE | turn.slots[t.INFORM] | turn.slots[t.REQUEST] == 0:
        turn.intent = NOTHING
