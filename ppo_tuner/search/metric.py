"""What counts as a result."""

import math
from collections.abc import Mapping
from typing import Any


def read_metric(value: Any) -> float | None:
    """A finite number, bare or under "default"; None for anything else."""
    if isinstance(value, Mapping):
        value = value.get("default")
    if isinstance(value, str | bytes):
        return None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None
