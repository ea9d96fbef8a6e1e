"""What a user wants of one column: a value, one of several, none of some, or a range.

The tracker holds one text for each slot, so a wish has a form as text. One that follows its
column's own rule is just its value.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.acts import DONT_CARE
from ppo_tuner.dialogue.slots import MOMENT, ORDERED, TIME, Slot, parts_of
from ppo_tuner.dialogue.values import DAY, folded, magnitude

EQUAL, OTHER, AT_MOST, AT_LEAST = OPERATORS = "=", "!=", "<=", ">="
_OWN_RULE = {None: EQUAL, "at most": AT_MOST, "at least": AT_LEAST}
_MARK = "\t"  # which no value holds
_MOST = 16  # conditions on one slot; the oldest give way


class Condition(NamedTuple):
    """One thing that a cell must meet."""

    operator: str
    value: str


def own_rule(slot: Slot) -> str:
    return _OWN_RULE[slot.limit]


def is_plain(wish: str) -> bool:
    return _MARK not in wish


def conditions_of(slot: Slot, wish: str | None) -> list[Condition]:
    if not wish or wish == DONT_CARE:
        return []
    return [Condition(own_rule(slot), wish)] if is_plain(wish) else stated_conditions(wish)


def spelt_out(conditions: Sequence[Condition]) -> str:
    return _MARK.join(part for condition in conditions for part in condition)


def stated_conditions(wish: str) -> list[Condition]:
    """Return those of a wish that is not plain."""
    parts = wish.split(_MARK)
    return [*map(Condition, parts[::2], parts[1::2])]


def as_wish(slot: Slot, conditions: Sequence[Condition]) -> str:
    if len(conditions) == 1 and conditions[0].operator == own_rule(slot):
        return conditions[0].value
    return spelt_out(conditions) or DONT_CARE


def _size(slot: Slot, value: str) -> float:
    size = magnitude(value)
    return size + DAY if slot.kind == TIME and size < slot.night_until else size


def _span(slot: Slot, value: str, sizes: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Return the sizes as the value sees them, and the least and most that equal it."""
    size = _size(slot, value)
    if slot.kind == MOMENT and "-" not in value:  # a time, on any day
        return sizes % DAY, size, size
    is_whole_day = slot.kind == MOMENT and ":" not in value
    return sizes, size, size + DAY - 1 if is_whole_day else size


def admits_sizes(slot: Slot, conditions: Sequence[Condition], sizes: np.ndarray) -> np.ndarray:
    """Say which cells of an ordered column meet the conditions. An empty one is NaN, and fails."""
    fits, equals = ~np.isnan(sizes), []
    for operator, value in conditions:
        seen, least, most = _span(slot, value, sizes)
        if operator == EQUAL:
            equals.append((seen >= least) & (seen <= most))
        elif operator == OTHER:
            fits &= (seen < least) | (seen > most)
        else:
            fits &= seen <= most if operator == AT_MOST else seen >= least
    return np.asarray(fits & np.logical_or.reduce(equals) if equals else fits)


def admits(slot: Slot, conditions: Sequence[Condition], cell: str) -> bool:
    """Say whether one cell, as its slot spells it, meets the conditions."""
    if slot.kind in ORDERED:
        return bool(admits_sizes(slot, conditions, np.array([_size(slot, cell)]))[0])
    held = {*map(folded, parts_of(cell) if slot.has_several else [cell])}
    wanted, unwanted = ({folded(v) for op, v in conditions if op == each} for each in OPERATORS[:2])
    return not held & unwanted and (not wanted or bool(held & wanted))


def combined(slot: Slot, old: Sequence[Condition], new: Sequence[Condition]) -> list[Condition]:
    """Return what holds after a turn with `new`. Earlier conditions stay if they leave a choice."""
    limits = {each.operator: each for each in new if each.operator in (AT_MOST, AT_LEAST)}
    kept = [each for each in dict.fromkeys(new) if limits.get(each.operator, each) == each]
    if any(each.operator == EQUAL for each in new):
        return [_on_its_day(each, old) if slot.kind == MOMENT else each for each in kept[-_MOST:]]
    earlier = [
        each
        for each in old
        if each not in kept
        and each.operator not in limits
        and (each.operator == OTHER or _leaves_room(slot, each, kept))
    ]
    return (earlier + kept)[-_MOST:]


def _on_its_day(new: Condition, old: Sequence[Condition]) -> Condition:
    """A time that follows one day is a time on that day."""
    days = [each.value[:10] for each in old if each.operator == EQUAL and "-" in each.value]
    is_time = new.operator == EQUAL and "-" not in new.value
    return Condition(EQUAL, f"{days[0]} {new.value}") if is_time and len(days) == 1 else new


def _leaves_room(slot: Slot, old: Condition, new: Sequence[Condition]) -> bool:
    """A limit after a value, as in "at 6" and then "after 5", takes that value's place."""
    limits = [each for each in new if each.operator != OTHER]
    is_alike = [("-" in each.value) == ("-" in old.value) for each in limits]
    if slot.kind == MOMENT and limits and not any(is_alike):  # one is a day, and the other a time
        return True
    if old.operator == EQUAL:
        return not limits and admits(slot, new, old.value)
    return admits(slot, limits, old.value)
