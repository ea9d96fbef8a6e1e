"""The training reward. It may be shaped and tuned; the metrics may not."""

import numpy as np

from ppo_tuner.dialogue.environment import Step
from ppo_tuner.dialogue.settings import Settings


def reward(step: Step, chosen: np.ndarray, settings: Settings) -> np.ndarray:
    """Verdicts come only when a dialogue ends, so stalling after success earns nothing."""
    verdicts = step.verdicts
    total: np.ndarray = (
        (verdicts["success"] & verdicts["complete"])
        + settings.clean_bonus * verdicts["clean_success"]
        + settings.progress_bonus * step.progress
        - settings.slip_cost * step.slips
        - settings.act_cost * chosen.sum(-1)
        - settings.turn_cost
    )
    return total.astype(np.float32)
