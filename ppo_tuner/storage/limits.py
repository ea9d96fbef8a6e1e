"""What a user's file may hold, and how one that cannot be read is refused."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ppo_tuner.errors import InputError

_DEEPEST = 150
_MOST_VALUES = 1_000_000  # with YAML's aliases written out


@contextmanager
def content_of(path: Path, most_mib: int, advice: str) -> Iterator[bytes]:
    """A file's bytes. A ValueError within becomes an InputError that names the file."""
    try:
        with path.open("rb") as file:
            raw = file.read((most_mib << 20) + 1)
        if len(raw) > most_mib << 20:
            raise ValueError(f"it is over the limit of {most_mib} MiB. {advice}")
        yield raw
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except RecursionError:
        raise InputError(f"Cannot read {path}: it is nested over {_DEEPEST} deep.") from None
    except ValueError as error:
        raise InputError(f"Cannot read {path}: {error}.") from None


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key {key!r} stands {count} times. Keep one")
    return dict(pairs)


def check_size(root: Any, children: Callable[[Any], list[Any]]) -> None:
    """Raises ValueError for a tree with too many values, and RecursionError for a deep one."""
    level, count = [root], 0
    for _ in range(_DEEPEST):
        below = []
        for value in level:
            below += children(value)
            if count + len(below) > _MOST_VALUES:
                raise ValueError(f"its aliases expand to over {_MOST_VALUES:,} values")
        level, count = below, count + len(below)
    if level:
        raise RecursionError
