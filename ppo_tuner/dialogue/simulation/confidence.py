"""How sure a system is of what it heard."""

import numpy as np

from ppo_tuner.dialogue.compiled import Record, kernel, uniform

CERTAIN = 1.0
# A policy sees a confidence as one bit for each of these marks that it is below.
MARKS = np.array([0.4, 0.55, 0.7, 0.8, 0.9, 0.97])


@kernel
def put_confidence(features: np.ndarray, at: int, confidence: float) -> int:
    """Write its bits from column `at` on, and return the next column."""
    for nth in range(len(MARKS)):
        features[at + nth] = confidence < MARKS[nth]
    return at + len(MARKS)


@kernel
def draw_confidence(random: Record, quantiles: np.ndarray) -> float:
    """Draw from the distribution that has these quantiles, at evenly spaced levels from 0 to 1."""
    level = uniform(random) * (len(quantiles) - 1)
    low = int(level)
    return float(quantiles[low] + (level - low) * (quantiles[low + 1] - quantiles[low]))


@kernel
def reinforced(confidence: float, evidence: float) -> float:
    """Return the confidence in a value that was heard a second time, or affirmed."""
    return 1 - (1 - confidence) * (1 - evidence)
