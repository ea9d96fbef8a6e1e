"""What realistic dialogues need to know of a corpus: each intent's rules, and a table index."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.compiled import members
from ppo_tuner.dialogue.worlds.sgd.data import corpus as c

_NUMBERS = (
    "service", "transactional", "follow_up", "first_row", "end_row",  # as in the corpus
    "first_intent", "end_intent",  # of its service
    "search",  # itself, or the search whose row a transaction must take, or NOTHING
    # Sets of slots:
    "required", "parameters", "facts", "carried",
    "accepts",  # its parameters, and those of its search
    "name",  # the one by which a search's rows are offered
    "lookup",  # the name, if a row can be asked for by that alone
    "bound",  # a transaction's parameters that only its row, or a change's booking, can fill
    "at_most", "at_least",
)  # fmt: skip
# A *change* is a transaction that amends or cancels a booking. Each is an intent or NOTHING:
CHANGE_FIELDS = (
    "amendment",  # of its service
    "cancellation",
    "changed",  # the booking's, if this intent is a change
)
INTENT = np.dtype(
    [
        *((name, np.int64) for name in _NUMBERS),
        ("traits", np.int64, (len(c.TRAITS),)),
        ("defaults", np.int32, (c.MAX_SLOTS,)),
        *((name, np.int64) for name in CHANGE_FIELDS),
    ]
)


class Catalog(NamedTuple):
    """The intents of a corpus, with the values and the index that its simulation uses."""

    intents: np.ndarray
    numbers: np.ndarray  # [value]: what `at_most` and `at_least` compare
    order: np.ndarray  # [slot, row]: each table's rows, sorted by their cell in that slot
    choices: np.ndarray  # the values that users say, slot after slot
    choice_spans: np.ndarray  # [service, slot]: the first and the end in `choices`


def _naming_slot(intent: np.void) -> int:
    """SGD declares no key, so take the result that tells rows apart best."""
    traits, facts = intent["traits"], int(intent["facts"])
    novel = facts & ~intent["parameters"]
    options = novel & traits[c.NAME], facts & traits[c.NAME] & ~intent["required"]
    slots = int(next(filter(None, (*options, novel & traits[c.CARRIED], novel, facts)), 0))
    return slots & -slots


def derive_intents(corpus: c.Corpus) -> np.ndarray:
    """Return the corpus's intents with the rules that SGD's schemas imply."""
    intents = np.zeros(len(corpus.intents), INTENT)
    for name in c.INTENT.names or ():
        intents[name] = corpus.intents[name]
    for name in CHANGE_FIELDS:
        intents[name] = c.NOTHING
    traits, services = intents["traits"], intents["service"]
    intents["first_intent"] = np.searchsorted(services, services)
    intents["end_intent"] = np.searchsorted(services, services, "right")
    intents["search"] = np.where(intents["transactional"], c.NOTHING, np.arange(len(intents)))
    intents["required"], intents["carried"] = traits[:, c.REQUIRED], traits[:, c.CARRIED]
    intents["parameters"] = intents["accepts"] = traits[:, c.REQUIRED] | traits[:, c.OPTIONAL]
    intents["facts"] = traits[:, c.RESULT]
    intents["name"] = [0 if each["transactional"] else _naming_slot(each) for each in intents]
    return intents


def logged_values(corpus: c.Corpus) -> dict[tuple[int, int], np.ndarray]:
    """Return the values that the corpus's calls give, by service and slot."""
    services = corpus.intents["service"][corpus.calls["intent"]]
    return {
        (service, slot): np.unique(column[column > c.DONT_CARE])
        for service in np.unique(services).tolist()
        for slot, column in enumerate(corpus.calls["values"][services == service].T)
    }


def make_catalog(
    corpus: c.Corpus,
    intents: np.ndarray,
    values: Mapping[tuple[int, int], np.ndarray],
    numbers: np.ndarray,
) -> Catalog:
    """`values` are those that users say, by service and slot."""
    order = np.zeros((c.MAX_SLOTS, len(corpus.rows)), np.int32)
    for intent in intents[intents["transactional"] == 0]:
        first, end = intent["first_row"], intent["end_row"]
        for slot in members(intent["parameters"]):
            order[slot, first:end] = first + np.argsort(corpus.rows[first:end, slot], kind="stable")
    spans, count = np.zeros((intents["service"].max() + 1, c.MAX_SLOTS, 2), np.int64), 0
    for place, own in values.items():
        spans[place] = count, count + len(own)
        count += len(own)
    choices = np.concatenate([*values.values()]).astype(np.int32)
    return Catalog(intents, numbers, order, choices, spans)
