"""Sets of small numbers, each held as the bits of one integer."""

from collections.abc import Callable, Iterable
from typing import Any

import numba
from numba.extending import intrinsic, overload

from ppo_tuner.dialogue.compiled.decorators import KERNEL_OPTIONS, kernel
from ppo_tuner.dialogue.compiled.interpreted import Int64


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


def count_bits(bits: int) -> int:
    """Count the members of a set. A negative number is taken as its 64 bits."""
    return Int64((int(bits) % 2**64).bit_count())


@overload(count_bits, jit_options=KERNEL_OPTIONS)
def _compiled_count_bits(bits: Any) -> Callable[[Any], Any]:
    def count(bits: Any) -> Any:
        return _population_count(bits)  # type: ignore[call-arg]  # numba adds the context

    return count


@kernel
def lowest(bits: int) -> int:
    """Return the smallest member of a set that is not empty. `bits &= bits - 1` removes it."""
    return count_bits((bits & -bits) - 1)
