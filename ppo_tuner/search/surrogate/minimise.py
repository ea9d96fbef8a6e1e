"""Minimisation within bounds, by L-BFGS-B (Byrd et al. 1995, Morales and Nocedal 2011).

SciPy's takes the same steps, but wakes the threads of its BLAS in each, however small the problem.
`search/matrices.py` says why a proposal must not.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ppo_tuner.search.matrices import product
from ppo_tuner.search.surrogate.line_search import Probe, line_search

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]  # a value, and its gradient

_MEMORY = 10  # steps
_BELOW_DIAGONAL = np.tri(_MEMORY, k=-1)
_FLAT = 1e-5  # a gradient that ends the search
_EPSILON = float(np.finfo(float).eps)
_LEAST_GAIN = 1e7 * _EPSILON  # of one step, as a share of the loss


class _Place(NamedTuple):
    point: np.ndarray
    value: float
    gradient: np.ndarray


class _Hessian:
    """The estimate `scale * I - basis @ middle @ basis.T`, from moves and changes of gradient."""

    def __init__(self, memory: Sequence[tuple[np.ndarray, np.ndarray]], size: int) -> None:
        count = len(memory)
        moves, changes = np.reshape(memory, (count, 2, size)).swapaxes(0, 1)
        curvatures = product(moves, changes.T)
        self.scale = changes[-1] @ changes[-1] / curvatures[-1, -1] if memory else 1.0
        self.basis = np.vstack([changes, self.scale * moves]).T
        self._inverse_middle = blocks = np.empty((2 * count, 2 * count))
        blocks[:count, :count] = np.diag(-curvatures.diagonal())
        blocks[count:, :count] = curvatures * _BELOW_DIAGONAL[:count, :count]
        blocks[:count, count:] = blocks[count:, :count].T
        blocks[count:, count:] = self.scale * product(moves, moves.T)
        self.middle = np.linalg.inv(blocks)

    def times(self, vector: np.ndarray) -> np.ndarray:
        return np.asarray(self.scale * vector - self.basis @ (self.middle @ (vector @ self.basis)))

    def solve(self, vector: np.ndarray, free: np.ndarray) -> np.ndarray:
        """The inverse of its free rows and columns times the vector, by Woodbury's identity."""
        basis, vector = self.basis * free[:, None], vector * free
        inner = self.scale * self._inverse_middle - product(basis.T, basis)
        return np.asarray((vector + basis @ np.linalg.solve(inner, vector @ basis)) / self.scale)


def minimise(
    loss: Loss, start: np.ndarray, *, low: np.ndarray, high: np.ndarray, steps: int
) -> np.ndarray:
    """Where it is after that many steps, or after twice as many calls of `loss`, or a minimum."""
    calls = 0

    def visit(point: np.ndarray) -> _Place:
        nonlocal calls
        calls += 1
        inside = point.clip(low, high)
        return _Place(inside, *loss(inside))

    here = visit(start)
    memory: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_MEMORY)
    for step in range(steps):
        downhill = (here.point - here.gradient).clip(low, high) - here.point
        if calls > 2 * steps or not abs(downhill).max() > _FLAT:
            break
        try:
            direction = _target(here, _Hessian(memory, len(start)), low, high) - here.point
        except np.linalg.LinAlgError:  # the moves have become too alike
            break
        longest = max(_room(here.point, direction, low, high).min(), 1) if step else 1
        before, here = here, _along(direction, here, visit, longest)
        if before.value - here.value <= _LEAST_GAIN * max(abs(before.value), abs(here.value), 1):
            break
        move, change = here.point - before.point, here.gradient - before.gradient
        if move @ change > -_EPSILON * (move @ before.gradient):
            memory.append((move, change))
    return here.point


def _room(
    point: np.ndarray, direction: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """How many times the direction each coordinate can go before its bound."""
    gaps = np.where(direction > 0, high, low) - point
    with np.errstate(over="ignore"):
        room = np.full(len(point), np.inf)
        np.divide(gaps, direction, out=room, where=direction != 0)
    return room


def _target(here: _Place, hessian: _Hessian, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The quadratic model's minimum, with those coordinates held that descent takes to a bound."""
    corner = _cauchy_point(here, hessian, low, high)
    slope = here.gradient + hessian.times(corner - here.point)
    newton = -hessian.solve(slope, (low < corner) & (corner < high))
    target = (corner + newton).clip(low, high)
    if (target - here.point) @ here.gradient > 0:  # the clipping has turned it uphill
        target = corner + newton * min(_room(corner, newton, low, high).min(), 1)
    return np.asarray(target)


def _cauchy_point(here: _Place, hessian: _Hessian, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The model's first minimum on the path of steepest descent, which bends at each bound."""
    room = _room(here.point, -here.gradient, low, high)
    moving = np.flatnonzero((room > 0) & (room < np.inf))
    descent = np.where(room > 0, -here.gradient, 0)
    squared_speed, curvature = descent @ descent, descent @ hessian.times(descent)
    if squared_speed < curvature * room[moving].min():  # as a rule, it is before the first bend
        return np.asarray(here.point + descent * (squared_speed / curvature))
    order = moving[room[moving].argsort()]
    # Each of these has a row for each straight piece of the path.
    ends, speeds = room[order], -here.gradient[order]
    starts, parts = np.append(0, ends[:-1]), hessian.basis[order] * speeds[:, None]
    squared_speeds, heading = (speeds * speeds)[::-1].cumsum()[::-1], parts[::-1].cumsum(0)[::-1]
    travelled = heading * (ends - starts)[:, None]
    reached, bent = travelled.cumsum(0) - travelled, product(heading, hessian.middle)
    slopes = squared_speeds * (hessian.scale * starts - 1) - (bent * reached).sum(1)
    curvatures = hessian.scale * squared_speeds - (bent * heading).sum(1)
    minima = starts + np.maximum(-slopes, 0) / np.maximum(curvatures, _EPSILON * curvatures[0])
    time = minima[minima < ends][0] if (minima < ends).any() else 2 * ends[-1]
    return np.asarray((here.point - time * here.gradient).clip(low, high))


def _along(
    direction: np.ndarray, start: _Place, visit: Callable[[np.ndarray], _Place], longest: float
) -> _Place:
    places = {0.0: start}

    def probe(step: float) -> Probe:
        if step not in places:
            places[step] = visit(start.point + step * direction)
        return Probe(step, float(places[step].value), float(places[step].gradient @ direction))

    first = probe(0.0)
    return places[line_search(probe, first, float(longest)).step] if first.slope < 0 else start
