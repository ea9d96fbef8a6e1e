"""Turns the options of `ppo-tuner tune` into a config, which any engine can run."""

import io
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from ppo_tuner.config.budget import Budget
from ppo_tuner.config.names import CLASS_NAME
from ppo_tuner.config.tuning import checked_arguments
from ppo_tuner.errors import InputError
from ppo_tuner.storage.documents import read_document
from ppo_tuner.storage.files import write_atomically
from ppo_tuner.trials.command.script import Script

DEFAULT_TRIALS = 40


@dataclass(frozen=True)
class Tuning:
    """A tuning is a script, its space, and how to search that. It runs in the current folder."""

    script: Script
    space: Path
    direction: str
    budget: Budget
    jobs: int
    gpus: int | None
    prunes: bool
    seed: int | None
    related: Sequence[str]

    def write_config(self, file: Path, holds_finals: bool) -> None:
        """`holds_finals` leaves the finals to the tuner, as plain nnictl holds none afterwards."""
        space, arguments = read_document(self.space), self._class_arguments(holds_finals)
        arguments = checked_arguments(arguments, space, Path())
        self.script.check(space, Path.cwd(), self._path())
        trials = self.budget.trials or (None if self.budget.duration else DEFAULT_TRIALS)
        # NNI wants this folder at every resume, and that of the file may be a temporary one.
        ours = {"codeDirectory": str(Path.cwd())}
        config = {
            "experimentName": f"{self.direction} {self.script.metrics[0]}",
            "searchSpaceFile": str(self.space.resolve()),
            "trialCommand": self._pinned().as_trial_command(),
            "trialCodeDirectory": str(Path.cwd()),
            "trialConcurrency": self.jobs,
            "trialGpuNumber": self.gpus,
            "maxTrialNumber": trials,
            "maxExperimentDuration": self.budget.duration,
            "tuner": {"className": CLASS_NAME, **ours, "classArgs": arguments},
            "assessor": {"className": "ppo_tuner.PPOAssessor", **ours} if self.prunes else None,
            "trainingService": {"platform": "local"}
            | ({"useActiveGpu": True} if self.gpus else {}),
        }
        (yaml := YAML()).width = 1 << 20  # so that the command stays one line
        yaml.dump({k: v for k, v in config.items() if v is not None}, text := io.BytesIO())
        if file.exists() and not (file.is_file() and file.read_bytes() == text.getvalue()):
            raise InputError(f"{file} exists, so nothing was written. Delete it, or name another.")
        write_atomically(file, text.getvalue())

    def _class_arguments(self, holds_finals: bool) -> dict[str, Any]:
        given = {
            "optimize_mode": self.direction,
            "seed": self.seed,
            "related": list(self.related) or None,
            "finalists": self.budget.finalists if holds_finals else None,
        }
        return {name: value for name, value in given.items() if value is not None}

    def _path(self) -> str:
        """The user's PATH, and then this environment, which may not be activated."""
        return os.pathsep.join([os.getenv("PATH", os.defpath), os.path.dirname(sys.executable)])

    def _pinned(self) -> Script:
        """With its program's whole path, so that NNI and a later resume start the same one."""
        program, *arguments = self.script.words
        found = None if os.sep in program else shutil.which(program, path=self._path())
        return replace(
            self.script, words=(os.path.abspath(found) if found else program, *arguments)
        )
