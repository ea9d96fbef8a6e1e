"""The values that one parameter can take, coded as floats and cut into cells.

The policy picks a cell. A code names one value: an option's index, a grid's step, or the
number itself.
"""

import json
import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from ppo_tuner.space.objects import ADDRESS, fingerprint, objects_in, stored

MOST_CELLS = 64


class OutOfSpaceError(ValueError):
    """A value that the parameter cannot take."""


def identity(value: Any) -> str:
    """Equal for values that are the same to a trial, and for a value and its stored form.

    NNI turns 1.0 into 1, so those are equal; true and "1" are not.
    """

    def plain(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: plain(inner) for key, inner in item.items()}
        if isinstance(item, list):
            return [plain(inner) for inner in item]
        return int(item) if isinstance(item, float) and item.is_integer() else item

    return ADDRESS.sub("", json.dumps(plain(stored(value)), sort_keys=True))


def _are_equal(one: Any, other: Any) -> bool:
    """Of two values with one identity, as different objects may be shown alike."""
    ours, theirs = list(objects_in(one)), list(objects_in(other))
    if len(ours) != len(theirs):
        return False
    return all(a is b or (a == b) is True for a, b in zip(ours, theirs, strict=True))


def is_number(value: Any) -> bool:
    plain = value.item() if isinstance(value, np.generic) else value
    return isinstance(plain, int | float) and not isinstance(plain, bool) and abs(plain) < 1e308


@dataclass(frozen=True)
class Prior:
    """Uniform from `low` to `high`, or else `normal`; of the value, or of its logarithm."""

    low: float
    high: float
    log: bool = False
    normal: tuple[float, float] | None = None  # the mean and the standard deviation

    def _warp(self, values: Any) -> Any:
        inside = np.minimum(np.maximum(values, self.low), self.high)  # np.clip is slower
        return np.log(inside) if self.log else inside

    @cached_property
    def _ends(self) -> tuple[float, float]:
        return self._warp(self.low), self._warp(self.high)

    def _unwarp(self, warped: Any) -> np.ndarray:
        values = np.exp(warped) if self.log else warped
        return np.asarray(np.minimum(np.maximum(values, self.low), self.high))

    def unit(self, values: Any) -> np.ndarray:
        """Where values lie in the range, from 0 to 1."""
        first, last = self._ends
        return np.asarray((self._warp(values) - first) / ((last - first) or 1))

    def at_unit(self, units: Any) -> np.ndarray:
        inside = self._unwarp((1 - units) * self._ends[0] + units * self._ends[1])
        # exp(log(0.1)) is not 0.1.
        return np.where(units <= 0, self.low, np.where(units >= 1, self.high, inside))

    def share_below(self, values: Any) -> np.ndarray:
        if self.normal is None:
            return self.unit(values)
        return np.asarray(ndtr((self._warp(values) - self.normal[0]) / self.normal[1]))

    def quantile(self, shares: Any) -> np.ndarray:
        if self.normal is None:
            return self.at_unit(shares)
        return self._unwarp(self.normal[0] + self.normal[1] * ndtri(shares))


