"""The fields with which the record of a dialogue starts in either simulator, and their kernels."""

import numpy as np

from ppo_tuner.dialogue.compiled import RANDOM, Record, below, kernel, reseed
from ppo_tuner.dialogue.environment import Rates, Step

# The phases of a dialogue. A record of zeros counts as ended, and a new one has only its goal.
ENDED, NEW, USER_TURN, SYSTEM_TURN = range(4)

COMMON_FIELDS = [
    ("seed", np.uint64),  # of the next dialogue in this record
    ("random", RANDOM),
    ("mishear_rate", np.float64),
    ("phase", np.int64),
    ("progress", np.float64),  # the totals that earlier steps have reported
    ("mistakes", np.int64),
]


def new_dialogues(dtype: np.dtype, seeds: np.ndarray, mishear_rate: Rates) -> np.ndarray:
    """Return one record for each seed, all of them ended."""
    dialogues = np.zeros(len(seeds), dtype)
    dialogues["seed"], dialogues["mishear_rate"] = seeds, mishear_rate
    return dialogues


@kernel
def pick_goal(goals: np.ndarray, dialogue: Record) -> None:
    """Give the record's next dialogue one of the goals, all being equally likely."""
    reseed(dialogue)
    dialogue.goal = goals[below(dialogue.random, len(goals))]


@kernel
def report_totals(dialogue: Record, progress: float, mistakes: int, step: Step, index: int) -> None:
    """Add to `step` how much the dialogue's totals have changed since their last report."""
    step.progress[index] += progress - dialogue.progress
    step.mistakes[index] += mistakes - dialogue.mistakes
    dialogue.progress, dialogue.mistakes = progress, mistakes
