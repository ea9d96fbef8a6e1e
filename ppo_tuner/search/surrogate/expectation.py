"""What each tried configuration should score if it ran again, where results are noisy."""

from collections.abc import Sequence

import numpy as np

from ppo_tuner.search.surrogate.features import Features
from ppo_tuner.search.surrogate.gaussian_process import fit_noisy
from ppo_tuner.search.surrogate.targets import among_the_good, modelled_rows
from ppo_tuner.space.axes import Axes

# The model's word counts for so many results. It is too smooth to have the only one.
_MODELS_WEIGHT = 1.0
_FITS = 2


def expected_scores(
    scores: Sequence[Sequence[float]], points: Sequence[np.ndarray | None], axes: Axes | None
) -> np.ndarray:
    """Each configuration's own scores, drawn toward what those near it have scored.

    Only the order of the values has a meaning. A configuration with no point is drawn toward the
    mean of all.
    """
    counts = np.array([len(own) for own in scores])
    owners = np.repeat(np.arange(len(scores)), counts)
    targets = among_the_good(np.concatenate(scores))
    predicted = np.zeros(len(scores))
    placed = np.array([point is not None for point in points])
    if axes and placed.any():
        known = np.array([point for point in points if point is not None])
        features, places = Features(axes, known), placed.cumsum() - 1
        inputs, rows = features(known), np.flatnonzero(placed[owners])
        rows = rows[modelled_rows(targets[rows])]
        _, posterior = fit_noisy(features, inputs[places[owners[rows]]], targets[rows], _FITS)
        predicted[placed] = posterior.mean(inputs)
    total = np.bincount(owners, targets) + _MODELS_WEIGHT * predicted
    return np.asarray(total / (counts + _MODELS_WEIGHT))
