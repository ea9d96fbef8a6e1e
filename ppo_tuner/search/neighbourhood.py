"""Centres the distribution that the policy starts from on the best trials and the user's own."""

import numpy as np

from ppo_tuner.search.strategy import History
from ppo_tuner.space.axes import Axes, Axis, OptionWeights

_LEADERS = 4
_WIDTH = 0.15  # the standard deviation around a centre, as a share of the range
_STEP = 0.45  # the least, as a share of the gap between two listed numbers
_REDRAWN = 5.0  # how many values of an episode are expected to ignore their centre
_MOST_REDRAWN = 0.35  # as a share
_FADING = 8  # trials, after which the user's suggestions are a quarter of the centres, not half


def centres(history: History, count: int, random: np.random.Generator) -> np.ndarray:
    """Points [count, axis] that take each value from the best trial or from one of the leaders.

    Some, ever fewer as trials accrue, are a suggestion of the user's instead.
    """
    order = np.argsort(-history.scores, kind="stable")[: history.scored.sum()]
    distinct = {point.tobytes(): point for point in history.points[order[: 4 * _LEADERS]]}
    leaders = np.array(list(distinct.values())[:_LEADERS] or history.suggested)
    if not len(leaders):
        return np.full((count, history.points.shape[1]), np.nan)
    mates = leaders[random.integers(len(leaders), size=count)]
    children = np.where(random.random(mates.shape) < 0.5, leaders[0], mates)
    if history.suggested:
        rows = random.random(count) < _FADING / (_FADING + len(history.points)) / 2
        children[rows] = random.choice(np.array(history.suggested), rows.sum())
    return children


def around(points: np.ndarray, axes: Axes, option_weights: OptionWeights) -> OptionWeights:
    """The weights for one episode near each point. Where that is NaN, they stay as they are."""
    redrawn = min(_REDRAWN / len(axes), _MOST_REDRAWN)
    factors: dict[Axis, np.ndarray] = {}  # [episode, cell], of the axis that is being decided

    def weights(taken: np.ndarray) -> np.ndarray:
        axis = axes.owners[taken.shape[1]]
        if axis not in factors:
            factors.clear()
            near = _closeness(axis, points[:, axis.column])
            padding = np.prod(axis.widths) - near.shape[1]
            padded = np.pad((1 - redrawn) * near + redrawn, [(0, 0), (0, padding)], "edge")
            factors[axis] = padded.reshape(len(points), *axis.widths)
        own = factors[axis]
        if taken.shape[1] > axis.step:
            own = own[np.arange(len(taken)), taken[:, axis.step]]
        elif own.ndim == 3:
            own = own.mean(2)
        return np.asarray(option_weights(taken) * own)

    return weights


def _closeness(axis: Axis, codes: np.ndarray) -> np.ndarray:
    """How much likelier each cell [episode, cell] is than at random."""
    scale, is_free = axis.scale, np.isnan(codes)
    codes = np.where(is_free, scale.first[0], codes)[:, None]
    if scale.ordered:
        cells = (scale.unit(scale.first) + scale.unit(scale.last)) / 2
        centre, width = scale.unit(codes), max(_WIDTH, _STEP / max(len(cells) - 1, 1))
        # Reflected at the bounds. Clipping would heap the draws on them.
        images = (centre, -centre, 2 - centre) if scale.dense else (centre,)
        near = sum(np.exp(-(((cells - image) / width) ** 2) / 2) for image in images)
    else:
        near = codes == scale.first
    near = np.where(is_free[:, None], 1.0, near)
    return np.asarray(near / (near @ scale.weights / scale.weights.sum()).clip(1e-9)[:, None])
