"""Draws goals: their shapes by MultiWOZ's frequencies, their values from the database."""

import numpy as np

from ppo_tuner.dialogue.compiled import (
    Record,
    any_member,
    below,
    entry,
    has,
    kernel,
    lowest,
    reseed,
    shuffle,
    uniform,
    weighted,
)
from ppo_tuner.dialogue.data.multiwoz.database import NO_ROW, Database, cell, next_match
from ppo_tuner.dialogue.data.multiwoz.frequencies import Frequencies
from ppo_tuner.dialogue.data.multiwoz.goal import MAX_DOMAINS, add_goal_slot, split_of
from ppo_tuner.dialogue.data.multiwoz.ontology import (
    AREA,
    ARRIVE_BY,
    ATTRACTION,
    COLUMNS,
    DAY,
    DEPARTURE,
    DESTINATION,
    DETAILS,
    HOTEL,
    LEAVE_AT,
    NAME,
    NO_DOMAIN,
    PEOPLE,
    RESTAURANT,
    SLOTS,
    STAY,
    TAXI,
    TIME,
    TRAIN,
)
from ppo_tuner.dialogue.data.multiwoz.values import DIGIT, EMPTY, MIDNIGHT, MONDAY

_TRIES = 40  # for a value with some property; the database may hold none
_TRIES_FOR_SPLIT = 1000


@kernel
def _quarter_hour(random: Record, first_hour: int, last_hour: int) -> int:
    return MIDNIGHT + 60 * first_hour + 15 * below(random, 4 * (last_hour - first_hour + 1))


@kernel
def _any_cell(random: Record, db: Database, domain: int, slot: int) -> int:
    return cell(db, domain, below(random, db.size[domain]), slot)


@kernel
def _satisfiable(db: Database, domain: int, wanted: np.ndarray) -> bool:
    return next_match(db, domain, wanted, NO_ROW) != NO_ROW


@kernel
def _copy_a_row(random: Record, db: Database, domain: int, slots: int, wanted: np.ndarray) -> None:
    row = below(random, db.size[domain])
    while slots:
        wanted[lowest(slots)] = cell(db, domain, row, lowest(slots))
        slots &= slots - 1


@kernel
def _draw_train(random: Record, db: Database, slots: int, wanted: np.ndarray) -> None:
    _copy_a_row(random, db, TRAIN, slots, wanted)
    slot = LEAVE_AT if has(slots, LEAVE_AT) else ARRIVE_BY
    rows_own_time = wanted[slot]
    for _ in range(_TRIES):
        wanted[slot] = _quarter_hour(random, 8, 21)
        if _satisfiable(db, TRAIN, wanted):
            return
    wanted[slot] = rows_own_time


@kernel
def _any_venue(random: Record, db: Database) -> int:
    return _any_cell(random, db, (ATTRACTION, HOTEL, RESTAURANT)[below(random, 3)], NAME)


@kernel
def _draw_taxi(random: Record, db: Database, slots: int, alone: bool, wanted: np.ndarray) -> None:
    """After other domains, the ride links their venues, and the goal names no place."""
    wanted[LEAVE_AT if has(slots, LEAVE_AT) else ARRIVE_BY] = _quarter_hour(random, 1, 24)
    if alone:
        wanted[DEPARTURE] = _any_venue(random, db)
        for _ in range(_TRIES):
            wanted[DESTINATION] = _any_venue(random, db)
            if wanted[DESTINATION] != wanted[DEPARTURE]:
                return


@kernel
def _draw_failing(random: Record, db: Database, goal: Record, domain: int, slots: int) -> None:
    """Find constraints that no row meets, one slot away from the real ones."""
    wanted, failing = goal.constraints[domain], goal.failing[domain]
    for _ in range(_TRIES):
        _copy_a_row(random, db, domain, slots, wanted)
        changed = any_member(random, slots)
        for slot in range(SLOTS):
            failing[slot] = wanted[slot]
        failing[changed] = _any_cell(random, db, domain, changed)
        if not _satisfiable(db, domain, failing):
            goal.failing_set |= 1 << domain
            return


@kernel
def _draw_detail(random: Record, slot: int) -> int:
    if slot == DAY:
        return MONDAY + below(random, 7)
    if slot == TIME:
        return _quarter_hour(random, 10, 20)
    return DIGIT + 1 + below(random, 5 if slot == STAY else 8)


@kernel
def _draw_goal_slots(random: Record, frequencies: Frequencies, goal: Record, domain: int) -> None:
    """Draw requests and perhaps a booking, until there is at least one of them."""
    while goal.goal_slot_count[domain] == 0:
        books = uniform(random) < frequencies.booking_rate[domain]
        slots = COLUMNS[domain] | DETAILS[domain]
        while slots:
            slot, slots = lowest(slots), slots & (slots - 1)
            rate = frequencies.request_rate[domain, slot]
            if rate > 0 and goal.constraints[domain, slot] == EMPTY and uniform(random) < rate:
                goal.requests[domain] |= 1 << slot
                add_goal_slot(goal, domain, slot)
            elif books and has(DETAILS[domain], slot):
                goal.booking_set |= 1 << domain
                goal.details[domain, slot] = _draw_detail(random, slot)
                add_goal_slot(goal, domain, slot)
    shuffle(random, goal.goal_slots[domain], goal.goal_slot_count[domain])


