"""Turns metrics into the standardised targets that a Gaussian process can model."""

import numpy as np
from scipy.special import ndtri

from ppo_tuner.search.ranks import ranks

_CAP = 3.0  # how far a target may lie above its Gaussian rank
_OFFSETS = np.logspace(-3, 2, 11)  # of a logarithm's pole from the values, in their ranges
_WORSE = 0.5  # what is left of the differences among the worse half, where results are noisy
MOST_MODELLED = 400  # results; the cost grows with the cube


def modelled_rows(scores: np.ndarray, most: int = MOST_MODELLED) -> np.ndarray:
    """Rows of a long history: the best, the latest, and an even sample of the others."""
    rows = np.arange(len(scores))
    if len(rows) <= most:
        return rows
    quarter = most // 4
    best = np.argsort(scores, kind="stable")[-2 * quarter :]
    others = np.setdiff1d(rows, best)
    sample = np.linspace(0, len(others) - quarter - 1, quarter).astype(int)
    return np.concatenate([best, others[sample], others[-quarter:]])


def warp(scores: np.ndarray) -> np.ndarray:
    """Standardised targets that neither the metric's scale nor its outliers can distort.

    The worse half becomes Gaussian ranks. The better half keeps its spacing, up to a cap.
    """
    scaled = scores / (abs(scores).max() or 1)
    gaussian = ndtri(ranks(scores, scores))
    above = scaled - np.median(scaled)
    better = above > 0
    if better.any():
        spaced = above[better] * np.median(gaussian[better]) / np.median(above[better])
        gaussian[better] = np.minimum(spaced, gaussian[better] + _CAP)
    return np.asarray((gaussian - gaussian.mean()) / (gaussian.std() or 1))


def among_the_good(scores: np.ndarray) -> np.ndarray:
    """Standardised targets in which the worse half of the results lie close together.

    What saves a poor configuration may harm a good one, and a model of all would follow the first.
    """
    above = (warped := warp(scores)) - np.median(warped)
    targets = np.where(above > 0, above, _WORSE * above)
    return np.asarray((targets - targets.mean()) / (targets.std() or 1))


def unskew(margins: np.ndarray) -> tuple[np.ndarray, float]:
    """Standardised targets for a constraint's margins, and where a margin of 0 lies among them.

    Ranks would make a cliff of the limit, where trials gather. This takes the shifted logarithm
    under which the margins are most like a normal sample, as times and sizes often need.
    """
    values = np.append(margins, 0) / (abs(margins).max() or 1)
    if not np.ptp(values[:-1]):
        return np.zeros(len(margins)), float(-np.sign(margins[0]))
    units = (values - values.min()) / np.ptp(values)
    logs = np.log(np.vstack([units + _OFFSETS[:, None], 1 - units + _OFFSETS[:, None]]))
    spreads = np.maximum(logs[:, :-1].std(1), 1e-12)
    best = (np.log(spreads) + logs[:, :-1].mean(1)).argmin()  # the likelihood, with its Jacobian
    targets = (logs[best] - logs[best, :-1].mean()) / spreads[best]
    targets *= 1 if best < len(_OFFSETS) else -1
    return targets[:-1], float(targets[-1])
