"""What every compiled world needs: the decorators and a random stream."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic, register_jitable

from ppo_tuner.dialogue.numba_cache import rebuilt_if_damaged
from ppo_tuner.dialogue.sources import source_digest

# One element of a structured array. Kernels read and write its fields by name.
Record: TypeAlias = Any

_Function = TypeVar("_Function", bound=Callable[..., Any])


def code_digest(file: str) -> str:
    """Hash all the code of the world to which `file` belongs, with all that it imports."""
    path, worlds = Path(file), Path(__file__).parent
    return source_digest(next((each for each in path.parents if each.parent == worlds), path))


def _cache_folder(file: str) -> str:
    """Name a folder after the code of one world's kernels.

    numba checks only a function's own file, so it would keep stale code after a
    change to a function that it calls, or to a constant that it reads.
    """
    root = Path(getattr(numba.config, "CACHE_DIR", "") or Path(__file__).with_name("__pycache__"))
    return str(root / f"kernels-{code_digest(file)}")


# Without numba's runtime, passing an array costs no reference counting.
_OPTIONS: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}


def kernel(function: _Function) -> _Function:
    """Mark a function that compiled code may call. It must allocate nothing."""
    # A call would copy every array header of the database onto the stack.
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def entry(function: _Function) -> _Function:
    """Compile a function for Python to call, with its kernels, and cache it on disk."""
    config: Any = numba.config
    ours = _cache_folder(function.__code__.co_filename)
    users_folder, config.CACHE_DIR = config.CACHE_DIR, ours
    try:
        return cast(_Function, rebuilt_if_damaged(numba.njit(cache=True, **_OPTIONS)(function)))
    finally:
        config.CACHE_DIR = users_folder


# Each dialogue owns a stream, so it plays the same in a batch of any size.
RANDOM = np.dtype([("state", np.uint64)], align=True)


@kernel
def mix(key: np.uint64, number: int) -> np.uint64:
    """Fold a number into a hash, with SplitMix64's finaliser."""
    bits = key + np.uint64(number) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def uniform(random: Record) -> float:
    """A draw from [0, 1)."""
    random.state = mix(random.state, 0)
    return float(random.state >> np.uint64(11)) * 2.0**-53


@kernel
def below(random: Record, limit: int) -> int:
    """A whole number from 0 to `limit` - 1."""
    return int(uniform(random) * limit)


@kernel
def weighted(random: Record, cumulative: np.ndarray) -> int:
    """An index drawn by cumulative shares that end at 1."""
    draw = uniform(random)
    index = 0
    while cumulative[index] <= draw:
        index += 1
    return index


@kernel
def shuffle(random: Record, items: np.ndarray, count: int) -> None:
    """Shuffle the first `count` items in place."""
    for last in range(count - 1, 0, -1):
        other = below(random, last + 1)
        items[last], items[other] = items[other], items[last]


@kernel
def has(bits: int, index: int) -> bool:
    """Whether a set, held as bits, has this member."""
    return (bits >> (index & 63)) & 1 == 1


@intrinsic
def _population_count(typing_context: Any, bits: Any) -> Any:
    """One processor instruction, which numba does not offer."""
    return numba.int64(numba.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@kernel
def count_bits(bits: int) -> int:
    count: int = _population_count(bits)  # type: ignore[call-arg]  # numba adds the context
    return count


@kernel
def lowest(bits: int) -> int:
    """The smallest member of a set that is not empty. `bits &= bits - 1` removes it."""
    return count_bits((bits & -bits) - 1)


@kernel
def any_member(random: Record, bits: int) -> int:
    for _ in range(below(random, count_bits(bits))):
        bits &= bits - 1
    return lowest(bits)


def clear_places(dialogues: np.ndarray, places: np.ndarray, seeds: np.ndarray) -> None:
    """Make these dialogues as those of a new batch are, which count as ended."""
    blank = np.zeros(len(places), dialogues.dtype)
    blank["seed"], blank["mishear_rate"] = seeds, dialogues["mishear_rate"][places]
    dialogues[places] = blank


def kept(keep: np.ndarray | None, size: int) -> np.ndarray:
    """`Environment.observe`'s argument, as kernels need it."""
    flags = np.zeros(size, bool)
    if keep is not None:
        flags[:] = keep
    return flags
