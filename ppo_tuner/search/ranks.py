"""Ranks, on which rewards and targets rest so that a metric's scale and outliers do not matter."""

import numpy as np


def ranks(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The share of `among` below each value. Ties count half."""
    ordered = np.sort(among)
    below = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    return np.asarray(below / max(2 * len(ordered), 1))


def dominated_by(values: np.ndarray) -> np.ndarray:
    """How many rows of [row, objective] are as high as each in all, and higher in one."""
    at_least = np.all([column >= column[:, None] for column in values.T], 0)
    return np.asarray((at_least & ~at_least.T).sum(1))
