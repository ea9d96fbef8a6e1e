"""The pruning rule, which `trial.should_prune()` and `PPOAssessor` share.

It measures what settings would say: how noisy the curves are, how long they run, and how much the
good trials still gained after a step.
"""

import math
from collections.abc import Sequence

import numpy as np

from ppo_tuner.search.curves import Curve, Forecast, are_jagged, steadied
from ppo_tuner.search.ranks import ranks

_FEWEST_FINISHED = 3
_LEADERS = 3
# Shares of a typical curve's length, before which no trial is stopped.
_WARM_UP = 0.1
_JAGGED_WARM_UP = 0.4
_LATE_START = 0.7  # for a curve that has not begun to rise, until its like have been seen to end
_FEWEST_JAGGED = 6  # finished trials, where curves are jagged
_BEGUN = 0.15  # of what the leaders had gained by the same step
_PRECEDENTS = 2
_AUDIT = 3  # so many times n squared pruned trials call for n precedents
_GOOD = 0.25  # the share of the finished trials that count as good
# A rising curve is taken to gain this much more than finished ones went on to, and at least so many
# times its last gain.
_OPTIMISM, _LEAST_CARRY = 1.5, 2.0


def should_prune(own: Curve, finished: Sequence[Curve], results: np.ndarray, stopped: int) -> bool:
    """Whether a trial is so far behind that it is not worth finishing.

    Args:
        own: Its curve so far.
        finished: The curves of the complete trials that it has to beat.
        results: Their results. Higher is better.
        stopped: How many trials have been pruned.
    """
    if len(finished) < _FEWEST_FINISHED or own.reports < 2:
        return False
    if is_jagged := are_jagged(finished):
        results = steadied(results, finished)
    order = [row for row in np.argsort(-results, kind="stable") if len(finished[row].values)]
    finished, results, step = [finished[row] for row in order], results[order], own.last_step
    if len(finished) < _FEWEST_FINISHED:
        return False
    lengths = [curve.last_step for curve in finished]
    progress = step / max(np.median(lengths), 1)
    # At the last step there is nothing left to save, and a result to lose.
    if progress < _WARM_UP or step == max(lengths):
        return False
    if any(curve.steps[0] > step for curve in finished[:_LEADERS]):
        return False  # a leader had no value yet
    if own.diverged:
        return True
    if len(own.values) < 2:
        return False
    if is_jagged and (progress < _JAGGED_WARM_UP or len(finished) < _FEWEST_JAGGED):
        return False

    forecast = Forecast(finished, step)
    # Only a trial that was about as far behind, and was let finish, shows what may come of this.
    precedents = (forecast.of_finished <= (forecast(own) + forecast.of_finished.max()) / 2).sum()
    if precedents < math.isqrt(stopped // _AUDIT):
        return False
    if precedents < _PRECEDENTS and progress < _LATE_START and not _has_begun(own, finished):
        return False
    good = max(_LEADERS, math.ceil(_GOOD * len(finished)))
    # In noise the best result is partly luck, so a trial need only be able to join the good ones.
    rival = good - 1 if is_jagged else 0
    noise = max(own.noise, np.mean([curve.noise for curve in finished[:_LEADERS]]))
    margin = noise / math.sqrt(math.ceil(len(own.values) / 3))
    surprise = (results - forecast.of_finished)[:good].max()  # what a good trial gained late
    carried = max(_OPTIMISM * forecast.carry, _LEAST_CARRY) * max(own.pace(step), 0)
    carried = max(carried, own.steady_slope * (np.median(lengths) - step))
    return bool(
        forecast(own) + surprise + margin < results[rival]
        and own.level(step) + carried + margin < finished[rival].last_level
        and _foretells(forecast.of_finished, results)
    )


def _has_begun(own: Curve, finished: Sequence[Curve]) -> bool:
    gains = [curve.level(own.last_step) - curve.values[0] for curve in (own, *finished[:_LEADERS])]
    return bool(gains[0] >= _BEGUN * np.mean(gains[1:]))


def _foretells(levels: np.ndarray, results: np.ndarray) -> bool:
    """False if the trials that were ahead at this step have, on the whole, ended no better."""
    return bool((ranks(levels, levels) - 0.5) @ (ranks(results, results) - 0.5) > 0)
