"""`run`'s side of the Gymnasium trial. Only trials make the environment, which is users' code."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ppo_tuner.control.settings import Settings
from ppo_tuner.experiment.job import Job
from ppo_tuner.experiment.own import OwnTrials
from ppo_tuner.trials.gym import read_options


class Controls(OwnTrials):
    def __init__(self, job: Job) -> None:
        self._options = read_options(job.trial_arguments)
        super().__init__(job, self._options.seed)

    def check_parameters(self, parameters: Mapping[str, Any]) -> None:
        Settings.from_parameters(parameters)

    def prepare(self, say: Callable[[str], None]) -> None:
        say(f"Trials train in {self._options.env}, for {self._options.steps:,} steps each.")

    def test(self, model: Path) -> dict[str, Any]:
        return self._by_hand(["--evaluate", str(model.resolve())], {})
