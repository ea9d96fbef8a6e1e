"""The `Offering` of a split in SGD's format."""

from typing import Any

import numpy as np

from ppo_tuner.dialogue.acts import Ontology
from ppo_tuner.dialogue.worlds.sgd.codec import Codec
from ppo_tuner.dialogue.worlds.sgd.data.corpus import DONT_CARE
from ppo_tuner.dialogue.worlds.sgd.data.fields import normalise_slot
from ppo_tuner.dialogue.worlds.sgd.realistic.batch import Stage
from ppo_tuner.dialogue.worlds.sgd.serving.service import Offering
from ppo_tuner.dialogue.worlds.sgd.serving.tables import TableBackend
from ppo_tuner.dialogue.worlds.values import Slot, as_text, spellings_of


def offering_of(stage: Stage, schema: Any) -> Offering:
    """`schema` is the split's `schema.json`, which alone lists the categorical slots' values."""
    corpus, names, catalog, goals = stage

    def slot_of(service: int, place: int, slot: dict[str, Any]) -> Slot:
        normalise_slot(slot)
        listed = slot.get("possible_values") if slot["is_categorical"] else None
        if listed and isinstance(listed, list):
            texts = (str(value) if isinstance(value, bool) else as_text(value) for value in listed)
            return Slot(slot["name"], spellings=spellings_of(filter(None, texts)), is_closed=True)
        own = catalog.intents[catalog.intents["service"] == service]
        codes = np.unique(corpus.rows[own["first_row"].min() : own["end_row"].max(), place])
        seen = (names.values[code] for code in codes[codes > DONT_CARE].tolist())
        return Slot(slot["name"], spellings=spellings_of(seen), is_listed=False)

    slots = [
        [slot_of(nth, place, slot) for place, slot in enumerate(service["slots"])]
        for nth, service in enumerate(schema)
    ]
    backend = TableBackend(corpus, catalog.intents, names, catalog.numbers)
    ontology: Ontology = Codec(corpus, names).ontology(goals[0])
    return Offering(catalog.intents, names, slots, backend, ontology)
