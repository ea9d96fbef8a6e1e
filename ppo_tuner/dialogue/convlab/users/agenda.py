"""The user's stack of things to say, with `bye` at the bottom."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, has, kernel, uniform
from ppo_tuner.dialogue.convlab.simulator.turn import ACTS, append, remove, same_group
from ppo_tuner.dialogue.data.multiwoz.ontology import (
    AREA,
    BOOKING_SLOTS,
    BYE,
    DAY,
    GENERAL,
    INFORM,
    NO_SLOT,
    PEOPLE,
    PRICE_RANGE,
)
from ppo_tuner.dialogue.data.multiwoz.values import (
    DONT_CARE,
    EMPTY,
    NONE,
    SAME_AREA_AS,
    SAME_DAY,
    SAME_PEOPLE,
    SAME_PRICE_AS,
)

AGENDA = np.dtype([("pushed", np.int64), ("stack", ACTS)], align=True)  # pushed: in this turn

_PHRASE_RATE = 0.3
_USUAL_ACTS = 4
_MOST_DETAILS = 10


@kernel
def _phrase(domain: int, slot: int) -> int:
    """Return how the user refers back to a value of `domain`, or EMPTY if it never does."""
    if slot == AREA:
        return SAME_AREA_AS + domain
    if slot == PRICE_RANGE:
        return SAME_PRICE_AS + domain
    if slot == DAY:
        return SAME_DAY
    return SAME_PEOPLE if slot == PEOPLE else EMPTY


@kernel
def push(random: Record, agenda: Record, domain: int, intent: int, slot: int, value: int) -> None:
    """Put an act on top, in place of an older one. Equal values below may become phrases."""
    stack = agenda.stack
    remove(stack, domain, intent, slot)
    phrase = _phrase(domain, slot)
    if phrase != EMPTY:
        for index in range(stack.count):
            item = stack.items[index]
            if item.slot == slot and item.value == value and uniform(random) < _PHRASE_RATE:
                item.value = phrase
    append(stack, domain, intent, slot, value)
    agenda.pushed += 1


@kernel
def leave_only_bye(agenda: Record) -> None:
    agenda.stack.count = agenda.pushed = 0
    append(agenda.stack, GENERAL, BYE, NO_SLOT, NONE)


@kernel
def stacked_slots(agenda: Record, domain: int, intent: int) -> int:
    slots = 0
    for index in range(agenda.stack.count):
        item = agenda.stack.items[index]
        if item.domain == domain and item.intent == intent:
            slots |= 1 << item.slot
    return slots


@kernel
def is_busy(agenda: Record, domain: int) -> bool:
    """Say whether the user has more to say of what it is looking for."""
    return stacked_slots(agenda, domain, INFORM) & ~BOOKING_SLOTS != 0


@kernel
def _is_detail(item: Record) -> bool:
    return bool(item.intent == INFORM and has(BOOKING_SLOTS, item.slot))


@kernel
def _most_acts(agenda: Record) -> int:
    stack = agenda.stack
    pushed: int = agenda.pushed
    if _is_detail(stack.items[stack.count - 1]):
        return pushed if pushed else _MOST_DETAILS
    for depth in range(min(pushed, stack.count)):
        if stack.items[stack.count - 1 - depth].value != DONT_CARE:
            return pushed
    return _USUAL_ACTS


@kernel
def next_turn_length(agenda: Record) -> int:
    """Return how many acts come off the top together."""
    stack = agenda.stack
    top = stack.items[stack.count - 1]
    length = 1
    while length < min(_most_acts(agenda), stack.count):
        item = stack.items[stack.count - 1 - length]
        if not same_group(item, top) or (_is_detail(top) and not _is_detail(item)):
            break
        length += 1
    return length
