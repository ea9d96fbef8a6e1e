"""A stored search with what its config says of it, whichever engine has run it."""

from pathlib import Path
from typing import Any, NamedTuple

from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.trial import Trial


class Experiment(NamedTuple):
    """An experiment's trials, and what its config says of them."""

    trials: list[Trial]  # in the order in which they were proposed
    ended_jobs: int  # a job that has reported may still run
    seconds: int  # that it has run
    objectives: Objectives
    space: Any  # as it was written
    title: str
    tuner: str
    trial_command: str
    trial_folder: Path
    max_trials: int | None
