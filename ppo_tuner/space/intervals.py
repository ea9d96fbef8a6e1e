"""Arithmetic and logic on values that are known only to lie between two bounds.

Truth is an interval too: (1, 1) is true, (0, 0) false and (0, 1) not yet known.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ppo_tuner.space import rounded
from ppo_tuner.space.rounded import Rounded


class Interval(NamedTuple):
    low: Rounded
    high: Rounded


Operation = Callable[[Interval, Interval], Interval]


def exactly(value: Rounded) -> Interval:
    return Interval(value, value)


def truth(certain: Any, possible: Any) -> Interval:
    return Interval(Rounded(1.0 * certain), Rounded(1.0 * possible))


def _hull(values: list[Rounded], known: Any = True) -> Interval:
    low = high = values[0]
    for each in values[1:]:
        low = rounded.where(each.value < low.value, each, low)
        high = rounded.where(each.value > high.value, each, high)
    for each in values:
        known = known & ~np.isnan(each.value)
    if np.all(known):
        return Interval(low, high)
    return Interval(
        rounded.where(known, low, Rounded(-np.inf)), rounded.where(known, high, Rounded(np.inf))
    )


def _ends(a: Interval) -> tuple[Rounded, ...]:
    """One value is worked on once."""
    return (a.low,) if a.low is a.high else a


def _corners(
    function: Callable[[Rounded, Rounded], Rounded], a: Interval, b: Interval
) -> list[Rounded]:
    return [function(x, y) for x in _ends(a) for y in _ends(b)]


def _exact(a: Interval, b: Interval) -> Any:
    return (a.low.value == a.high.value) & (b.low.value == b.high.value)


def add(a: Interval, b: Interval) -> Interval:
    low = rounded.add(a.low, b.low)
    return _hull(
        [low] if a.low is a.high and b.low is b.high else [low, rounded.add(a.high, b.high)]
    )


def subtract(a: Interval, b: Interval) -> Interval:
    return add(a, Interval(rounded.negative(b.high), rounded.negative(b.low)))


def multiply(a: Interval, b: Interval) -> Interval:
    return _hull(_corners(rounded.multiply, a, b))


def divide(a: Interval, b: Interval) -> Interval:
    return _hull(_corners(rounded.divide, a, b), (b.low.value > 0) | (b.high.value < 0))


def floor_divide(a: Interval, b: Interval) -> Interval:
    return Interval(*(Rounded(np.floor(end.value)) for end in divide(a, b)))


def remainder(a: Interval, b: Interval) -> Interval:
    return _hull([rounded.remainder(a.low, b.low)], _exact(a, b))


def power(a: Interval, b: Interval) -> Interval:
    return _hull(_corners(rounded.power, a, b), (a.low.value >= 0) | _exact(a, b))


def at_most(a: Interval, b: Interval) -> Interval:
    return truth(rounded.at_most(a.high, b.low), rounded.at_most(a.low, b.high))


def equal(a: Interval, b: Interval) -> Interval:
    return both(at_most(a, b), at_most(b, a))


def negation(a: Interval) -> Interval:
    return truth(1 - a.high.value, 1 - a.low.value)


def both(a: Interval, b: Interval) -> Interval:
    return truth(np.minimum(a.low.value, b.low.value), np.minimum(a.high.value, b.high.value))


def either(a: Interval, b: Interval) -> Interval:
    return truth(np.maximum(a.low.value, b.low.value), np.maximum(a.high.value, b.high.value))
