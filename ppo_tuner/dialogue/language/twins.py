"""Services that no sentence can tell apart, such as SGD's `Hotels_1` and `Hotels_4`."""

from collections.abc import Collection

import numpy as np

from ppo_tuner.dialogue.acts import BOOK, CHANGES, SEARCH
from ppo_tuner.dialogue.data.dataset import Offering
from ppo_tuner.dialogue.data.rows import Rows
from ppo_tuner.dialogue.schema import CHANGE_FIELDS, NOTHING


def twins_of(offering: Offering, services: Collection[str]) -> frozenset[str]:
    """Return the other services that have an intent of the same name. Those of tables have none."""
    owners = [offering.names.services[at] for at in offering.intents["service"]]
    pairs = list(zip(owners, offering.names.intents, strict=True))
    own = {intent for owner, intent in pairs if owner in services} - {SEARCH, BOOK, *CHANGES}
    return frozenset(owner for owner, intent in pairs if intent in own and owner not in services)


def without(offering: Offering, services: Collection[str]) -> Offering:
    """Return the offering of all but these services."""
    if not services:
        return offering
    names = offering.names
    kept = [nth for nth, name in enumerate(names.services) if name not in services]
    places = np.flatnonzero(np.isin(offering.intents["service"], kept))
    intents = offering.intents[places]
    intents["service"] = np.searchsorted(kept, intents["service"])
    for field in "follow_up", "search", "first_intent", "end_intent", *CHANGE_FIELDS:
        intents[field] = np.where(
            intents[field] == NOTHING, NOTHING, places.searchsorted(intents[field])
        )
    names = names._replace(
        services=[names.services[nth] for nth in kept],
        slots=[names.slots[nth] for nth in kept],
        intents=[names.intents[at] for at in places],
    )
    slots = [offering.slots[nth] for nth in kept]
    topics = offering.ontology.topics.items()
    ontology = offering.ontology._replace(
        topics={topic: known for topic, known in topics if topic.service not in services}
    )
    rows = Rows(offering.rows.cells, intents, names, slots)
    return offering._replace(
        intents=intents, names=names, slots=slots, rows=rows, ontology=ontology
    )
