"""The fuzzy test by which ConvLab-2's judge compares an answer with a row.

It is the "partial ratio" over Ratcliff-Obershelp matching, as in Python's difflib:
the shorter text is laid on the longer one wherever the two share a block.
"""

import numpy as np

from ppo_tuner.dialogue.compiled import kernel

_ENOUGH = 0.595  # 60 per cent, after rounding


@kernel
def _longest_block(first: np.ndarray, second: np.ndarray) -> tuple[int, int, int]:
    """Return where the earliest longest shared run starts in each text, and its length."""
    best = (0, 0, 0)
    for i in range(len(first)):
        for j in range(len(second)):
            room = min(len(first) - i, len(second) - j)
            length = 0
            while length < room and first[i + length] == second[j + length]:
                length += 1
            if length > best[2]:
                best = (i, j, length)
    return best


@kernel
def _next_block(first: np.ndarray, second: np.ndarray, i: int, j: int) -> tuple[int, int, int]:
    """Return the leftmost matching block of `first[i:]` and `second[j:]`; length 0 if none.

    Matching takes the longest block, then does the same on each side of it. Going
    down from the whole texts each time needs no stack, and so no allocation.
    """
    low_i, low_j, high_i, high_j = 0, 0, len(first), len(second)
    found = (high_i, high_j, 0)
    while True:
        at_i, at_j, length = _longest_block(first[low_i:high_i], second[low_j:high_j])
        if length == 0:
            return found
        at_i, at_j = at_i + low_i, at_j + low_j
        if at_i >= i and at_j >= j:
            found, high_i, high_j = (at_i, at_j, length), at_i, at_j
        else:
            low_i, low_j = at_i + length, at_j + length


@kernel
def _ratio(first: np.ndarray, second: np.ndarray) -> float:
    shared = 0
    i, j, length = _next_block(first, second, 0, 0)
    while length:
        shared += length
        i, j, length = _next_block(first, second, i + length, j + length)
    return 2 * shared / (len(first) + len(second))


@kernel
def resembles(answer: np.ndarray, cell: np.ndarray) -> bool:
    """Say whether two texts, as code points, are alike enough."""
    short, long = (answer, cell) if len(answer) <= len(cell) else (cell, answer)
    if len(short) == 0:
        return False
    i = j = length = 0
    while True:
        i, j, length = _next_block(short, long, i + length, j + length)
        start = max(j - i, 0)
        if _ratio(short, long[start : start + len(short)]) >= _ENOUGH:
            return True
        if length == 0:
            return False
