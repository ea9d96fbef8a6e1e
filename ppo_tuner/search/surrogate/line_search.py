"""A search along a line for a step that meets the strong Wolfe conditions (Moré and Thuente)."""

import math
from collections.abc import Callable
from typing import NamedTuple

_DECREASE = 1e-3  # the least gain, as a share of what the first slope promises
_FLATTENING = 0.9  # the steepest slope, as a share of the first
_NARROWEST = 0.1  # bracket, as a share of its far end
_MOST_PROBES = 20


class Probe(NamedTuple):
    step: float
    value: float
    slope: float


def line_search(probe: Callable[[float], Probe], start: Probe, longest: float) -> Probe:
    """Tries a step of 1 first. Returns `start`, whose slope is negative, if none is better."""
    best, step = start, 1.0
    far: Probe | None = None  # once known, a minimum lies between this and the best
    for _ in range(_MOST_PROBES):
        new = probe(step)
        if not math.isfinite(new.value + new.slope):
            break
        has_gained = new.value <= start.value + _DECREASE * step * start.slope
        is_flat = abs(new.slope) <= -_FLATTENING * start.slope
        if has_gained and (is_flat or (step == longest and new.slope < 0)):
            return new
        step = min(_next_step(best, new, far), longest)
        if new.value > best.value:
            far = new
        else:
            best, far = new, best if new.slope * best.slope < 0 else far
        if far:
            low, high = sorted([best.step, far.step])
            if not low < step < high or high - low <= _NARROWEST * high:
                break
        elif step == best.step:
            break
    return best


def _next_step(best: Probe, new: Probe, far: Probe | None) -> float:
    moved = new.step - best.step
    cubic = _cubic_minimum(best, new)
    if new.value > best.value:
        rise = new.value - best.value - best.slope * moved
        parabola = best.step - best.slope * moved * moved / (2 * rise)
        if abs(cubic - best.step) < abs(parabola - best.step):
            return cubic
        return (cubic + parabola) / 2
    has_turned, farthest = new.slope * best.slope < 0, far.step if far else new.step + 4 * moved
    if not has_turned and abs(new.slope) >= abs(best.slope):
        return _cubic_minimum(new, far) if far else farthest

    def distance(step: float) -> float:
        return abs(step - new.step)

    secant = new.step - new.slope * moved / (new.slope - best.slope)
    if has_turned:
        return max(secant, cubic, key=distance)
    if not (cubic - new.step) * moved > 0:  # it has no minimum ahead
        cubic = farthest
    if far:
        return min(secant, cubic, new.step + 0.66 * (far.step - new.step), key=distance)
    shortest = new.step + 1.1 * moved if best.step else 0
    return min(max(secant, cubic, shortest), farthest)


def _cubic_minimum(a: Probe, b: Probe) -> float:
    """Of the cubic with both probes' values and slopes; NaN if it has none."""
    width = b.step - a.step
    bend = a.slope + b.slope - 3 * (b.value - a.value) / width
    if (discriminant := bend * bend - a.slope * b.slope) <= 0:
        return math.nan
    root = math.copysign(math.sqrt(discriminant), width)
    divisor = 2 * root + b.slope - a.slope
    return a.step + width * (root + bend - a.slope) / divisor if divisor else math.nan
