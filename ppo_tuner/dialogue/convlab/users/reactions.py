"""How each group of system acts changes the user's agenda and what it has learned.

A group is a run of heard acts that share domain and intent.
"""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, below, has, kernel
from ppo_tuner.dialogue.convlab.simulator.turn import remove, same_group, states_a_fact
from ppo_tuner.dialogue.convlab.users.agenda import is_busy, push
from ppo_tuner.dialogue.data.multiwoz.ontology import (
    ARRIVE_BY,
    BOOK,
    BOOKING,
    CHOICE,
    DEPARTURE,
    DESTINATION,
    DURATION,
    INFORM,
    LEAVE_AT,
    NAME,
    NO_BOOK,
    NO_DOMAIN,
    NO_OFFER,
    NOT_BOOK,
    OFFER_BOOKED,
    RECOMMEND,
    REQUEST,
    RESTAURANT,
    SELECT,
    SLOTS,
    TAXI,
    TIME,
    TRAIN,
)
from ppo_tuner.dialogue.data.multiwoz.values import (
    ANY,
    DONT_CARE,
    EMPTY,
    FIRST_COUNT,
    NONE,
    THE_PLACE,
    as_answer,
    is_time,
    is_unsure,
)

_SKIPPED = -1


@kernel
def active_constraint(goal: Record, user: Record, domain: int, slot: int) -> int:
    if has(user.failing_set, domain):
        return int(goal.failing[domain, slot])
    return int(goal.constraints[domain, slot])


@kernel
def conflicts(slot: int, wanted: int, offered: int) -> bool:
    if slot == LEAVE_AT:
        return is_time(wanted) and is_time(offered) and offered < wanted
    if slot == ARRIVE_BY:
        return is_time(wanted) and is_time(offered) and offered > wanted
    return offered != wanted


@kernel
def wanted_value(goal: Record, user: Record, domain: int, slot: int) -> int:
    """Return the constraint or booking detail for a slot, or EMPTY."""
    constraint = active_constraint(goal, user, domain, slot)
    return constraint if constraint != EMPTY else goal.details[domain, slot]


@kernel
def _slot_in(domain: int, slot: int) -> int:
    """A booking's time means a train's duration, and nothing outside restaurants."""
    if slot != TIME or domain == RESTAURANT:
        return slot
    return DURATION if domain == TRAIN else _SKIPPED


@kernel
def _note_answer(user: Record, domain: int, slot: int, value: int) -> None:
    remove(user.agenda.stack, domain, REQUEST, slot)
    user.answers[domain, slot] = value
    if is_unsure(value):
        user.unanswered[domain] |= 1 << slot
    else:
        user.unanswered[domain] &= ~(1 << slot)


@kernel
def _on_facts(random: Record, goal: Record, user: Record, domain: int, group: np.ndarray) -> None:
    agreed = True
    for act in group:
        slot = _slot_in(domain, act.slot)
        if slot == _SKIPPED:
            continue
        wanted = wanted_value(goal, user, domain, slot)
        if slot == CHOICE and act.value != FIRST_COUNT + 1:
            push(random, user.agenda, domain, INFORM, CHOICE, ANY)
        elif has(goal.requests[domain], slot):
            if not is_busy(user.agenda, domain):
                _note_answer(user, domain, slot, as_answer(act.value))
        elif wanted != EMPTY and conflicts(slot, wanted, act.value):
            push(random, user.agenda, domain, INFORM, slot, wanted)
            agreed = False
    if agreed and group[0].intent in (BOOK, OFFER_BOOKED):
        user.unbooked_set &= ~(1 << domain)


@kernel
def _taxi_place(goal: Record, slot: int) -> int:
    """A ride ends at the last venue of the trip, and starts at the one before."""
    nth = goal.domain_count - (2 if slot == DESTINATION else 3)
    if nth < 0:
        return DONT_CARE
    venue: int = goal.domains[nth]
    name: int = goal.constraints[venue, NAME]
    return name if name != EMPTY else THE_PLACE + venue


