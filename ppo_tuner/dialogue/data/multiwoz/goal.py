"""What a user wants, and which of the three sets of goals it belongs to."""

import numpy as np

from ppo_tuner.dialogue.acts import Task, Topic
from ppo_tuner.dialogue.compiled import Record, kernel, members, mix
from ppo_tuner.dialogue.data.multiwoz.ontology import (
    ADDRESS,
    DOMAIN_NAMES,
    DOMAINS,
    PHONE,
    POSTCODE,
    SLOT_NAMES,
    SLOTS,
    bits,
)
from ppo_tuner.dialogue.data.multiwoz.values import Lexicon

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


def as_tasks(lexicon: Lexicon, goal: Record) -> list[Task]:
    """Decode a goal into one task for each of its domains."""

    def values(row: np.ndarray) -> dict[str, str]:
        return {SLOT_NAMES[slot]: lexicon.text(row[slot]) for slot in np.flatnonzero(row)}

    return [
        Task(
            Topic(DOMAIN_NAMES[domain]),
            constraints=values(goal["constraints"][domain]),
            requests=[SLOT_NAMES[slot] for slot in members(goal["requests"][domain])],
            failing=values(goal["failing"][domain]) if goal["failing_set"] >> domain & 1 else {},
            details=values(goal["details"][domain]),
        )
        for domain in goal["domains"][: goal["domain_count"]]
    ]
