"""Arithmetic and logic on values that are known only to lie between two bounds.

Truth is an interval too: (1, 1) is true, (0, 0) false and (0, 1) not yet known.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np


class Interval(NamedTuple):
    low: Any  # a float, or an array of them
    high: Any


Operation = Callable[[Interval, Interval], Interval]


def _hull(values: list[Any], known: Any = True) -> Interval:
    low, high = reduce(np.minimum, values), reduce(np.maximum, values)
    known = known & ~np.isnan(low)
    return Interval(np.where(known, low, -np.inf), np.where(known, high, np.inf))


def _corners(function: Callable[[Any, Any], Any], a: Interval, b: Interval) -> list[Any]:
    return [function(x, y) for x in a for y in b]


def _exact(*intervals: Interval) -> Any:
    return reduce(np.logical_and, (low == high for low, high in intervals))


def add(a: Interval, b: Interval) -> Interval:
    return _hull([a.low + b.low, a.high + b.high])


def subtract(a: Interval, b: Interval) -> Interval:
    return add(a, Interval(-b.high, -b.low))


def multiply(a: Interval, b: Interval) -> Interval:
    return _hull(_corners(np.multiply, a, b))


def divide(a: Interval, b: Interval) -> Interval:
    return _hull(_corners(np.divide, a, b), np.logical_or(b.low > 0, b.high < 0))


def floor_divide(a: Interval, b: Interval) -> Interval:
    return Interval(*map(np.floor, divide(a, b)))


def remainder(a: Interval, b: Interval) -> Interval:
    return _hull([np.mod(a.low, b.low)], _exact(a, b))


def power(a: Interval, b: Interval) -> Interval:
    return _hull(_corners(np.power, a, b), (a.low >= 0) | _exact(a, b))


def at_most(a: Interval, b: Interval, rounding: float) -> Interval:
    """`rounding` is the relative difference up to which two numbers are equal."""

    def holds(x: Any, y: Any) -> Any:
        return 1.0 * ((x <= y) | (x - y <= rounding * np.minimum(abs(x), abs(y))))

    return Interval(holds(a.high, b.low), holds(a.low, b.high))


def negation(a: Interval) -> Interval:
    return Interval(1 - a.high, 1 - a.low)


def both(a: Interval, b: Interval) -> Interval:
    return Interval(np.minimum(a.low, b.low), np.minimum(a.high, b.high))


def either(a: Interval, b: Interval) -> Interval:
    return Interval(np.maximum(a.low, b.low), np.maximum(a.high, b.high))
