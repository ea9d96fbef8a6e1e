"""The random generator of all kernels, which is built on SplitMix64's hash."""

import numpy as np

from ppo_tuner.dialogue.compiled.bit_sets import count_bits, lowest
from ppo_tuner.dialogue.compiled.decorators import Record, kernel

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
def reseed(dialogue: Record) -> None:
    """Start the random stream of the record's next dialogue."""
    dialogue.random.state = mix(dialogue.seed, 1)
    dialogue.seed = mix(dialogue.seed, 2)


@kernel
def to_uniform(bits: np.uint64) -> float:
    """Map a result of `mix` to [0, 1)."""
    return float(np.int64(bits >> np.uint64(11))) * 2.0**-53


@kernel
def uniform(random: Record) -> float:
    """Return a draw from [0, 1)."""
    random.state = mix(random.state, 0)
    return to_uniform(random.state)


@kernel
def below(random: Record, limit: int) -> int:
    """Draw a whole number from 0 to `limit` - 1."""
    return int(uniform(random) * limit)


@kernel
def weighted(random: Record, cumulative: np.ndarray) -> int:
    """Draw an index by cumulative shares that end at 1."""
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
def any_member(random: Record, bits: int) -> int:
    for _ in range(below(random, count_bits(bits))):
        bits &= bits - 1
    return lowest(bits)
