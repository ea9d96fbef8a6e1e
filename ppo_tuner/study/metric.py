"""What counts as a result."""

import math
from collections.abc import Mapping
from typing import Any


def read_metric(value: Any) -> float | None:
    """One finite real number of any type, bare or under "default"; None for anything else."""
    if isinstance(value, Mapping):
        value = value.get("default")
    try:
        # An array or a tensor may hold its one number in any number of dimensions.
        value = value.item() if hasattr(value, "item") else value
        number = math.nan if isinstance(value, str | bytes) else float(value)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        return None
    return number if math.isfinite(number) else None
