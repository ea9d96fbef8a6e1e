"""Errors between what the user says and what the tracker gets."""

from ppo_tuner.dialogue.compiled import Record, below, has, kernel, uniform
from ppo_tuner.dialogue.convlab.simulator.turn import append
from ppo_tuner.dialogue.data.multiwoz.database import Database, cell
from ppo_tuner.dialogue.data.multiwoz.ontology import COLUMNS, INFORM


@kernel
def mishear(random: Record, db: Database, rate: float, said: Record, heard: Record) -> None:
    """A misheard act is lost; or, half the time, a constraint gets a random row's value."""
    heard.count = 0
    for index in range(said.count):
        act = said.items[index]
        value = act.value
        if rate > 0 and uniform(random) < rate:
            confusable = act.intent == INFORM and has(COLUMNS[act.domain], act.slot)
            if not confusable or uniform(random) < 0.5:
                continue
            value = cell(db, act.domain, below(random, db.size[act.domain]), act.slot)
        append(heard, act.domain, act.intent, act.slot, value)