class Scale(ABC):
    first: np.ndarray  # each cell's lowest code
    last: np.ndarray  # and its highest
    weights: np.ndarray  # each cell's prior mass
    ordered = True

    @cached_property
    def dense(self) -> bool:
        """Whether a cell may hold several values."""
        return bool((self.last > self.first).any())

    def cells(self, codes: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.first, codes, "right") - 1

    def codes(self, cell: int) -> Iterator[float]:
        """Every code of a cell, lazily."""
        code = float(self.first[cell])
        while code <= self.last[cell]:
            yield code
            code = self._after(code)

    def _after(self, code: float) -> float:
        return max(code + 1, math.nextafter(code, math.inf))

    @abstractmethod
    def draw(self, cells: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """A code from each of these cells."""

    def draw_between(
        self, low: np.ndarray, high: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        """A code from each of these ranges, which include their ends."""
        return np.asarray(low + np.floor(random.random(len(low)) * (high - low + 1)))

    @abstractmethod
    def unit(self, codes: np.ndarray) -> np.ndarray:
        """Where codes lie on an ordered scale, from 0 to 1."""

    @abstractmethod
    def value(self, code: float) -> Any:
        """What a trial receives."""

    def stored(self, code: float) -> Any:
        """What a journal holds for it, which `find` takes too."""
        return self.value(code)

    @abstractmethod
    def find(self, value: Any) -> float:
        """The code of a value. Raises OutOfSpaceError."""


class Options(Scale):
    """Listed values. They are ordered if all are numbers."""

    def __init__(self, options: Sequence[Any], *, may_order: bool = True) -> None:
        self.ordered = may_order and len(options) > 2 and all(map(is_number, options))
        self.labels: list[Any] = []  # what a constraint sees
        self._alike: dict[str, list[int]] = {}  # the options of each identity
        for option in sorted(options) if self.ordered else options:
            alike = self._alike.setdefault(identity(option), [])
            if not any(_are_equal(option, self.labels[index]) for index in alike):
                alike.append(len(self.labels))
                self.labels.append(option)
        self._stored = [stored(label) for label in self.labels]  # now, as trials may change them
        self._by_id: dict[int, int] = {}
        self._by_text: dict[str, int] = {}
        self._tell_apart()
        self.first = self.last = np.arange(len(self.labels), dtype=float)
        self.weights = np.ones(len(self.labels))

    def _tell_apart(self) -> None:
        """Options that are shown alike are stored with their fingerprints, or else numbered."""
        for alike in self._alike.values():
            seen = Counter[str]()
            for index in alike:
                if not (objects := list(objects_in(label := self.labels[index]))):
                    continue
                seen[marks := "".join(map(fingerprint, objects))] += 1
                text = f"{stored(label)} #{marks}.{seen[marks]}"
                self._by_id[id(label)] = self._by_text[text] = index
                if len(alike) > 1:
                    self._stored[index] = text

    def draw(self, cells: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return cells.astype(float)

    def unit(self, codes: np.ndarray) -> np.ndarray:
        return np.asarray(codes / max(len(self.labels) - 1, 1))

    def value(self, code: float) -> Any:
        return self.labels[int(code)]

    def stored(self, code: float) -> Any:
        return self._stored[int(code)]

    def find(self, value: Any) -> float:
        if (index := self._by_id.get(id(value))) is not None and self.labels[index] is value:
            return index
        if isinstance(value, str) and value in self._by_text:
            return self._by_text[value]
        if len(alike := self._alike.get(identity(value), [])) > 1:
            alike = [index for index in alike if _are_equal(value, self.labels[index])]
        if not alike:
            raise OutOfSpaceError(f"{value!r} is not an option")
        return alike[0]


def find_name(names: Sequence[Any], name: Any, index: Any) -> int:
    """Names may repeat, so the index counts, unless the names have moved since."""
    wanted = identity(name)
    if isinstance(index, int) and 0 <= index < len(names) and identity(names[index]) == wanted:
        return index
    if wanted not in (known := list(map(identity, names))):
        raise OutOfSpaceError(f"{name!r} is not a candidate")
    return known.index(wanted)


class Layers(Options):
    def __init__(self, names: Sequence[Any]) -> None:
        super().__init__(range(len(names)), may_order=False)
        self.labels = list(names)

    def value(self, code: float) -> Any:
        return {"_value": self.labels[int(code)], "_idx": int(code)}

    def stored(self, code: float) -> Any:
        return self.value(code)

    def find(self, value: Any) -> float:
        given = value if isinstance(value, dict) else {"_value": value}
        return find_name(self.labels, given.get("_value"), given.get("_idx"))


class Numbers(Scale):
    """Values from a prior."""

    _prior: Prior

    @abstractmethod
    def numbers(self, codes: np.ndarray) -> np.ndarray:
        """The values of many codes, up to rounding."""

    @abstractmethod
    def _nearest(self, numbers: np.ndarray) -> np.ndarray:
        """The codes nearest to these."""

    def draw(self, cells: np.ndarray, random: np.random.Generator) -> np.ndarray:
        shares = self.weights.cumsum()[cells] - random.random(len(cells)) * self.weights[cells]
        drawn = self._nearest(self._prior.quantile(shares.clip(0, 1)))
        return np.asarray(drawn.clip(self.first[cells], self.last[cells]))

    def draw_between(
        self, low: np.ndarray, high: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        first, last = (self._prior.share_below(self.numbers(end)) for end in (low, high))
        shares = first + random.random(len(low)) * (last - first)
        return np.asarray(self._nearest(self._prior.quantile(shares)).clip(low, high))

    def unit(self, codes: np.ndarray) -> np.ndarray:
        return self._prior.unit(self.numbers(codes))

    def at_unit(self, units: np.ndarray) -> np.ndarray:
        codes = self._nearest(self._prior.at_unit(units))
        return np.asarray(codes.clip(self.first[0], self.last[-1]))


def _cuts(prior: Prior) -> np.ndarray:
    return prior.quantile(np.arange(1, MOST_CELLS) / MOST_CELLS)


class Continuous(Numbers):
    def __init__(self, prior: Prior) -> None:
        self._prior = prior
        self.first = np.unique([prior.low, *_cuts(prior)])
        self.last = np.append(np.nextafter(self.first[1:], -np.inf), prior.high)
        self.weights = np.full(len(self.first), 1 / len(self.first))

    def _after(self, code: float) -> float:
        return math.nextafter(code, math.inf)

    def numbers(self, codes: np.ndarray) -> np.ndarray:
        return codes

    def _nearest(self, numbers: np.ndarray) -> np.ndarray:
        return numbers

    def value(self, code: float) -> float:
        return float(code)

    def find(self, value: Any) -> float:
        if not (is_number(value) and self._prior.low <= value <= self._prior.high):
            raise OutOfSpaceError(
                f"{value!r} is not a number from {self._prior.low:g} to {self._prior.high:g}"
            )
        return float(value)


class Grid(Numbers):
    """clip(round(x / q) * q, low, high) for x from the prior, as NNI defines it.

    `limits` are the values to clip to; the normal types have none.
    """

    def __init__(self, prior: Prior, q: float, limits: tuple[float, float] | None) -> None:
        self._prior, self._q = prior, q
        self._limits = limits or (-math.inf, math.inf)
        self._whole = all(float(number).is_integer() for number in (q, *(limits or ())))
        # A step that only a bound itself would round to has no chance, and is left out.
        first = float(math.floor(self._steps(prior.low) + Decimal("0.5")))
        last = max(float(math.ceil(self._steps(prior.high) - Decimal("0.5"))), first)
        if last - first < MOST_CELLS:
            self.first = np.unique(first + np.arange(last - first + 1))
        else:
            self.first = np.unique([first, *self._nearest(_cuts(prior)).clip(first, last)])
        self.last = np.append(self.first[1:] - 1, last)
        self.weights = np.diff([0, *prior.share_below((self.first[1:] - 0.5) * q), 1])

    def _steps(self, value: float) -> Decimal:
        return Decimal(str(value)) / Decimal(str(self._q))

    def numbers(self, codes: np.ndarray) -> np.ndarray:
        return np.asarray((codes * self._q).clip(*self._limits))

    def values(self, codes: np.ndarray) -> np.ndarray:
        """As `numbers`, but rounded as trials receive them: three steps of 0.1 are 0.3."""
        q = Fraction(str(self._q))
        return np.asarray((codes * float(q.numerator) / float(q.denominator)).clip(*self._limits))

    def _nearest(self, numbers: np.ndarray) -> np.ndarray:
        return np.asarray(np.round(numbers / self._q))

    def value(self, code: float) -> float:
        # Decimal arithmetic gives 0.3 for three steps of 0.1.
        exact = int(code) * Decimal(str(self._q))
        low, high = self._limits
        value = min(max(int(exact) if self._whole else float(exact), low), high)
        return int(value) if self._whole else float(value)

    def find(self, value: Any) -> float:
        first, last = self.first[0], self.last[-1]
        if is_number(value):
            step = float(min(max(round(self._steps(value)), int(first)), int(last)))
            # Other tuners write 0.30000000000000004.
            if abs(self.value(step) - value) <= 1e-6 * self._q:
                return step
        raise OutOfSpaceError(
            f"{value!r} is not a number from {self.value(first):g} to {self.value(last):g} "
            f"in steps of {self._q:g}"
        )
