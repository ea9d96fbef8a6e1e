"""What counts as a result."""

import math
import reprlib
import sys
from collections.abc import Mapping
from typing import Any

_MOST_OBJECTIVES = 100


def _is_missing(value: Any) -> bool:
    """Whether it is a library's mark for no value. One that is not loaded has made none."""
    masked, pandas = sys.modules.get("numpy.ma"), sys.modules.get("pandas")
    if masked and masked.is_masked(value) and value.size == 1:
        return True
    return pandas is not None and value is pandas.NA


def _number(value: Any) -> float | None:
    try:
        # An array or a tensor may hold its one number in any number of dimensions.
        if hasattr(value, "item") and not _is_missing(value):
            value = value.item()
        if _is_missing(value):
            return math.nan
        return None if isinstance(value, str | bytes) else float(value)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        return None


def read_metric(value: Any) -> float | None:
    """One finite real number of any type, bare or under "default"; None for anything else."""
    number = _number(value.get("default") if isinstance(value, Mapping) else value)
    return number if number is not None and math.isfinite(number) else None


def in_order(result: Any) -> list[float] | None:
    """The numbers of a tuple, a list or a row of an array; None for anything else."""
    is_row = isinstance(result, list | tuple) or getattr(result, "ndim", None) == 1
    if not is_row or len(result) > _MOST_OBJECTIVES:
        return None
    numbers = [number for number in map(_number, result) if number is not None]
    return numbers if len(numbers) == len(result) > 1 else None


def plain(result: Any) -> Any:
    """A result in floats, text, lists and dictionaries alone, so that any process can read it."""
    if isinstance(result, Mapping):
        return {str(name): plain(each) for name, each in result.items()}
    if (number := _number(result)) is not None:
        return number
    if (numbers := in_order(result)) is not None:
        return numbers
    return result if result is None or type(result) is str else reprlib.repr(result)