@kernel
def _draw_domain(
    random: Record, db: Database, frequencies: Frequencies, goal: Record, domain: int
) -> None:
    combination = weighted(random, frequencies.combination_shares[domain])
    slots = frequencies.combinations[domain, combination]
    wanted = goal.constraints[domain]
    if domain == TRAIN:
        _draw_train(random, db, slots, wanted)
    elif domain == TAXI:
        _draw_taxi(random, db, slots, goal.domain_count == 1, wanted)
    elif uniform(random) < frequencies.failing_rate[domain, combination]:
        _draw_failing(random, db, goal, domain, slots)
    else:
        _copy_a_row(random, db, domain, slots, wanted)
    _draw_goal_slots(random, frequencies, goal, domain)


@kernel
def _change_if_possible(db: Database, goal: Record, domain: int, slot: int, value: int) -> None:
    wanted = goal.constraints[domain]
    before, wanted[slot] = wanted[slot], value
    if not _satisfiable(db, domain, wanted):
        wanted[slot] = before


@kernel
def _dine_near_attraction(random: Record, db: Database, goal: Record) -> None:
    area = goal.constraints[ATTRACTION, AREA]
    movable = goal.constraints[RESTAURANT, AREA] != EMPTY and not has(goal.failing_set, RESTAURANT)
    if goal.domains[0] == ATTRACTION and area != EMPTY and movable and uniform(random) < 0.5:
        _change_if_possible(db, goal, RESTAURANT, AREA, area)


@kernel
def _plan_around_hotel(random: Record, db: Database, goal: Record) -> None:
    stay = goal.details[HOTEL]
    if has(goal.booking_set, RESTAURANT):
        goal.details[RESTAURANT, DAY] = stay[DAY]
        if uniform(random) < 0.5:
            goal.details[RESTAURANT, PEOPLE] = stay[PEOPLE]
    if has(goal.domain_set, TRAIN):
        leaving = goal.constraints[TRAIN, DEPARTURE] == db.home_station
        nights = stay[STAY] - DIGIT if leaving else 0
        _change_if_possible(db, goal, TRAIN, DAY, MONDAY + (stay[DAY] - MONDAY + nights) % 7)


@kernel
def _align(random: Record, db: Database, goal: Record) -> None:
    """Make the domains of one trip agree."""
    _dine_near_attraction(random, db, goal)
    if has(goal.booking_set, HOTEL):
        _plan_around_hotel(random, db, goal)
    rides_to_dinner = goal.domains[1] == RESTAURANT and goal.domains[2] == TAXI
    if rides_to_dinner and has(goal.booking_set, RESTAURANT):
        goal.constraints[TAXI, ARRIVE_BY] = goal.details[RESTAURANT, TIME]
        goal.constraints[TAXI, LEAVE_AT] = EMPTY


@kernel
def _clear_domains(goal: Record) -> None:
    """Empty the goal's domains. The others are empty already."""
    goal.failing_set = goal.booking_set = 0
    for nth in range(goal.domain_count):
        domain = goal.domains[nth]
        goal.requests[domain] = goal.goal_slot_count[domain] = 0
        for slot in range(SLOTS):
            goal.constraints[domain, slot] = goal.details[domain, slot] = EMPTY


@kernel
def draw_goal(
    random: Record, db: Database, frequencies: Frequencies, split: int, goal: Record
) -> None:
    """Overwrite `goal` with one of the given split.

    The domains are drawn once, so all splits have the same mix of them.
    """
    _clear_domains(goal)
    sequence = frequencies.sequences[weighted(random, frequencies.sequence_shares)]
    goal.domain_count = goal.domain_set = 0
    for nth in range(MAX_DOMAINS):
        goal.domains[nth] = sequence[nth]
        if sequence[nth] != NO_DOMAIN:
            goal.domain_count += 1
            goal.domain_set |= 1 << sequence[nth]
    for _ in range(_TRIES_FOR_SPLIT):
        for nth in range(goal.domain_count):
            _draw_domain(random, db, frequencies, goal, goal.domains[nth])
        _align(random, db, goal)
        if split_of(goal) == split:
            return
        _clear_domains(goal)
    raise ValueError("The database is too small to give three sets of goals. Add rows.")


@entry
def draw_goals(
    db: Database, frequencies: Frequencies, split: int, dialogues: np.ndarray, indices: np.ndarray
) -> None:
    """Give these records new goals. Each has a `seed`, a `random` and a `goal`."""
    for index in indices:
        reseed(dialogues[index])
        draw_goal(dialogues[index].random, db, frequencies, split, dialogues[index].goal)
