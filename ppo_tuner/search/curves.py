"""A trial's intermediate values, and what those of finished trials say about its result."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, cached_property

import numpy as np

_STEADY = 0.9


class Curve:
    """A curve is one trial's intermediate values, signed so that higher is better.

    Args:
        reports: The values by step. NaN is that of a training that has diverged.
        sign: 1 if higher values are better, and -1 if lower ones are.
    """

    def __init__(self, reports: Mapping[int, float], sign: float) -> None:
        steps = np.array(sorted(reports), float)
        values = sign * np.array([reports[step] for step in sorted(reports)], float)
        finite = np.isfinite(values)
        self.reports, self.last_step = len(steps), steps.max(initial=0)
        self.steps, self.values = steps[finite], values[finite]
        self.ends_finite = bool(finite[-1:].any())
        self.diverged = len(steps) > 1 and not finite[-2:].any()

    @cached_property
    def _levels(self) -> np.ndarray:
        ends = np.arange(1, len(self.values) + 1)
        starts = ends - np.ceil(ends / 3).astype(int)
        sums = np.append(0, (self.values / len(ends)).cumsum())
        return np.asarray((sums[ends] - sums[starts]) / (ends - starts) * len(ends))

    def level(self, step: float) -> float:
        """The mean of the last third of its values up to a step. After its end, it stays."""
        return float(np.interp(step, self.steps, self._levels))

    def pace(self, step: float) -> float:
        """What its level has gained over the last third of its values up to a step."""
        count = int(np.searchsorted(self.steps, step, "right"))
        return float(self._levels[max(count - 1, 0)] - self._levels[max(count * 2 // 3 - 1, 0)])

    @property
    def steady_slope(self) -> float:
        """Its last gain a step, or 0 if that is clearly less than the one before."""
        slopes = np.diff(self.values[-3:]) / np.diff(self.steps[-3:])
        return max(float(slopes[-1]), 0) if slopes[-1] >= _STEADY * slopes[0] else 0.0

    @cached_property
    def noise(self) -> float:
        """The root mean square of its setbacks, which is 0 for a curve that only improves."""
        setbacks = np.minimum(np.diff(self.values), 0)
        return float(np.hypot.reduce(setbacks, initial=0) / np.sqrt(max(len(setbacks), 1)))


class Forecast:
    """A forecast says where a curve will end, from its level and its pace at one step.

    It learns from finished curves, which must all have values, how far a pace carries on.
    """

    def __init__(self, finished: Sequence[Curve], step: float) -> None:
        self._step = step
        levels, paces, ends = np.array(
            [(curve.level(step), curve.pace(step), curve.level(math.inf)) for curve in finished]
        ).T
        units = paces / (abs(paces).max() or 1)  # the squares of the paces might overflow
        self.carry = max(float(units @ (ends - levels) / (units @ paces or math.inf)), 0)
        self.of_finished = levels + self.carry * paces

    def __call__(self, curve: Curve) -> float:
        return curve.level(self._step) + self.carry * curve.pace(self._step)


def estimate_results(
    pruned: Sequence[Curve], finished: Sequence[Curve], results: np.ndarray
) -> np.ndarray:
    """What each pruned trial would have scored, judged beside the finished ones at its last step.

    One whose forecast is the third best among theirs gets the third best of their `results`. Below
    them all, the distance carries over. One with nothing to judge by gets the worst of the others.
    """
    rows = [row for row, curve in enumerate(finished) if len(curve.values)]
    peers, ordered = [finished[row] for row in rows], np.sort(results[rows])
    estimates = np.full(len(pruned), np.nan)
    forecast_at = cache(lambda step: Forecast(peers, step))
    for row, curve in enumerate(pruned):
        if curve.diverged or not len(curve.values):
            continue
        if peers:
            forecast = forecast_at(curve.steps[-1])
            own, theirs = forecast(curve), np.sort(forecast.of_finished)
            estimates[row] = np.interp(own, theirs, ordered) + min(own - theirs[0], 0)
        else:
            estimates[row] = min(curve.level(math.inf), results.min(initial=np.inf))
    known = np.append(results, estimates[~np.isnan(estimates)])
    return np.where(np.isnan(estimates), known.min() if len(known) else 0, estimates)
