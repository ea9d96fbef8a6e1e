"""What a user wants, and which of the three sets of goals it belongs to."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, kernel, mix
from ppo_tuner.dialogue.worlds.multiwoz.data.ontology import (
    ADDRESS,
    DOMAINS,
    PHONE,
    POSTCODE,
    SLOTS,
    bits,
)

MAX_DOMAINS = 3

GOAL = np.dtype(
    [
        ("domain_count", np.int64),
        ("domains", np.int64, (MAX_DOMAINS,)),  # in the order they come up
        ("domain_set", np.int64),
        ("constraints", np.int32, (DOMAINS, SLOTS)),
        ("failing_set", np.int64),  # domains that open with constraints that no row meets
        ("failing", np.int32, (DOMAINS, SLOTS)),  # those constraints
        ("booking_set", np.int64),
        ("details", np.int32, (DOMAINS, SLOTS)),  # of the booking
        ("requests", np.int64, (DOMAINS,)),  # sets of slots
        # The requested and booking slots, in the order in which the user stacks them.
        ("goal_slot_count", np.int64, (DOMAINS,)),
        ("goal_slots", np.uint8, (DOMAINS, SLOTS)),
    ],
    align=True,
)

TRAIN_GOALS, DEV_GOALS, TEST_GOALS = range(3)
_SPLIT_OF_BUCKET = np.array([TRAIN_GOALS] * 5 + [DEV_GOALS, TEST_GOALS])
_WEIGHTS = np.array([pow(31, slot, 2**31 - 1) for slot in range(SLOTS)])
_CONTACT = bits([ADDRESS, PHONE, POSTCODE])


@kernel
def add_goal_slot(goal: Record, domain: int, slot: int) -> None:
    goal.goal_slots[domain, goal.goal_slot_count[domain]] = slot
    goal.goal_slot_count[domain] += 1


@kernel
def split_of(goal: Record) -> int:
    """Return the set that a goal belongs to. Only its content counts, so no goal is in two.

    Requests for contact details are added to the hash instead of mixed into it.
    The police have only seven goals, and this gives each bucket one of them.
    """
    key = np.uint64(0)
    contact = 0
    for nth in range(goal.domain_count):
        domain = goal.domains[nth]
        key = mix(mix(key, domain), goal.requests[domain] & ~_CONTACT)
        contact += (goal.requests[domain] & _CONTACT) >> ADDRESS
        values = 0
        for slot in range(SLOTS):
            values += (goal.constraints[domain, slot] + goal.details[domain, slot]) * _WEIGHTS[slot]
        key = mix(key, values)
    split: int = _SPLIT_OF_BUCKET[(int(key >> np.uint64(32)) + contact) % len(_SPLIT_OF_BUCKET)]
    return split
