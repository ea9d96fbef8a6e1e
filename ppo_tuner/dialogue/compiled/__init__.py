"""Tools for code that numba compiles: its decorators and cache, bit sets and random draws."""

from ppo_tuner.dialogue.compiled.bit_sets import bits, count_bits, has, lowest, members
from ppo_tuner.dialogue.compiled.decorators import Record, entry, kernel
from ppo_tuner.dialogue.compiled.random import (
    RANDOM,
    any_member,
    below,
    mix,
    reseed,
    shuffle,
    to_uniform,
    uniform,
    weighted,
)
from ppo_tuner.dialogue.compiled.sources import code_digest

__all__ = [
    "RANDOM", "Record", "any_member", "below", "bits", "code_digest", "count_bits", "entry", "has",
    "kernel", "lowest", "members", "mix", "reseed", "shuffle", "to_uniform", "uniform",
    "weighted",
]  # fmt: skip
