"""Conditions between parameters, as masks on decisions and as a test of whole points."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from ppo_tuner.space.axes import Axes, Axis
from ppo_tuner.space.expressions import Expression, ExpressionError
from ppo_tuner.space.intervals import Interval
from ppo_tuner.space.parse import SpaceError
from ppo_tuner.space.scales import Numbers, Options

_MOST_BINDINGS = 1000


class _Rule:
    """A constraint with each of its names bound to one branch's parameter."""

    def __init__(self, expression: Expression, named: Mapping[str, Sequence[Axis]]) -> None:
        self._truth = expression.bind(named)
        self.axes = [axis for axes in named.values() for axis in axes]
        self._cells: dict[Axis, Interval] = {}  # the bounds of each cell's values
        for axis in self.axes:
            scale = axis.scale
            if isinstance(scale, Numbers):
                self._cells[axis] = Interval(scale.numbers(scale.first), scale.numbers(scale.last))
            elif isinstance(scale, Options):
                codes = np.array([expression.code(label) for label in scale.labels])
                self._cells[axis] = Interval(codes, codes)

    def _bounds(self, axis: Axis, taken: np.ndarray) -> Interval:
        """Of the axis's value [path, option], if that option is taken next."""
        low, high = self._cells[axis]
        decided = taken.shape[1] - axis.step
        if decided < 0:
            return Interval(low.min(), high.max())
        if decided >= len(axis.widths):
            cells = axis.cells(taken)[:, None]
            return Interval(low[cells], high[cells])
        low, high = axis.by_decision(low, low[-1]), axis.by_decision(high, high[-1])
        if decided == 1:
            return Interval(low[taken[:, -1]], high[taken[:, -1]])
        return Interval(low, high) if low.ndim == 1 else Interval(low.min(1), high.max(1))

    @np.errstate(all="ignore")
    def allows(self, taken: np.ndarray) -> np.ndarray:
        """[path, option]: false where no later decision can make it hold."""
        applies = np.all([axis.active(taken) for axis in self.axes], 0)
        possible = self._truth(lambda axis: self._bounds(axis, taken)).high > 0
        return np.asarray(possible | ~applies[:, None])

    @np.errstate(all="ignore")
    def holds(self, points: np.ndarray) -> np.ndarray:
        def exactly(axis: Axis) -> Interval:
            codes = np.nan_to_num(points[:, axis.column])
            if isinstance(axis.scale, Numbers):
                return Interval(*[axis.scale.numbers(codes)] * 2)
            return Interval(*[self._cells[axis].low[codes.astype(int)]] * 2)

        inactive = np.isnan(points[:, [axis.column for axis in self.axes]]).any(1)
        return np.asarray((self._truth(exactly).low > 0) | inactive)


class Constraints:
    """A constraint applies only where every parameter that it names is active."""

    def __init__(self, texts: Sequence[str], axes: Axes) -> None:
        """Raises SpaceError."""
        self.texts, self._axes = list(texts), axes
        # Several branches may have a parameter of one name.
        named: dict[str, dict[object, list[Axis]]] = defaultdict(lambda: defaultdict(list))
        for axis in axes:
            named[axis.name][axis.branch].append(axis)
        self._rules: list[_Rule] = []
        for text in texts:
            try:
                expression = Expression(text, list(named))
                meanings = [list(named[name].values()) for name in expression.names]
                if math.prod(map(len, meanings)) > _MOST_BINDINGS:
                    raise ExpressionError("its names occur in too many branches. Rename some.")
                expression.check_texts([axis for axis in axes if axis.name in expression.names])
                for chosen in product(*meanings):
                    bound = dict(zip(expression.names, chosen, strict=True))
                    self._rules.append(_Rule(expression, bound))
            except ExpressionError as error:
                raise SpaceError(f"Constraint {text[:200]!r}: {error}") from None

    def weights(self, taken: np.ndarray) -> np.ndarray:
        """The space's weights, with zeros for options that must break a constraint."""
        weights, axis = self._axes.weights(taken), self._axes.owners[taken.shape[1]]
        for rule in self._rules:
            if axis in rule.axes:
                weights = weights * rule.allows(taken)
        return weights

    def hold(self, points: np.ndarray) -> np.ndarray:
        holding = np.ones(len(points), bool)
        for rule in self._rules:
            holding &= rule.holds(points)
        return holding
