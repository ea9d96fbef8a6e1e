"""Sets of small numbers, each held as the bits of one integer."""

from collections.abc import Iterable
from typing import Any

import numba
from numba.extending import intrinsic

from ppo_tuner.dialogue.compiled.decorators import kernel


def bits(members: Iterable[int]) -> int:
    return sum(1 << member for member in set(members))


def members(bits: int) -> list[int]:
    """Return a set as a list. This and `bits` are for Python, and the rest for kernels too."""
    bits = int(bits)
    return [member for member in range(bits.bit_length()) if bits >> member & 1]


@kernel
def has(bits: int, index: int) -> bool:
    """Say whether a set, held as bits, has this member."""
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
    """Return the smallest member of a set that is not empty. `bits &= bits - 1` removes it."""
    return count_bits((bits & -bits) - 1)
