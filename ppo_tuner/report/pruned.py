"""Where pruned trials stand among the complete ones.

Leaving them out would hide just the values that did badly. Their last values cannot be taken for
scores either, as they had less training.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from ppo_tuner.search.ranks import ranks
from ppo_tuner.study.trial import Trial, TrialState


def _gain_at(trial: Trial, step: int, sign: int) -> float:
    """Its last intermediate value up to that step, signed; NaN if it did not get so far."""
    values = trial.intermediate_values
    if step not in values and (trial.last_step or 0) > step:
        step = max((each for each in values if each < step), default=step)
    if step not in values:
        return math.nan
    return -math.inf if math.isnan(values[step]) else sign * values[step]  # it has diverged


def standings(trials: Sequence[Trial], maximize: bool) -> np.ndarray:
    """A number for each trial, which is higher the better it did, and NaN for a failure.

    A complete trial gets its rank. A pruned one goes above as many complete trials as it was
    ahead of at its last step, and among its like by how it did against all that got so far.
    """
    sign = 1 if maximize else -1
    found: np.ndarray = sign * np.array([trial.value for trial in trials], float)
    is_complete = ~np.isnan(found)
    found[is_complete] = rankdata(found[is_complete])
    stopped_at = defaultdict(list)
    for place, trial in enumerate(trials):
        if trial.state is TrialState.PRUNED:
            stopped_at[trial.last_step].append(place)
    for step, places in stopped_at.items():
        if step is None:
            found[places] = 0
            continue
        then = np.array([_gain_at(trial, step, sign) for trial in trials])
        reached = ~np.isnan(then)
        beaten = ranks(then[places], then[reached & is_complete]) * is_complete.sum()
        found[places] = np.floor(beaten + 1e-9) + ranks(then[places], then[reached])
    return found
