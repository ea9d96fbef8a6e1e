"""Moves the numbers of a few points uphill on the surrogate, past the policy's cells."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from ppo_tuner.search.surrogate.acquisition import Surrogate
from ppo_tuner.space.axes import Axis
from ppo_tuner.space.scales import Numbers

_REACH = 0.2  # of each range
_STEPS = 20
# Shares of the way to the maximum. The shorter serve where a constraint forbids the whole.
_SHARES = np.array([1, 0.9, 0.75, 0.5, 0.25, 0.1])


def refine(points: np.ndarray, axes: Sequence[Axis], surrogate: Surrogate) -> np.ndarray:
    """New points on the way from these to the maxima near them along these axes, if any."""
    scales = {a.column: a.scale for a in axes if isinstance(a.scale, Numbers) and a.scale.dense}
    if not scales:
        return points[:0]
    inputs, movable = surrogate.features(points), surrogate.features.first[list(scales)]
    start = inputs[:, movable]
    reach = _REACH * ~np.isnan(points[:, list(scales)])

    def loss(units: np.ndarray) -> tuple[float, np.ndarray]:
        inputs[:, movable] = units.reshape(start.shape)
        acquisition, slopes = surrogate.acquisition_with_gradient(inputs)
        return -acquisition.sum(), -slopes[:, movable].ravel()

    bounds = np.stack([start - reach, start + reach], -1).clip(0, 1).reshape(-1, 2)
    maxima = minimize(
        loss,
        start.ravel(),
        method="L-BFGS-B",
        jac=True,
        bounds=bounds,
        options={"maxiter": _STEPS, "maxfun": 2 * _STEPS},
    ).x.reshape(start.shape)
    units = np.vstack([(1 - share) * start + share * maxima for share in _SHARES])
    moved = np.tile(points, (len(_SHARES), 1))
    for (column, scale), unit in zip(scales.items(), units.T, strict=True):
        moved[:, column] = np.where(np.isnan(moved[:, column]), np.nan, scale.at_unit(unit))
    return moved
