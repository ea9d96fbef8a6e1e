"""Which parameters mattered: an additive model of the scores' ranks, by ridge regression.

The tuner favours some values together, so means taken one parameter at a time would credit
each with the others' effects. Ranks keep one wild score from deciding everything.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from ppo_tuner.experiment.report.columns import ABSENT, Column

FEWEST_TRIALS = 8
_RIDGES = np.geomspace(0.1, 300, 15)


class Effect(NamedTuple):
    column: Column
    share: float  # of all that the model explains
    best: str  # the label of its best band


class Analysis(NamedTuple):
    effects: list[Effect]  # the largest first
    explained: float  # the share of variance, in trials that the model was not fitted to


def _basis(column: Column, rows: np.ndarray) -> np.ndarray:
    """One indicator an option, or a line that may bend at the end of each range."""
    count, present = len(column.labels), column.bands[rows] != ABSENT
    if column.numbers is None:
        table = np.eye(count)[column.bands[rows]]
    else:
        numbers = np.log(column.numbers) if column.logarithmic else column.numbers
        ends = np.nanmin(numbers), np.nanmax(numbers)
        place = np.nan_to_num(np.interp(numbers[rows], ends, (-1, 1)))[:, None]
        peaks = 1 - abs(place - np.linspace(-1, 1, count + 1)) * count / 2
        # A slope and a curve over the whole need fewer trials than the bends.
        table = np.hstack([peaks.clip(0) / 2, place, place**2])
    centred: np.ndarray = table - (table[present].mean(0) if present.any() else 0)
    centred[~present] = 0
    return centred


def analyse(columns: Sequence[Column], scores: np.ndarray) -> Analysis | None:
    """`scores` are NaN for failures, and higher is better. None if there is nothing to tell."""
    scored = ~np.isnan(scores)
    if scored.sum() < FEWEST_TRIALS or not columns or np.ptp(scores[scored]) == 0:
        return None
    ranks = rankdata(scores[scored])
    ranks = (ranks - ranks.mean()) / ranks.std()
    blocks = [_basis(column, scored) for column in columns]
    design = np.hstack(blocks)
    spreads, directions = np.linalg.eigh(design.T @ design)
    turned = design @ directions

    def fit(ridge: float) -> tuple[float, np.ndarray]:
        """The leave-one-out error, and the weights."""
        weights = turned.T @ ranks / (spreads + ridge)
        leverage = turned**2 @ (1 / (spreads + ridge)) + 1 / len(ranks)
        return float(np.mean(((ranks - turned @ weights) / (1 - leverage)) ** 2)), weights

    error, weights = min(map(fit, _RIDGES), key=lambda each: each[0])
    parts = np.split(directions @ weights, np.cumsum([block.shape[1] for block in blocks])[:-1])
    fitted = [block @ part for block, part in zip(blocks, parts, strict=True)]
    total = sum(each.var() for each in fitted) or 1.0
    effects = []
    for column, each in zip(columns, fitted, strict=True):
        bands = column.bands[scored]
        if means := {band: each[bands == band].mean() for band in set(bands) - {ABSENT}}:
            best = column.labels[max(means, key=means.__getitem__)]
            effects.append(Effect(column, float(each.var() / total), best))
    return Analysis(sorted(effects, key=lambda effect: -effect.share), max(1 - error, 0.0))
