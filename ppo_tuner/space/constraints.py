"""Conditions between parameters, as masks on decisions and as tests of points and boxes."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from ppo_tuner.space import rounded
from ppo_tuner.space.axes import Axes, Axis, InputAxis
from ppo_tuner.space.boxes import Boxes
from ppo_tuner.space.expressions import Bounds, Expression, ExpressionError
from ppo_tuner.space.intervals import Interval, exactly
from ppo_tuner.space.parse import SpaceError
from ppo_tuner.space.scales import Grid, Options

_MOST_BINDINGS = 1000


class _Rule:
    """A constraint with each of its names bound to one branch's parameter."""

    def __init__(self, expression: Expression, named: Mapping[str, Sequence[Axis]]) -> None:
        self._truth, self._margin = expression.bind(named), expression.bind_margin(named)
        self.axes = [axis for axes in named.values() for axis in axes]
        self._options = {
            axis: np.array([expression.code(label) for label in axis.scale.labels])
            for axis in self.axes
            if isinstance(axis.scale, Options)
        }
        self._cells = {  # the bounds of each cell's values
            axis: (self._values(axis, axis.scale.first), self._values(axis, axis.scale.last))
            for axis in self.axes
        }

    def _values(self, axis: Axis, codes: np.ndarray) -> np.ndarray:
        if axis in self._options:
            return np.asarray(self._options[axis][codes.astype(int)])
        return axis.scale.values(codes) if isinstance(axis.scale, Grid) else codes

    def _bounds(self, axis: Axis, taken: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the axis's value [path, option], if that option is taken next."""
        low, high = self._cells[axis]
        decided = taken.shape[1] - axis.step
        if decided < 0:
            return low.min(), high.max()
        if decided >= len(axis.widths):
            cells = axis.cells(taken)[:, None]
            return low[cells], high[cells]
        low, high = axis.by_decision(low, low[-1]), axis.by_decision(high, high[-1])
        if decided == 1:
            return low[taken[:, -1]], high[taken[:, -1]]
        return (low, high) if low.ndim == 1 else (low.min(1), high.max(1))

    @np.errstate(all="ignore")
    def allows(self, taken: np.ndarray) -> np.ndarray:
        """[path, option]: false where no later decision can make it hold."""
        applies = np.all([axis.active(taken) for axis in self.axes], 0)
        truth = self._truth(lambda axis: _interval(axis, *self._bounds(axis, taken)))
        return np.asarray((truth.high.value > 0) | ~applies[:, None])

    def _at(self, points: np.ndarray) -> Bounds:
        def value(axis: Axis) -> Interval:
            codes = points[:, axis.column]
            values = self._values(axis, np.where(np.isnan(codes), 0, codes))
            return _interval(axis, values, values)

        return value

    @np.errstate(all="ignore")
    def holds(self, points: np.ndarray) -> np.ndarray:
        inactive = np.isnan(points[:, [axis.column for axis in self.axes]]).any(1)
        return np.asarray((self._truth(self._at(points)).low.value > 0) | inactive)

    @np.errstate(all="ignore")
    def margins(self, points: np.ndarray) -> np.ndarray:
        """Above 0 exactly where it holds. One on the limit is set half way to the other side."""
        holds, sizes = self.holds(points), abs(self._margin(self._at(points)))
        sizes = np.where(np.isfinite(sizes), sizes, sizes[np.isfinite(sizes)].max(initial=1))
        for side in holds, ~holds:
            beyond = sizes[~side & (sizes > 0)]
            sizes[side & (sizes == 0)] = beyond.min() / 2 if len(beyond) else 1e-9
        return np.where(holds, sizes, -sizes)

    @np.errstate(all="ignore")
    def truth_in(self, boxes: Boxes) -> tuple[np.ndarray, np.ndarray]:
        """Whether it holds throughout each box, and whether it may hold somewhere in it."""

        def bounds(axis: Axis) -> Interval:
            low, high = boxes.low[:, axis.column], boxes.high[:, axis.column]
            if axis not in self._options:
                return _interval(axis, self._values(axis, low), self._values(axis, high))
            # Options are in no order, so the extremes may lie anywhere in a range.
            values = np.append(self._options[axis], 0)
            edges = np.stack([low, high + 1], 1).ravel().astype(int)
            extremes = (f.reduceat(values, edges)[::2] for f in (np.minimum, np.maximum))
            return _interval(axis, *extremes)

        truth = self._truth(bounds)
        return truth.low.value > 0, truth.high.value > 0


class _Count:
    """An input choice's `n_chosen`. Paths keep it by their weights, which boxes lack."""

    def __init__(self, axes: Sequence[Axis], counts: tuple[int, int]) -> None:
        self.axes, self._counts = axes, counts

    def truth_in(self, boxes: Boxes) -> tuple[np.ndarray, np.ndarray]:
        low, high = (ends[:, [axis.column for axis in self.axes]].sum(1) for ends in boxes)
        fewest, most = self._counts
        return (low >= fewest) & (high <= most), (high >= fewest) & (low <= most)


def _interval(axis: Axis, low: np.ndarray, high: np.ndarray) -> Interval:
    number = rounded.written if isinstance(axis.scale, Grid | Options) else rounded.continuous
    return (
        exactly(number(low)) if np.array_equal(low, high) else Interval(number(low), number(high))
    )


class Constraints:
    """The constraints of a space. Each applies only where all that it names are active."""

    def __init__(self, texts: Sequence[str], axes: Axes) -> None:
        """Raises SpaceError for a constraint that cannot be read."""
        self.texts, self._axes = list(texts), axes
        # Several branches may have a parameter of one name.
        named: dict[str, dict[object, list[Axis]]] = defaultdict(lambda: defaultdict(list))
        for axis in axes:
            named[axis.name][axis.branch].append(axis)
        self._counts = [
            _Count(group, group[0].counts)
            for branches in named.values()
            for group in branches.values()
            if isinstance(group[0], InputAxis)
        ]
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

    def margins(self, points: np.ndarray) -> np.ndarray:
        """By how much each point meets each constraint [point, constraint], without branches."""
        return np.stack([rule.margins(points) for rule in self._rules], 1)

    def judge(self, boxes: Boxes) -> tuple[np.ndarray, np.ndarray]:
        """Whether each box may hold a feasible point, and the axes [box, axis] left in doubt.

        Those are the axes of the first undecided constraint: none if the whole box is feasible.
        """
        possible, doubt = np.ones(len(boxes.low), bool), np.zeros(boxes.low.shape, bool)
        decided = possible.copy()
        rules: list[_Rule | _Count] = [*self._rules, *self._counts]
        for rule in rules:
            applies, may_apply = boxes.activity(rule.axes)
            holds, may_hold = rule.truth_in(boxes)
            columns = [each.column for axis in rule.axes for each in axis.lineage]
            # One that is undecided for a single point divides by 0 there.
            single = (boxes.low[:, columns] == boxes.high[:, columns]).all(1)
            possible &= holds | ~applies | (may_hold & ~single)
            undecided = may_apply & ~holds
            doubt[np.ix_(undecided & decided, columns)] = True
            decided &= ~undecided
        return possible, doubt
