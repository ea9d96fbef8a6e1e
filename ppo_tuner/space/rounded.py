"""Float arithmetic that gives the answers of exact arithmetic, to about 14 digits.

Each number carries a bound on its rounding error. Two numbers within that bound of each other
are equal, and a result within it of a whole number is that number.
"""

from typing import Any, NamedTuple

import numpy as np

_STEP_ERROR = 2.0**-52  # relative, of one operation
_WRITTEN_ERROR = 1e-15  # relative; it lets an option written 0.30000000000000004 equal 0.3


class Rounded(NamedTuple):
    value: Any  # a float, or an array of them
    error: Any = 0.0  # NaN, which spreads to every result, asks for plain float arithmetic


def written(value: Any) -> Rounded:
    """The decimal number that a float was written for."""
    return Rounded(value, np.where(value == np.rint(value), 0, _WRITTEN_ERROR * abs(value)))


def continuous(value: Any) -> Rounded:
    """Such a value can come as close to a bound as floats allow, and must not pass it."""
    return Rounded(value, np.nan)


def _settled(value: Any, inherited_error: Any) -> Rounded:
    error = inherited_error + _STEP_ERROR * abs(value)
    nearest = np.rint(value)
    whole = (abs(value - nearest) <= error) & (error < 0.5)
    return Rounded(np.where(whole, nearest, value), np.where(whole, 0, error))


def where(condition: Any, a: Rounded, b: Rounded) -> Rounded:
    return Rounded(np.where(condition, a.value, b.value), np.where(condition, a.error, b.error))


def negative(a: Rounded) -> Rounded:
    return Rounded(-a.value, a.error)


def add(a: Rounded, b: Rounded) -> Rounded:
    return _settled(a.value + b.value, a.error + b.error)


def multiply(a: Rounded, b: Rounded) -> Rounded:
    return _settled(a.value * b.value, a.error * abs(b.value) + b.error * abs(a.value))


def divide(a: Rounded, b: Rounded) -> Rounded:
    value = np.divide(a.value, b.value)
    return _settled(value, (a.error + b.error * abs(value)) / abs(b.value))


def remainder(a: Rounded, b: Rounded) -> Rounded:
    value = np.mod(a.value, b.value)
    error = a.error + b.error * (abs(np.divide(a.value, b.value)) + 1)
    error = np.where(error >= abs(b.value), 0, error)  # such a bound would make it equal anything
    return _settled(np.where(abs(value - b.value) < error, 0, value), error)


def power(a: Rounded, b: Rounded) -> Rounded:
    value, base = np.power(a.value, b.value), np.where(a.value == 0, 1, abs(a.value))
    relative_error = abs(b.value) * a.error / base + abs(np.log(base)) * b.error
    return _settled(value, abs(value) * relative_error)


def at_most(a: Rounded, b: Rounded) -> Any:
    return (a.value <= b.value) | (a.value - b.value < a.error + b.error)
