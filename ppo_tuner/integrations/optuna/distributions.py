"""Optuna's distributions as scales, and their values as ours."""

import math
from decimal import Decimal
from typing import Any

from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from ppo_tuner.space.scales import Continuous, Grid, Options, Prior, Scale, is_number

Numeric = FloatDistribution | IntDistribution
Distribution = CategoricalDistribution | Numeric
# A range that the objective computes is searched by the share of the way through it.
SHARES = FloatDistribution(0, 1)
_INSET = 1e-4  # of a continuous one. A value on its bound often leaves nothing for the next


def _steps(distribution: Numeric, value: float) -> int:
    return round((value - distribution.low) / (distribution.step or 1))


def _at_step(distribution: Numeric, steps: int) -> Any:
    """Decimal arithmetic gives 0.3 for three steps of 0.1."""
    if isinstance(distribution, IntDistribution):
        return min(distribution.low + steps * distribution.step, distribution.high)
    exact = Decimal(str(distribution.low)) + steps * Decimal(str(distribution.step))
    return min(float(exact), distribution.high)


def count_values(distribution: Distribution) -> float:
    if isinstance(distribution, CategoricalDistribution):
        return len(distribution.choices)
    if distribution.step or distribution.single():
        return _steps(distribution, distribution.high) + 1
    return math.inf


def value_at(distribution: Distribution, index: int) -> Any:
    """One of a finite distribution's values."""
    if isinstance(distribution, CategoricalDistribution):
        return distribution.choices[index]
    return _at_step(distribution, index) if distribution.step else distribution.low


def holds(distribution: Distribution, value: Any) -> bool:
    try:
        return distribution._contains(distribution.to_internal_repr(value))
    except ValueError:
        return False


def _prior(distribution: Numeric) -> Prior:
    """Each value of a range with a step has the numbers that round to it."""
    half = (distribution.step or 0) / 2
    return Prior(distribution.low - half, distribution.high + half, distribution.log)


def at_share(distribution: Numeric, share: float) -> Any:
    """The value that lies this share of the way through a range."""
    if not distribution.step:
        return float(_prior(distribution).at_unit(_INSET + share * (1 - 2 * _INSET)))
    steps = _steps(distribution, float(_prior(distribution).at_unit(share)))
    return _at_step(distribution, max(steps, 0))


def share_of(distribution: Numeric, value: float) -> float:
    return 0.5 if distribution.single() else float(_prior(distribution).unit(value))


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
