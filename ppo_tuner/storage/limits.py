"""What a user's JSON or YAML file may hold."""

from collections import Counter
from collections.abc import Callable
from typing import Any

MOST_BYTES = 1 << 20
DEEPEST = 150
_MOST_VALUES = 1_000_000  # with YAML's aliases written out


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key {key!r} stands {count} times. Keep one")
    return dict(pairs)


def check_size(root: Any, children: Callable[[Any], list[Any]]) -> None:
    """Raises ValueError for a tree with too many values, and RecursionError for a deep one."""
    level, count = [root], 0
    for _ in range(DEEPEST):
        below = []
        for value in level:
            below += children(value)
            if count + len(below) > _MOST_VALUES:
                raise ValueError(f"its aliases expand to over {_MOST_VALUES:,} values")
        level, count = below, count + len(below)
    if level:
        raise RecursionError
