"""Services, their slots and their intents: all that the rest knows of a domain.

Kernels see them as integers. A slot is its place in its service, and a set of slots is bits.
"""

from typing import NamedTuple

import numpy as np

MAX_SLOTS = 24  # of a service; those of SGD have at most 17
EMPTY, DONT_CARE = range(2)  # values
NOTHING = -1  # no intent, row, task or call

# What the schema says of a slot, for one intent.
TRAITS = (
    "exists", "required", "optional", "result", "categorical",
    "carried",  # a transaction needs it, so it outlives the selection of a row
    "name", "price", "time", "contact",  # by the words in its name
)  # fmt: skip
EXISTS, REQUIRED, OPTIONAL, RESULT, CATEGORICAL, CARRIED, NAME = range(7)

_NUMBERS = (
    "service", "transactional",
    "follow_up",  # the transaction that its results lead to
    "first_row", "end_row",  # of its table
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
        ("traits", np.int64, (len(TRAITS),)),
        ("defaults", np.int32, (MAX_SLOTS,)),
        *((name, np.int64) for name in CHANGE_FIELDS),
        ("trusts_a_yes", np.int64),  # that is likelier than not, where others wait for a sure one
        ("places", np.int64),  # the column of its service that counts those left, or NOTHING
        ("takes", np.int64),  # the detail that says how many a booking takes, or NOTHING
    ]
)


class Names(NamedTuple):
    """The texts behind the integers."""

    services: list[str]
    slots: list[list[str]]  # [service]
    intents: list[str]
    values: list[str]
    unusable: dict[str, str]  # why a logged dialogue gave no goal, by its id