@kernel
def _on_request(random: Record, goal: Record, user: Record, domain: int, group: np.ndarray) -> None:
    for act in group:
        slot = _slot_in(domain, act.slot)
        if slot == _SKIPPED or has(goal.requests[domain], slot):
            continue
        value = wanted_value(goal, user, domain, slot)
        if value == EMPTY:
            is_place = domain == TAXI and slot in (DEPARTURE, DESTINATION)
            value = _taxi_place(goal, slot) if is_place else DONT_CARE
        push(random, user.agenda, domain, INFORM, slot, value)


@kernel
def _on_select(random: Record, goal: Record, user: Record, domain: int, group: np.ndarray) -> None:
    wanted = wanted_value(goal, user, domain, group[0].slot)
    if wanted != EMPTY:
        push(random, user.agenda, domain, INFORM, group[0].slot, wanted)
    elif not is_busy(user.agenda, domain):
        picked = group[below(random, len(group))]
        push(random, user.agenda, domain, INFORM, picked.slot, picked.value)
        if has(goal.requests[domain], picked.slot):
            _note_answer(user, domain, picked.slot, picked.value)


@kernel
def _on_no_offer(random: Record, goal: Record, user: Record, domain: int) -> bool:
    """Fall back on the real constraints. Returns whether the user stays."""
    if not has(user.failing_set, domain):
        return bool(goal.requests[domain] == 0)
    user.failing_set &= ~(1 << domain)
    for slot in range(SLOTS):
        wanted = goal.constraints[domain, slot]
        if wanted != EMPTY and wanted != goal.failing[domain, slot]:
            push(random, user.agenda, domain, INFORM, slot, wanted)
    return True


@kernel
def _take_refusals(random: Record, goal: Record, user: Record) -> bool:
    heard = user.heard
    for index in range(heard.count):
        act = heard.items[index]
        if index > 0 and same_group(act, heard.items[index - 1]):
            continue
        if act.intent == NO_OFFER and not _on_no_offer(random, goal, user, act.domain):
            return False
        if act.intent == NO_BOOK and user.focus != NO_DOMAIN and has(goal.booking_set, user.focus):
            return False
    return True


@kernel
def _take_group(random: Record, goal: Record, user: Record, group: np.ndarray) -> None:
    domain = user.focus if group[0].domain == BOOKING else group[0].domain
    intent = group[0].intent
    if domain == NO_DOMAIN:
        return
    if states_a_fact(intent) or intent == BOOK:
        _on_facts(random, goal, user, domain, group)
    elif intent == REQUEST:
        _on_request(random, goal, user, domain, group)
    elif intent == SELECT:
        _on_select(random, goal, user, domain, group)


@kernel
def _take_offers(random: Record, goal: Record, user: Record) -> None:
    """A name settles the choice; talk of a booking that is not wanted is turned down."""
    heard = user.heard
    declines = user.focus != NO_DOMAIN and not has(goal.booking_set, user.focus)
    for index in range(heard.count):
        act = heard.items[index]
        if act.slot == NAME and act.intent in (INFORM, RECOMMEND):
            remove(user.agenda.stack, act.domain, INFORM, CHOICE)
        opens_group = index == 0 or not same_group(act, heard.items[index - 1])
        if act.domain == BOOKING and opens_group and declines:
            push(random, user.agenda, user.focus, INFORM, NOT_BOOK, NONE)


@kernel
def react(random: Record, goal: Record, user: Record) -> bool:
    """React to `user.heard`. Returns False if the user gives up."""
    heard = user.heard
    for index in range(heard.count):
        if heard.items[index].domain != BOOKING:
            user.focus = heard.items[index].domain
    if not _take_refusals(random, goal, user):
        return False
    start = 0
    for end in range(1, heard.count + 1):
        if end == heard.count or not same_group(heard.items[end], heard.items[start]):
            _take_group(random, goal, user, heard.items[start:end])
            start = end
    _take_offers(random, goal, user)
    return True
