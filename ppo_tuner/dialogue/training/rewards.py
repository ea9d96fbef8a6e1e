"""The training rewards. They may be shaped and tuned; the metrics may not."""

import numpy as np

from ppo_tuner.dialogue.environment import Step
from ppo_tuner.dialogue.settings import RewardSettings

# MADPL's prices (Takanobu et al. 2020), over the 20 that it pays for success.
_EMPTY_TURN, _ROLE_ERROR, _UNFULFILLED = 0.25, 0.05, 0.25


def reward(step: Step, chosen: np.ndarray, settings: RewardSettings) -> np.ndarray:
    """Verdicts come only when a dialogue ends, so stalling after success earns nothing."""
    verdicts = step.verdicts
    total: np.ndarray = (
        (verdicts["success"] & verdicts["complete"])
        + settings.clean_bonus * verdicts["clean_success"]
        + settings.progress_bonus * step.progress
        - settings.slip_cost * step.mistakes
        - settings.act_cost * _count(chosen)
        - settings.turn_cost
    )
    return total.astype(np.float32)


def role_reward(
    *, role_errors: np.ndarray, silent: np.ndarray, ended: np.ndarray, fulfilled: np.ndarray
) -> np.ndarray:
    """Return what one side earns for its own part, whatever the other does."""
    total: np.ndarray = (
        ended * np.where(fulfilled, 1.0, -_UNFULFILLED)
        - _EMPTY_TURN * silent
        - _ROLE_ERROR * role_errors
    )
    return total.astype(np.float32)


def _count(chosen: np.ndarray) -> np.ndarray:
    # Several times as fast as `sum`. No vocabulary has 256 acts.
    count: np.ndarray = np.einsum("ij->i", chosen.view(np.uint8))
    return count
