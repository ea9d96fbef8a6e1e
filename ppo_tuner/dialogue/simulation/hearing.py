"""Errors between what the user says and what the tracker gets, and a confidence for each act."""

from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.compiled import (
    Record,
    any_member,
    count_bits,
    has,
    kernel,
    lowest,
    uniform,
    weighted,
)
from ppo_tuner.dialogue.data.corpus import Corpus
from ppo_tuner.dialogue.schema import EMPTY, MAX_SLOTS, NOTHING
from ppo_tuner.dialogue.simulation import error_table as e
from ppo_tuner.dialogue.simulation.confidence import CERTAIN, draw_confidence
from ppo_tuner.dialogue.simulation.error_table import ErrorTable
from ppo_tuner.dialogue.simulation.tasks import other_value

_OF_NO_SERVICE = 1 << t.USER_GREET | 1 << t.THANK_YOU | 1 << t.GOODBYE
_ANSWERS = 1 << t.AFFIRM | 1 << t.NEGATE
# One set holds all the acts of a turn: its flags, then the informed slots, then the requested.
_INFORMS, _REQUESTS = e.INFORM, e.INFORM + MAX_SLOTS


@kernel
def _put(heard: Record, kind: int, slot: int, value: int, confidence: float) -> None:
    heard.least_confidence = min(heard.least_confidence, confidence)
    if kind == e.INFORM:
        heard.turn.slots[t.INFORM] |= 1 << slot
        heard.turn.facts[slot], heard.confidences[slot] = value, confidence
    elif kind == e.REQUEST:
        heard.turn.slots[t.REQUEST] |= 1 << slot
    else:
        heard.turn.flags |= 1 << kind
        if has(_ANSWERS, kind):
            heard.answer_confidence = confidence


@kernel
def _any_intent(random: Record, corpus: Corpus, topic: int, other_than: int) -> int:
    """Draw a search or a booking of the topic's service. Return NOTHING if it has no such."""
    first, choices = corpus.intents[topic].first_intent, 0
    for intent in range(first, min(corpus.intents[topic].end_intent, first + 62)):
        if intent != other_than and corpus.intents[intent].changed == NOTHING:
            choices |= 1 << (intent - first)
    return first + any_member(random, choices) if choices else NOTHING


@kernel
def _invent(
    random: Record, corpus: Corpus, errors: ErrorTable, kind: int, said: Record, heard: Record
) -> None:
    """Hear an act of this kind that was not said, if the turn has room for one."""
    turn, slot, value = heard.turn, NOTHING, EMPTY
    if turn.intent == NOTHING and (kind >= e.INFORM or kind == t.INFORM_INTENT):
        return
    if kind >= e.INFORM:
        intent = corpus.intents[turn.intent]
        own = t.INFORM if kind == e.INFORM else t.REQUEST
        slots = intent.accepts if kind == e.INFORM else intent.facts
        slots &= ~(said.slots[own] | turn.slots[own])
        if not slots:
            return
        slot = any_member(random, slots)
        if kind == e.INFORM:
            value = other_value(random, corpus, intent.service, slot, EMPTY)
            if value == EMPTY:
                return
    elif has(said.flags | turn.flags, kind) or (has(_ANSWERS, kind) and turn.flags & _ANSWERS):
        return
    elif kind == t.INFORM_INTENT:
        turn.intent = _any_intent(random, corpus, turn.intent, NOTHING)
    _put(heard, kind, slot, value, draw_confidence(random, errors.wrong))


@kernel
def _hear_act(
    random: Record,
    corpus: Corpus,
    errors: ErrorTable,
    rate: float,
    kind: int,
    slot: int,
    said: Record,
    heard: Record,
) -> int:
    """Hear one act that was said. Return the kind of an act to invent in its place, or NOTHING."""
    value = said.facts[slot] if kind == e.INFORM else EMPTY
    if rate == 0:
        _put(heard, kind, slot, value, CERTAIN)
        return NOTHING
    is_right = uniform(random) >= rate
    if not is_right:
        fate = weighted(random, errors.fates[kind])
        if fate == e.DROPPED:
            return NOTHING
        if fate != e.WRONG_VALUE:
            return kind if fate == e.WRONG_SLOT else fate
        if kind == e.INFORM:
            value = other_value(random, corpus, corpus.intents[said.intent].service, slot, value)
            is_right = value == said.facts[slot]
        else:  # only `inform_intent` has a value besides
            other = _any_intent(random, corpus, said.intent, said.intent)
            if other == NOTHING:
                return NOTHING
            heard.turn.intent = other
    quantiles = errors.right[kind] if is_right else errors.wrong
    _put(heard, kind, slot, value, draw_confidence(random, quantiles))
    return NOTHING


@kernel
def _is_plain_yes(turn: Record) -> bool:
    is_bare = turn.slots[t.INFORM] | turn.slots[t.REQUEST] == 0
    return bool(is_bare and turn.flags & ~_OF_NO_SERVICE == 1 << t.AFFIRM)


@kernel
def mishear(
    random: Record,
    corpus: Corpus,
    errors: ErrorTable,
    rate: float,
    frame: Record,
    said: Record,
    heard: Record,
) -> None:
    """Mishear each act at the rate, and add spurious ones. `frame` is that of the turn before."""
    turn = heard.turn
    t.clear(turn, frame.intent if said.intent == NOTHING else said.intent)
    heard.least_confidence = CERTAIN
    acts = said.flags | said.slots[t.INFORM] << _INFORMS | said.slots[t.REQUEST] << _REQUESTS
    guards_yes = rate > 0 and errors.only_plain_yes and frame.system_confirmed != 0
    if guards_yes and not _is_plain_yes(said):
        acts &= ~(1 << t.AFFIRM)
    count, invented = count_bits(acts), 0
    while acts:
        at, acts = lowest(acts), acts & (acts - 1)
        kind = e.REQUEST if at >= _REQUESTS else min(at, e.INFORM)
        slot = at - (_REQUESTS if kind == e.REQUEST else _INFORMS)
        other = _hear_act(random, corpus, errors, rate, kind, slot, said, heard)
        if other != NOTHING:
            invented |= 1 << other
    for _ in range(count if rate * errors.spurious_per_misheard > 0 else 0):
        if uniform(random) < rate * errors.spurious_per_misheard:
            invented |= 1 << weighted(random, errors.spurious_kinds)
    if guards_yes:  # a yes that is heard is the whole turn
        invented &= _OF_NO_SERVICE if has(turn.flags, t.AFFIRM) else ~(1 << t.AFFIRM)
    while invented:
        _invent(random, corpus, errors, lowest(invented), said, heard)
        invented &= invented - 1
    if turn.flags & ~_OF_NO_SERVICE | turn.slots[t.INFORM] | turn.slots[t.REQUEST] == 0:
        turn.intent = NOTHING
