"""The training rewards. They may be shaped and tuned; the metrics may not."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue import own_code
from ppo_tuner.dialogue.environment import Step
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.settings import RewardSettings
from ppo_tuner.errors import InputError

# MADPL's prices (Takanobu et al. 2020), over the 20 that it pays for success.
_EMPTY_TURN, _ROLE_ERROR, _UNFULFILLED = 0.25, 0.05, 0.25


# From what the system saw, what it said, and what that led to.
Reward = Callable[[np.ndarray, np.ndarray, Step], np.ndarray]


class Turn(NamedTuple):
    """One system turn in each dialogue of a batch, as a user's reward function gets it."""

    layout: Layout
    features: np.ndarray
    acts: np.ndarray
    ended: np.ndarray
    verdicts: np.ndarray
    progress: np.ndarray
    mistakes: np.ndarray
    builtin: np.ndarray


def make_reward(settings: RewardSettings, layout: Layout) -> Reward:
    """Return the built-in reward, or the user's function that the settings name."""
    if settings.reward == own_code.BUILTIN:
        return lambda _features, chosen, step: reward(step, chosen, settings)
    name, function = own_code.name_of(settings.reward), own_code.load(settings.reward)

    def own_reward(features: np.ndarray, chosen: np.ndarray, step: Step) -> np.ndarray:
        arrays = features, chosen, step.ended, step.verdicts, step.progress, step.mistakes
        copies = [array.copy() for array in (*arrays, reward(step, chosen, settings))]
        given = function(Turn(layout, *copies))  # which it may change
        if np.shape(given) != step.ended.shape:
            raise InputError(
                f"{name} returned the shape {list(np.shape(given))}. Return an array with one "
                f"reward for each of the turn's {len(step.ended)} dialogues."
            )
        if not np.isfinite(rewards := np.array(given, np.float32)).all():
            raise InputError(f"{name} returned NaN or infinity. A verdict's rates may be NaN.")
        return rewards

    return own_reward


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
