"""Errors between what the user says and what the tracker gets."""

from ppo_tuner.dialogue.compiled import Record, below, has, kernel, lowest, uniform
from ppo_tuner.dialogue.worlds.sgd import turn as t
from ppo_tuner.dialogue.worlds.sgd.data.corpus import EMPTY, MAX_SLOTS, NOTHING, Corpus


@kernel
def mishear(random: Record, corpus: Corpus, rate: float, said: Record, heard: Record) -> None:
    """A misheard act is lost; or, half the time, a value becomes that of a random row."""
    t.clear(heard, said.intent)
    heard.flags = said.flags
    heard.slots[t.INFORM], heard.slots[t.REQUEST] = said.slots[t.INFORM], said.slots[t.REQUEST]
    for slot in range(MAX_SLOTS):
        heard.facts[slot] = said.facts[slot]
    if rate == 0 or said.intent == NOTHING:
        return
    intent = corpus.intents[said.intent]
    for flag in range(t.GOODBYE):
        heard.flags &= ~((has(said.flags, flag) and uniform(random) < rate) << flag)
    for kind in (t.INFORM, t.REQUEST):
        slots = said.slots[kind]
        while slots:
            slot, slots = lowest(slots), slots & (slots - 1)
            if uniform(random) >= rate:
                continue
            rows = intent.end_row - intent.first_row
            value = corpus.rows[intent.first_row + below(random, rows), slot] if rows else EMPTY
            if kind == t.INFORM and value != EMPTY and uniform(random) < 0.5:
                heard.facts[slot] = value
            else:
                heard.slots[kind] &= ~(1 << slot)
