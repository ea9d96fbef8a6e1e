"""Optuna's distributions as scales, and their values as ours."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import groupby
from typing import Any

from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from ppo_tuner.space.scales import Continuous, Grid, Options, Prior, Scale, is_number

Numeric = FloatDistribution | IntDistribution
Distribution = CategoricalDistribution | Numeric
_MOST_EDITS = 2  # of a range by hand; one that changes more often is computed by the objective


def _steps(distribution: Numeric, value: float) -> int:
    return round((value - distribution.low) / (distribution.step or 1))


def _at_step(distribution: Numeric, steps: int) -> Any:
    """Decimal arithmetic gives 0.3 for three steps of 0.1."""
    if isinstance(distribution, IntDistribution):
        return min(distribution.low + steps * distribution.step, distribution.high)
    exact = Decimal(str(distribution.low)) + steps * Decimal(str(distribution.step))
    return min(float(exact), distribution.high)


def nearest(distribution: Distribution, value: Any) -> Any:
    """The distribution's value that is closest to one from another range."""
    if isinstance(distribution, CategoricalDistribution):
        return value
    inside = min(max(value, distribution.low), distribution.high)
    return _at_step(distribution, _steps(distribution, inside)) if distribution.step else inside


def covering(seen: Sequence[Distribution]) -> Distribution:
    """The distribution to search, from those that a parameter has had, oldest first.

    A range that was edited is taken as it is now. One that keeps changing, as when it depends on
    another parameter, is searched over all that it has covered.
    """
    runs, last = [each for each, _ in groupby(seen)], seen[-1]
    if isinstance(last, CategoricalDistribution) or len(set(runs)) == len(runs) <= _MOST_EDITS + 1:
        return last
    alike = [each for each in runs if isinstance(each, type(last)) and each.log == last.log]
    low, high = min(each.low for each in alike), max(each.high for each in alike)
    on_one_grid = all(each.step == last.step and each.low == low for each in alike)
    ends: dict[str, Any] = {"low": low, "high": high, "log": last.log}
    if on_one_grid:
        ends["step"] = last.step
    return type(last)(**ends)


class Codec:
    """A codec translates between one distribution's values and those of its `scale`.

    A range with a step is searched by the number of steps, since our grids start at 0. Choices are
    searched by their index, unless all are numbers, which are ordered.
    """

    def __init__(self, distribution: Distribution) -> None:
        self.distribution = distribution
        self.scale: Scale
        if isinstance(distribution, CategoricalDistribution):
            self._as_given = all(map(is_number, choices := distribution.choices))
            options = choices if self._as_given else range(len(choices))
            self.scale = Options(options, may_order=self._as_given)
            return
        low, high, log = distribution.low, distribution.high, distribution.log
        self._as_given = log or not distribution.step
        if not self._as_given:
            low, high = 0, _steps(distribution, high)
        if distribution.step:
            self.scale = Grid(Prior(low - 0.5, high + 0.5, log), 1, (low, high))
        else:
            self.scale = Continuous(Prior(low, high, log))

    def encode(self, value: Any) -> Any:
        """Raises ValueError for a value that the distribution does not hold."""
        distribution = self.distribution
        number = distribution.to_internal_repr(value)
        if isinstance(distribution, CategoricalDistribution):
            return value if self._as_given else int(number)
        if not distribution.low <= value <= distribution.high:
            raise ValueError(f"{value!r} is outside {distribution}")
        return value if self._as_given else _steps(distribution, value)

    def decode(self, value: Any) -> Any:
        if self._as_given:
            return value
        if isinstance(self.distribution, CategoricalDistribution):
            return self.distribution.choices[value]
        return _at_step(self.distribution, value)
