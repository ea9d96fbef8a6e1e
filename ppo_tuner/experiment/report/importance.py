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


def _basis(column: Column, bands: np.ndarray) -> np.ndarray:
    """One indicator a band. Ranges also get a slope and a bend, which need fewer trials."""
    count = len(column.labels)
    table = np.eye(count)
    if column.numbers is not None:
        place = np.linspace(-1, 1, count)
        table = np.column_stack([table / 2, place, place**2])
    present = bands != ABSENT
    rows = table[bands] - (table[bands[present]].mean(0) if present.any() else 0)
    basis: np.ndarray = rows * present[:, None]
    return basis


def analyse(columns: Sequence[Column], scores: np.ndarray) -> Analysis | None:
    """`scores` are NaN for failures, and higher is better. None if there is nothing to tell."""
    scored = ~np.isnan(scores)
    if scored.sum() < FEWEST_TRIALS or not columns or np.ptp(scores[scored]) == 0:
        return None
    ranks = rankdata(scores[scored])
    ranks = (ranks - ranks.mean()) / ranks.std()
    blocks = [_basis(column, column.bands[scored]) for column in columns]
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
        if (present := bands != ABSENT).any():
            best = column.labels[bands[present][each[present].argmax()]]
            effects.append(Effect(column, float(each.var() / total), best))
    return Analysis(sorted(effects, key=lambda effect: -effect.share), max(1 - error, 0.0))
