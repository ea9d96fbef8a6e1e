"""The `Offering` of a split in SGD's format."""

from typing import Any

import numpy as np

from ppo_tuner.dialogue.acts import Act, Ontology, Topic
from ppo_tuner.dialogue.compiled import members
from ppo_tuner.dialogue.data.dataset import REPLIES, Offering, Stage
from ppo_tuner.dialogue.data.rows import Rows
from ppo_tuner.dialogue.data.sgd.fields import normalise_service
from ppo_tuner.dialogue.schema import DONT_CARE, EXISTS
from ppo_tuner.dialogue.slots import Slot, spellings_of
from ppo_tuner.dialogue.values import as_text


def _cells(stage: Stage, intents: np.ndarray, place: int) -> list[str]:
    """Return the different values of one slot, in the tables of some neighbouring intents."""
    rows = stage.corpus.rows[intents["first_row"].min() : intents["end_row"].max()]
    return [stage.names.values[code] for code in np.unique(rows[:, place]) if code > DONT_CARE]


def _slot(stage: Stage, service: int, place: int, slot: dict[str, Any]) -> Slot:
    listed = slot.get("possible_values") if slot["is_categorical"] else None
    if listed and isinstance(listed, list):
        texts = (str(value) if isinstance(value, bool) else as_text(value) for value in listed)
        return Slot(slot["name"], spellings=spellings_of(filter(None, texts)), is_closed=True)
    seen = _cells(stage, stage.corpus.intents[stage.corpus.intents["service"] == service], place)
    return Slot(slot["name"], spellings=spellings_of(seen), is_listed=False)


def _ontology(stage: Stage) -> Ontology:
    """List each intent's slots with the values of its table. The first goal gives the example."""
    intents, names = stage.corpus.intents, stage.names
    topics = {
        Topic(names.services[intent["service"]], names.intents[nth]): {
            names.slots[intent["service"]][slot]: sorted(_cells(stage, intents[[nth]], slot))
            if intent["parameters"] >> slot & 1
            else None
            for slot in members(intent["traits"][EXISTS])
        }
        for nth, intent in enumerate(intents)
    }
    call = stage.corpus.calls[stage.goals[0]["first_call"]]
    service, name = list(topics)[call["intent"]]
    pairs = zip(names.slots[intents[call["intent"]]["service"]], call["values"], strict=False)
    given = [Act("inform", service, slot, names.values[at]) for slot, at in pairs if at > DONT_CARE]
    return Ontology(topics, REPLIES, [Act("inform_intent", service, value=name), *given[:2]])


def offering_of(stage: Stage, schema: Any) -> Offering:
    """`schema` is the split's `schema.json`, which alone lists the categorical slots' values."""
    corpus, names = stage.corpus, stage.names
    slots = [
        [_slot(stage, nth, place, slot) for place, slot in enumerate(service["slots"])]
        for nth, service in enumerate(map(normalise_service, schema))
    ]
    rows = Rows(corpus.rows, corpus.intents, names, slots)
    return Offering(corpus.intents, names, slots, rows, _ontology(stage))
