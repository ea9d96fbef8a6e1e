"""The agenda-based user (Schatzmann et al. 2007), behaving as ConvLab-2's does."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, has, kernel, shuffle
from ppo_tuner.dialogue.convlab.simulator.turn import ACTS, append, insert
from ppo_tuner.dialogue.convlab.users.agenda import (
    AGENDA,
    is_busy,
    leave_only_bye,
    next_turn_length,
    push,
    stacked_slots,
)
from ppo_tuner.dialogue.convlab.users.reactions import active_constraint, react
from ppo_tuner.dialogue.data.multiwoz.ontology import (
    BOOKING,
    BOOKING_SLOTS,
    CHOICE,
    DOMAINS,
    GENERAL,
    HOSPITAL,
    HOTEL,
    INFORM,
    INTERNET,
    NAME,
    NO_DOMAIN,
    NO_OFFER,
    NO_SLOT,
    PARKING,
    POLICE,
    REQUEST,
    SLOTS,
    SPEAKABLE,
)
from ppo_tuner.dialogue.data.multiwoz.values import EMPTY, FIRST_COUNT, NONE, UNKNOWN, YES

MAX_USER_TURNS = 21  # the last is always bye

USER = np.dtype(
    [
        ("turns", np.int64),
        ("focus", np.int64),  # the domain that booking acts are taken to be about
        ("failing_set", np.int64),  # domains still on their failing constraints
        ("unbooked_set", np.int64),
        ("unanswered", np.int64, (DOMAINS,)),  # sets of slots
        ("answers", np.int32, (DOMAINS, SLOTS)),
        ("shuffled", np.uint8, (SLOTS,)),  # scratch
        ("agenda", AGENDA),
        ("heard", ACTS),  # the system's turn, grouped by domain and intent
    ],
    align=True,
)


@kernel
def _stack_constraints(random: Record, goal: Record, user: Record, domain: int) -> None:
    count = 0
    for slot in range(SLOTS):
        if active_constraint(goal, user, domain, slot) != EMPTY:
            user.shuffled[count] = slot
            count += 1
    shuffle(random, user.shuffled, count)
    for slot in user.shuffled[:count]:
        push(random, user.agenda, domain, INFORM, slot, active_constraint(goal, user, domain, slot))
    push(random, user.agenda, domain, INFORM, NO_SLOT, NONE)


@kernel
def reset_goal_state(goal: Record, user: Record) -> None:
    """Reset the user's state, so that nothing is answered or booked yet."""
    user.turns, user.focus = 0, NO_DOMAIN
    user.failing_set, user.unbooked_set = goal.failing_set, goal.booking_set
    for nth in range(goal.domain_count):
        domain = goal.domains[nth]
        user.unanswered[domain] = goal.requests[domain]
        for slot in range(SLOTS):
            user.answers[domain, slot] = UNKNOWN if has(goal.requests[domain], slot) else EMPTY


@kernel
def start_user(random: Record, goal: Record, user: Record) -> None:
    reset_goal_state(goal, user)
    leave_only_bye(user.agenda)
    for nth in range(goal.domain_count - 1, -1, -1):
        _stack_constraints(random, goal, user, goal.domains[nth])


@kernel
def _add_to_group(heard: Record, domain: int, intent: int, slot: int, value: int) -> None:
    end = heard.count
    for index in range(heard.count):
        if heard.items[index].domain == domain and heard.items[index].intent == intent:
            end = index + 1
    insert(heard, end, domain, intent, slot, value)


@kernel
def _hear(goal: Record, said: Record, heard: Record) -> None:
    """Group the acts that concern the user, as it understands them."""
    heard.count = 0
    for index in range(said.count):
        act = said.items[index]
        domain, intent, slot, value = act.domain, act.intent, act.slot, act.value
        if domain != BOOKING and not has(goal.domain_set, domain):
            continue
        if slot == CHOICE and value == FIRST_COUNT:
            intent, slot, value = NO_OFFER, NO_SLOT, NONE
        elif domain in (HOSPITAL, POLICE) and slot in (NAME, CHOICE):
            continue
        elif domain == HOTEL and slot in (PARKING, INTERNET) and value == NONE:
            value = YES
        _add_to_group(heard, domain, intent, slot, value)


@kernel
def first_unfinished(goal: Record, user: Record) -> int:
    """Return the first domain that lacks an answer or a booking, or else NO_DOMAIN."""
    for nth in range(goal.domain_count):
        domain: int = goal.domains[nth]
        if user.unanswered[domain] or has(user.unbooked_set, domain):
            return domain
    return NO_DOMAIN


@kernel
def _move_on(random: Record, goal: Record, user: Record) -> None:
    """Stack the next questions, or else the next booking."""
    agenda = user.agenda
    domain = first_unfinished(goal, user)
    if domain == NO_DOMAIN:
        leave_only_bye(agenda)
        return
    if is_busy(agenda, domain):
        return
    goal_slots = goal.goal_slots[domain, : goal.goal_slot_count[domain]]
    if user.unanswered[domain]:
        if stacked_slots(agenda, domain, REQUEST) == 0:
            for slot in goal_slots:
                if has(user.unanswered[domain], slot):
                    push(random, agenda, domain, REQUEST, slot, UNKNOWN)
    elif stacked_slots(agenda, domain, INFORM) & BOOKING_SLOTS == 0:
        for slot in goal_slots:
            if goal.details[domain, slot] != EMPTY:
                push(random, agenda, domain, INFORM, slot, goal.details[domain, slot])


@kernel
def _speak(user: Record, reply: Record) -> None:
    stack = user.agenda.stack
    reply.count = 0
    while reply.count == 0:
        for _ in range(next_turn_length(user.agenda)):
            stack.count -= 1
            item = stack.items[stack.count]
            if item.domain not in (HOSPITAL, POLICE, GENERAL):
                user.focus = item.domain
            if has(SPEAKABLE[item.domain], item.slot):
                append(reply, item.domain, item.intent, item.slot, item.value)


@kernel
def respond(random: Record, goal: Record, user: Record, said: Record, reply: Record) -> bool:
    """Take the system's turn `said`, write the user's `reply`, and return whether it leaves."""
    user.turns += 1
    user.agenda.pushed = 0
    _hear(goal, said, user.heard)
    if user.turns < MAX_USER_TURNS and react(random, goal, user):
        _move_on(random, goal, user)
    else:
        leave_only_bye(user.agenda)
    _speak(user, reply)
    return bool(user.agenda.stack.count == 0)
