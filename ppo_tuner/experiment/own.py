"""What `run` can do beyond other jobs when the trials are ours: check, retrain and test."""

import contextlib
import json
import logging
import os
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ppo_tuner.common.defaults import MAX_SEED
from ppo_tuner.common.settings import no_effect
from ppo_tuner.common.text import readable
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.finals import Train, Training
from ppo_tuner.integrations.nni.causes import last_error
from ppo_tuner.integrations.nni.config import Job
from ppo_tuner.space.parse import SpaceError, parse_space
from ppo_tuner.storage.files import write_atomically

_log = logging.getLogger(__name__)

_SAMPLES = 200
_MODEL_FILES = "policy.safetensors", "user.safetensors", "agent.safetensors"


class OwnTrials(ABC):
    data: Path | None = None

    def __init__(self, job: Job, seed: int) -> None:
        self._job, self._seed = job, seed
        self._arguments = list(job.trial_arguments)  # of a run on this machine

    @abstractmethod
    def check_parameters(self, parameters: Mapping[str, Any]) -> dict[str, str]:
        """Returns those with no effect, with the reasons. Raises InputError where a trial would."""

    @abstractmethod
    def prepare(self, say: Callable[[str], None]) -> None:
        """Do once what every first trial would do."""

    def pack_for_workers(self, folder: Path) -> None:  # noqa: B027
        """Arrange for NNI to upload `folder`, if the trial's own code folder will not do."""

    @abstractmethod
    def test(self, model: Path) -> dict[str, Any]:
        """The model's summary on what no trial has seen."""

    def check_space(self) -> None:
        """Refuse a space whose trials would refuse their parameters, and warn of idle ones."""
        with contextlib.suppress(SpaceError):  # another tuner's own format
            space, random = parse_space(self._job.config.search_space), np.random.default_rng(0)
            paths = space.axes.walk(space.axes.weights, _SAMPLES, random)
            points = space.axes.draw(paths, random)
            try:
                first, *others = (self.check_parameters(space.configuration(p)) for p in points)
            except InputError as error:
                raise InputError(f"The search space does not suit the trial. {error}") from None
            if idle := {key: first[key] for key in first if all(key in each for each in others)}:
                _log.warning("%s", no_effect(idle))

    def _by_hand(self, arguments: list[str], variables: Mapping[str, str]) -> dict[str, Any]:
        """Run the trial without NNI, and return the last that it printed."""
        done = subprocess.run(
            [sys.executable, "-m", str(self._job.own_trial), *self._arguments, *arguments],
            cwd=self._job.service["trialCodeDirectory"],
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            lines = done.stderr.strip().splitlines() if done.returncode > 0 else []
            cause = readable(last_error(lines) or lines[-1], 1000) if lines else "it was killed."
            raise InputError(f"A retraining failed: {cause} `ppo-tuner resume` tries it again.")
        return dict(json.loads(done.stdout.splitlines()[-1]))

    def trainer(self, folder: Path, variables: Mapping[str, str]) -> Train:
        """Trains as the trials did, on this machine, into `folder`."""

        def train(parameters: Any, offset: int, name: str) -> Training:
            seed = str((self._seed + offset) % (MAX_SEED + 1))
            place = folder / f"{name}-seed-{seed}"
            write_atomically(file := place / "parameters.json", json.dumps(parameters).encode())
            arguments = ["--seed", seed, "--params", str(file), "--out", str(place)]
            return Training(self._by_hand(arguments, variables)["default"], place)

        return train

    @staticmethod
    def keep_model(folder: Path, into: Path) -> bool:
        """False if there is none, as when the trial ran on another machine."""
        if not (found := [name for name in _MODEL_FILES if (folder / name).is_file()]):
            return False
        for name in _MODEL_FILES:
            if name in found:
                write_atomically(into / name, (folder / name).read_bytes())
            else:
                (into / name).unlink(missing_ok=True)
        return True
