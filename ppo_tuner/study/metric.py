"""What counts as a result."""

import math
import reprlib
from collections.abc import Mapping
from typing import Any


def _number(value: Any) -> float | None:
    try:
        # An array or a tensor may hold its one number in any number of dimensions.
        value = value.item() if hasattr(value, "item") else value
        return None if isinstance(value, str | bytes) else float(value)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        return None


def read_metric(value: Any) -> float | None:
    """One finite real number of any type, bare or under "default"; None for anything else."""
    number = _number(value.get("default") if isinstance(value, Mapping) else value)
    return number if number is not None and math.isfinite(number) else None


def plain(result: Any) -> Any:
    """A result in floats, text and dictionaries alone, so that any process can read it."""
    if isinstance(result, Mapping):
        return {str(name): plain(each) for name, each in result.items()}
    if (number := _number(result)) is not None:
        return number
    return result if result is None or type(result) is str else reprlib.repr(result)
