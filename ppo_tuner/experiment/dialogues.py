"""What `run` does beyond other jobs when the trials are our dialogue trials."""

import contextlib
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ppo_tuner.defaults import DATA_VARIABLE, MAX_SEED
from ppo_tuner.dialogue.evaluation import evaluate
from ppo_tuner.dialogue.model_file import FILE_NAME, load_model
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.dialogue.worlds import open_world, warm_up
from ppo_tuner.dialogue.worlds.multiwoz.release import MULTIWOZ
from ppo_tuner.dialogue.worlds.source import Source
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.finals import Train, Training, train_by_hand
from ppo_tuner.experiment.job import Job
from ppo_tuner.files import write_atomically
from ppo_tuner.space.parse import SpaceError, parse_space
from ppo_tuner.trials.dialogue import read_options

_SAMPLES = 200
_MOST_UPLOADED = 256  # MiB a file; NNI uploads 300 in all


def check_space(search_space: Any) -> None:
    """Refuse a space whose trials would refuse their parameters."""
    with contextlib.suppress(SpaceError):  # another tuner's own format
        space, random = parse_space(search_space), np.random.default_rng(0)
        for point in space.axes.draw(space.axes.walk(space.axes.weights, _SAMPLES, random), random):
            try:
                Settings.from_parameters(space.configuration(point))
            except InputError as error:
                raise InputError(f"The search space does not suit the trial. {error}") from None


class Dialogues:
    def __init__(self, job: Job, data: Path | None) -> None:
        """Checks the trial's options and its data."""
        self._job, self._options = job, read_options(job.dialogue_arguments, data=None)
        if own := self._options.data:
            own = Path(job.service["trialCodeDirectory"], own.expanduser()).resolve()
            if data not in (None, own):
                raise InputError(f"The data is {data}, but the trialCommand names {own}. Drop one.")
        self.data: Path | None = own or data
        self.world = open_world(self.data)

    def compile(self) -> None:
        """Once, instead of in every first trial."""
        warm_up(self.world)

    def pack_for_workers(self, folder: Path) -> None:
        """Have NNI upload the data in place of the code folder, which our trial does not need."""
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
            source, command = Source(self.data), f"{DATA_VARIABLE}=data {command}"
            for name in (Path(place).name for place in MULTIWOZ.blob_ids):
                if name in source:
                    write_atomically(folder / "data" / name, source.read(name, _MOST_UPLOADED))
        self._job.set_trial(command, folder)

    def trainer(self, folder: Path, variables: Mapping[str, str]) -> Train:
        """Trains as the trials did, on this machine, into `folder`."""
        own = [
            *(self._job.dialogue_arguments or []),
            *(["--data", str(self.data)] * bool(self.data)),
        ]

        def train(parameters: Any, offset: int, name: str) -> Training:
            seed = str((self._options.seed + offset) % (MAX_SEED + 1))
            place = folder / f"{name}-seed-{seed}"
            return train_by_hand([*own, "--seed", seed], parameters, place, variables)

        return train

    def test(self, model: Path) -> dict[str, Any]:
        """The model's metrics on the goals that no trial has seen."""
        act, rate = load_model(model).policy.act, self._options.mishear_rate
        return evaluate(self.world, act, "test", mishear_rate=rate)

    @staticmethod
    def keep_model(folder: Path, into: Path) -> bool:
        """False if there is none, as when the trial ran on another machine."""
        if found := (folder / FILE_NAME).is_file():
            write_atomically(into / FILE_NAME, (folder / FILE_NAME).read_bytes())
        return found
