"""The pruning rule, which `trial.should_prune()` and `PPOAssessor` share.

It has no setting, because it measures what a setting would say: how noisy the curves are, how long
they run, and how much the best trials still gained after a step.
"""

import math
from collections.abc import Sequence

import numpy as np

from ppo_tuner.search.curves import Curve, Forecast
from ppo_tuner.search.ranks import ranks

_FEWEST_FINISHED = 3
_LEADERS = 3
_WARM_UP = 0.1  # of a typical curve's length
# A rising curve is taken to gain this much more than finished ones went on to, and at least so many
# times its last gain.
_OPTIMISM, _LEAST_CARRY = 1.5, 2.0


def should_prune(own: Curve, finished: Sequence[Curve], results: np.ndarray) -> bool:
    """Whether a trial is so far behind that it is not worth finishing.

    Args:
        own: Its curve so far.
        finished: The curves of the complete trials that it has to beat.
        results: Their results. Higher is better.
    """
    order = [row for row in np.argsort(-results, kind="stable") if len(finished[row].values)]
    finished, results, step = [finished[row] for row in order], results[order], own.last_step
    if len(finished) < _FEWEST_FINISHED or own.reports < 2:
        return False
    lengths = [curve.last_step for curve in finished]
    # At the last step there is nothing left to save, and a result to lose.
    if step < _WARM_UP * np.median(lengths) or step == max(lengths):
        return False
    if any(curve.steps[0] > step for curve in finished[:_LEADERS]):
        return False  # a leader had no value yet
    if own.diverged:
        return True
    if len(own.values) < 2:
        return False

    forecast = Forecast(finished, step)
    noise = max(own.noise, np.mean([curve.noise for curve in finished[:_LEADERS]]))
    margin = noise / math.sqrt(math.ceil(len(own.values) / 3))
    surprise = (results - forecast.of_finished)[:_LEADERS].max()  # what a leader gained late
    carried = max(_OPTIMISM * forecast.carry, _LEAST_CARRY) * max(own.pace(step), 0)
    carried = max(carried, own.steady_slope * (np.median(lengths) - step))
    return bool(
        forecast(own) + surprise + margin < results[0]
        and own.level(step) + carried + margin < finished[0].level(math.inf)
        and _foretells(forecast.of_finished, results)
    )


def _foretells(levels: np.ndarray, results: np.ndarray) -> bool:
    """False if the trials that were ahead at this step have, on the whole, ended no better."""
    return bool((ranks(levels, levels) - 0.5) @ (ranks(results, results) - 0.5) > 0)
