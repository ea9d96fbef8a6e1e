"""Which parameters mattered: an additive model of the scores' ranks, by ridge regression.

The tuner favours some values together, so means taken one parameter at a time would credit
each with the others' effects. Ranks keep one wild score from deciding everything.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from ppo_tuner.report.columns import ABSENT, Column

FEWEST_TRIALS = 8
_FOLDS, _ROUNDS = 8, 6
_ENOUGH_HELD_OUT = 500  # trials; further folds would only cost time
_FITTING = 0.2  # the share of the variance that it must predict
_LEAST_NOISE = 0.1  # of the ranks' variance; with none, a few trials are fitted exactly


class Effect(NamedTuple):
    column: Column
    share: float  # of all that the model explains
    best: str  # the label of its best band


class Analysis(NamedTuple):
    effects: list[Effect]  # the largest first
    explained: float  # the share of variance, in trials that the model was not fitted to

    @property
    def fits(self) -> bool:
        """Whether its effects tell more than chance would."""
        return self.explained >= _FITTING


def _basis(column: Column, rows: np.ndarray) -> np.ndarray:
    """One indicator an option, or a line that may bend at the end of each range."""
    count, present = len(column.labels), column.bands[rows] != ABSENT
    if column.numbers is None:
        table = np.eye(count)[column.bands[rows]]
    else:
        numbers = np.log(column.numbers) if column.logarithmic else column.numbers
        low, high = np.nanmin(numbers), np.nanmax(numbers)
        place = np.nan_to_num(2 * (numbers[rows] - low) / (high - low or 1) - 1)[:, None]
        peaks = 1 - abs(place - np.linspace(-1, 1, count + 1)) * count / 2
        # A slope and a curve over the whole need fewer trials than the bends.
        table = np.hstack([peaks.clip(0) / 2, place, place**2])
    centred: np.ndarray = table - (table[present].mean(0) if present.any() else 0)
    centred[~present] = 0
    return centred


def _fit(design: np.ndarray, owners: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Returns the weights of the design's columns. `owners` has the parameter of each.

    Each parameter gets its own ridge, by MacKay's (1992) updates. With one for all, those
    that do nothing would share most of the credit in a short search.
    """
    products, leanings = design.T @ design, design.T @ ranks
    variances, noise = np.full(len(owners), 1 / (owners[-1] + 1)), 0.3
    for _ in range(_ROUNDS):
        covariance = np.linalg.inv(products / noise + np.diag(1 / variances))
        weights: np.ndarray = covariance @ leanings / noise
        settled = 1 - covariance.diagonal() / variances  # how far the trials fix each weight
        sizes = np.bincount(owners, weights**2) / np.bincount(owners, settled).clip(1e-9)
        variances = sizes.clip(1e-6)[owners]
        errors = ranks - design @ weights
        noise = max(errors @ errors / max(len(ranks) - 1 - settled.sum(), 1), _LEAST_NOISE)
    return weights


def _explained(design: np.ndarray, owners: np.ndarray, ranks: np.ndarray) -> float:
    """The share of the ranks' variance that the model predicts in cross-validation."""
    errors: list[float] = []
    for fold in range(_FOLDS):
        held = np.arange(len(ranks)) % _FOLDS == fold
        centre, level = design[~held].mean(0), ranks[~held].mean()
        weights = _fit(design[~held] - centre, owners, ranks[~held] - level)
        errors.extend(ranks[held] - level - (design[held] - centre) @ weights)
        if len(errors) >= _ENOUGH_HELD_OUT:
            break
    return max(1 - float(np.mean(np.square(errors))), 0.0)


def analyse(columns: Sequence[Column], scores: np.ndarray) -> Analysis | None:
    """`scores` are NaN for failures, and higher is better. None if there is nothing to tell."""
    scored = ~np.isnan(scores)
    if scored.sum() < FEWEST_TRIALS or not columns or len(set(scores[scored])) == 1:
        return None
    ranks = rankdata(scores[scored])
    ranks = (ranks - ranks.mean()) / ranks.std()
    blocks = [_basis(column, scored) for column in columns]
    design = np.hstack(blocks)
    owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    weights = _fit(design, owners, ranks)
    fitted = [block @ weights[owners == nth] for nth, block in enumerate(blocks)]
    total = sum(each.var() for each in fitted) or 1.0
    effects = []
    for column, each in zip(columns, fitted, strict=True):
        bands = column.bands[scored]
        if means := {band: each[bands == band].mean() for band in set(bands) - {ABSENT}}:
            best = column.labels[max(means, key=means.__getitem__)]
            effects.append(Effect(column, float(each.var() / total), best))
    effects.sort(key=lambda effect: -effect.share)
    return Analysis(effects, _explained(design, owners, ranks))
