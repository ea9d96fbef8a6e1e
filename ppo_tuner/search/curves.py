"""A trial's intermediate values, and what those of finished trials say about its result."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, cached_property

import numpy as np

_STEADY = 0.9
_END = 0.25  # the share of a curve that is its end
_JAGGED = 0.08  # late setbacks, as a share of the spread among the better curves
_FEWEST_CURVES, _MOST_CURVES = 3, 50  # that tell how noisy a study is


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

    @cached_property
    def last_level(self) -> float:
        return float(self._levels[-1])

    def pace(self, step: float) -> float:
        """What its level has gained over the last third of its values up to a step."""
        count = int(self.steps.searchsorted(step, "right"))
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
        return _root_mean_square(setbacks)

    @cached_property
    def late_change(self) -> tuple[float, float]:
        """Over its second half: the root mean square of its setbacks, and its gain a report.

        The gain leaves out the last report, so that a spike there is not taken for a trend.
        """
        changes = np.diff(self.values[(len(self.values) - 1) // 2 :])
        before = changes[:-1]
        return _root_mean_square(np.minimum(changes, 0)), float((before / len(before)).sum())


def _root_mean_square(values: np.ndarray) -> float:
    return float(np.hypot.reduce(values, initial=0) / np.sqrt(max(len(values), 1)))


def _noise_and_spread(curves: Sequence[Curve]) -> tuple[float, float]:
    """The better curves' noise in their second half, and their spread. 0 if there are too few."""
    long = sorted((c for c in curves if len(c.values) > 3), key=lambda c: c.last_level)
    if len(long) < _FEWEST_CURVES:
        return 0, 0
    better = long[min(len(long) // 2, len(long) - _FEWEST_CURVES) :][-_MOST_CURVES:]
    noise = float(np.mean([curve.late_change[0] for curve in better]))
    middle = long[len(long) // 2].last_level
    return noise, better[-1].last_level - middle


def are_jagged(curves: Sequence[Curve]) -> bool:
    """Whether the curves go up and down by enough to change which of the better ones leads."""
    noise, spread = _noise_and_spread(curves)
    return noise > _JAGGED * spread


def steadied(results: np.ndarray, curves: Sequence[Curve]) -> np.ndarray:
    """Each result, moved toward the mean of its curve's end as far as curves are noisy.

    Curves that still rise smoothly say nothing that their last point does not. Nor do those that
    end far from their results, as they are of another metric.
    """
    noise, _ = _noise_and_spread(curves)
    rows = [row for row, curve in enumerate(curves) if curve.ends_finite]
    if not (noise and rows):
        return results
    if np.median([abs(curves[row].values[-1] - results[row]) for row in rows]) > 3 * noise:
        return results
    moved = results.copy()
    for row in rows:
        values = curves[row].values
        end = np.append(values[-math.ceil(_END * len(values)) : -1], results[row])
        weight = noise / (noise + max(curves[row].late_change[1], 0))
        moved[row] += weight * ((end / len(end)).sum() - results[row])
    return moved


class Forecast:
    """A forecast says where a curve will end, from its level and its pace at one step.

    It learns from finished curves, which must all have values, how far a pace carries on.
    """

    def __init__(self, finished: Sequence[Curve], step: float) -> None:
        self._step = step
        levels, paces, ends = np.array(
            [(curve.level(step), curve.pace(step), curve.last_level) for curve in finished]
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
            estimates[row] = min(curve.last_level, results.min(initial=np.inf))
    known = np.append(results, estimates[~np.isnan(estimates)])
    return np.where(np.isnan(estimates), known.min() if len(known) else 0, estimates)
