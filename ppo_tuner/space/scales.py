"""The numeric types, each as a prior over a range of values, cut into cells."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from statistics import NormalDist
from typing import Protocol

MOST_CELLS = 64


@dataclass(frozen=True)
class Prior:
    """Uniform from `low` to `high`, or else `normal`; of the value, or of its logarithm."""

    low: float
    high: float
    log: bool = False
    normal: NormalDist | None = None

    def _raw_share(self, value: float) -> float:
        warped = math.log(value) if self.log else value
        return self.normal.cdf(warped) if self.normal else warped

    def share_below(self, value: float) -> float:
        first, last = self._raw_share(self.low), self._raw_share(self.high)
        inside = self._raw_share(min(max(value, self.low), self.high))
        return (inside - first) / (last - first) if last > first else float(value > self.low)

    def quantile(self, share: float) -> float:
        raw = (1 - share) * self._raw_share(self.low) + share * self._raw_share(self.high)
        warped = self.normal.inv_cdf(raw) if self.normal else raw
        return min(max(math.exp(warped) if self.log else warped, self.low), self.high)


class Scale(Protocol):
    """The values of one number, in ordered cells. Each value lies in exactly one."""

    weights: list[float]  # each cell's prior mass

    def value(self, cell: int, position: float) -> float:
        """The value at `position`, from 0 to 1, through the cell's mass."""

    def values(self, cell: int) -> Iterator[float]:
        """Every value of the cell, lazily."""

    def find(self, value: float) -> tuple[int, float] | None:
        """The cell and the exact form of a value; None if it is not on the scale."""


class Continuous:
    """Cells only steer the search: any float inside one can be drawn."""

    def __init__(self, prior: Prior) -> None:
        self._prior = prior
        inner = (prior.quantile(cell / MOST_CELLS) for cell in range(1, MOST_CELLS))
        self._starts = sorted({prior.low, *inner})
        self._ends = [math.nextafter(start, -math.inf) for start in self._starts[1:]] + [prior.high]
        self.weights = [1 / len(self._starts)] * len(self._starts)

    def value(self, cell: int, position: float) -> float:
        value = self._prior.quantile((cell + position) / len(self._starts))
        return min(max(value, self._starts[cell]), self._ends[cell])

    def values(self, cell: int) -> Iterator[float]:
        value = self._starts[cell]
        while value <= self._ends[cell]:
            yield value
            value = math.nextafter(value, math.inf)

    def find(self, value: float) -> tuple[int, float] | None:
        if not self._prior.low <= value <= self._prior.high:
            return None
        return sum(start <= value for start in self._starts) - 1, float(value)


class Grid:
    """clip(round(x / q) * q, low, high) for x from the prior, as NNI defines it.

    `limits` are the values to clip to; the normal types have none.
    """

    def __init__(self, prior: Prior, q: float, limits: tuple[float, float] | None) -> None:
        self._prior, self._q = prior, Decimal(str(q))
        self._limits = limits or (-math.inf, math.inf)
        self._whole = all(float(number).is_integer() for number in (q, *(limits or ())))
        # A step that only a bound itself would round to has no chance, and is left out.
        first = math.floor(self._steps(prior.low) + Decimal("0.5"))
        last = max(math.ceil(self._steps(prior.high) - Decimal("0.5")), first)
        if last - first < MOST_CELLS:
            self._starts = list(range(first, last + 1))
        else:
            shares = (cell / MOST_CELLS for cell in range(1, MOST_CELLS))
            inner = (round(self._steps(prior.quantile(share))) for share in shares)
            self._starts = sorted({first, *(min(max(step, first), last) for step in inner)})
        self._ends = [start - 1 for start in self._starts[1:]] + [last]
        cuts = (prior.share_below((start - 0.5) * q) for start in self._starts[1:])
        self._shares = [0.0, *cuts, 1.0]
        self.weights = [high - low for low, high in pairwise(self._shares)]

    def _steps(self, value: float) -> Decimal:
        return Decimal(str(value)) / self._q

    def _at(self, step: int) -> float:
        # Decimal arithmetic gives 0.3 for three steps of 0.1.
        exact = step * self._q
        value = min(
            max(int(exact) if self._whole else float(exact), self._limits[0]), self._limits[1]
        )
        return int(value) if self._whole else float(value)

    def value(self, cell: int, position: float) -> float:
        drawn = self._prior.quantile(self._shares[cell] + position * self.weights[cell])
        return self._at(min(max(round(self._steps(drawn)), self._starts[cell]), self._ends[cell]))

    def values(self, cell: int) -> Iterator[float]:
        return map(self._at, range(self._starts[cell], self._ends[cell] + 1))

    def find(self, value: float) -> tuple[int, float] | None:
        step = min(max(round(self._steps(value)), self._starts[0]), self._ends[-1])
        exact = self._at(step)
        # Other tuners write 0.30000000000000004.
        if abs(exact - value) > 1e-6 * float(self._q):
            return None
        return sum(start <= step for start in self._starts) - 1, exact
