"""`run`'s side of the dialogue trial."""

import re
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ppo_tuner.common.defaults import DATA_VARIABLE
from ppo_tuner.dialogue.evaluation import evaluate
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.training.algorithms import idle_parameters, read_settings, warm_up
from ppo_tuner.dialogue.worlds import open_world, pack
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.own import OwnTrials
from ppo_tuner.integrations.nni.config import Job
from ppo_tuner.storage.files import write_atomically
from ppo_tuner.trials.dialogue import read_options


class Dialogues(OwnTrials):
    def __init__(self, job: Job, data: Path | None) -> None:
        """Checks the trial's options and its data."""
        self._options = read_options(job.trial_arguments, data=None)
        super().__init__(job, self._options.seed)
        if own := self._options.data:
            own = Path(job.service["trialCodeDirectory"], own.expanduser()).resolve()
            if data not in (None, own):
                raise InputError(f"The data is {data}, but the trialCommand names {own}. Drop one.")
        self.data = own or data
        self._arguments += ["--data", str(self.data)] * bool(self.data)
        self._world = open_world(self.data)

    def check_parameters(self, parameters: Mapping[str, Any]) -> dict[str, str]:
        settings = read_settings(self._options.algo, self._world, parameters)
        if settings.cloning_epochs and self.data is None:
            self._world.demonstrations()  # says how to get some
        return idle_parameters(self._options.algo, parameters)

    def prepare(self, say: Callable[[str], None]) -> None:
        say(f"Trials train on {self._world.origin.data}. Preparing takes a minute or two, once.")
        warm_up(self._options.algo, self._world)

    def pack_for_workers(self, folder: Path) -> None:
        """The data goes in place of the code folder, which our trial does not need."""
        command = self._job.service["trialCommand"].strip()
        if self._options.data:
            return
        if not re.match(r"\S*python\S*\s+-m\s", command):
            if self.data:
                raise InputError(
                    "The data cannot be sent to workers unless the trialCommand starts with "
                    "`python -m`. Put it in trialCodeDirectory, and give the trial --data."
                )
            return
        shutil.rmtree(folder / "data", ignore_errors=True)
        write_atomically(folder / ".nniignore", b"")  # NNI cannot pack an empty folder
        if self.data:
            pack(self.data, folder / "data")
            command = f"{DATA_VARIABLE}=data {command}"
        self._job.set_trial(command, folder)

    def test(self, model: Path) -> dict[str, Any]:
        act, rate = load_model(model).policy.act, self._options.mishear_rate
        return evaluate(self._world, act, self._world.final_split, mishear_rate=rate)
