"""What every built-in trial is, and what a search can do with one beyond running it."""

import argparse
import json
import os
import shlex
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from ppo_tuner.common.defaults import MAX_SEED
from ppo_tuner.common.seeds import ON_FRESH_SEEDS
from ppo_tuner.common.summaries import Lead
from ppo_tuner.common.text import last_error, readable
from ppo_tuner.errors import InputError

MODEL_FOLDER = "model"  # in a trial's output folder
TALK = "Talk to it"  # the purpose of a command

Metrics = dict[str, Any]  # with the score under "default"


def between(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], float]:
    """An argparse type for a number in a range."""

    def number(text: str) -> float:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"it is {text}. Give a number from {low} to {high}.")
        return value

    return number


def command_line(*words: object) -> str:
    return shlex.join(map(str, words))


class BuiltinTrial(ABC):
    """A built-in trial is a function from parameters to metrics, set up by its command line.

    Its methods import torch only when they run, so that a job asks for its parameters at once.
    """

    module: ClassVar[str]  # as `python -m` takes it
    model_files: ClassVar[tuple[str, ...]]  # that a training may leave in its folder
    data: Path | None = None

    def __init__(self, arguments: list[str], folder: Path, data: Path | None) -> None:
        """Exits with a message if the arguments are wrong.

        `folder` is where the trial runs, and `data` is what the search itself was given.
        """
        self.arguments, self.folder = list(arguments), folder
        description = sys.modules[type(self).__module__].__doc__
        parser = argparse.ArgumentParser(prog=f"python -m {self.module}", description=description)
        parser.add_argument("--params", type=Path, help="a JSON or YAML file, for a run by hand")
        parser.add_argument(
            "--seed",
            type=between(int, 0, MAX_SEED),
            help="in a search, for each configuration's first trial (default: the trial's own, "
            "or 0 by hand)",
        )
        parser.add_argument(
            "--out",
            type=Path,
            default=Path(os.environ.get("NNI_OUTPUT_DIR", "runs"), MODEL_FOLDER),
            help="the model's folder (default: %(default)s)",
        )
        self.add_options(parser)
        self.options = parser.parse_args(arguments)
        self._fixed_seed, self.options.seed = self.options.seed, self.options.seed or 0

    def seed_of(self, source: str | None, own: Callable[[], int]) -> int:
        """The seed for a trial from this source. `own` is called only if its own is used."""
        return own() if self._fixed_seed is None or source in ON_FRESH_SEEDS else self._fixed_seed

    @property
    def full_budget(self) -> list[str]:
        """The arguments with which a search's winner is trained for longer; none if it is not."""
        return []

    @property
    def python_path(self) -> str:
        """What a command that is run from here must start with, to find the user's modules."""
        is_here = self.folder.resolve() == Path.cwd()
        return "" if is_here else f"PYTHONPATH={command_line(self.folder)} "

    @abstractmethod
    def add_options(self, parser: argparse.ArgumentParser) -> None:
        """Adds the flags that are the trial's own."""

    @abstractmethod
    def __call__(self, parameters: Mapping[str, Any], report: Callable[[Metrics], None]) -> Metrics:
        """Trains, saves the model and returns its metrics. Those on the way go to `report`."""

    @abstractmethod
    def metric_names(self) -> Sequence[str]:
        """The keys of its result beside "default"."""

    @abstractmethod
    def check_setup(self, runs_here: bool) -> None:
        """Raises InputError if every trial would fail, whatever its parameters.

        `runs_here` says that the trials start on this machine, under this Python.
        """

    @abstractmethod
    def check_parameters(self, parameters: Mapping[str, Any]) -> dict[str, str]:
        """Returns those with no effect, with the reasons. Raises InputError where a trial would."""

    @abstractmethod
    def prepare(self, say: Callable[[str], None]) -> None:
        """Says what the trials do, and does once what each of the first would have to do."""

    @abstractmethod
    def test(self, model: Path) -> dict[str, Any]:
        """The summary of a model on the goals or episodes that no trial has seen."""

    @abstractmethod
    def commands(self, model: Path, parameters: Path) -> dict[str, str]:
        """The commands that use a search's winner, by their purpose."""

    def is_default(self, parameters: Mapping[str, Any]) -> bool:
        """Whether these parameters train exactly as no parameters would."""
        return False

    def default_parameters(self) -> dict[str, Any]:
        """The value that each parameter has if it is not given, as far as the trial can tell."""
        return {}

    def leads(self, model: Path, others: Mapping[str, Path]) -> dict[str, Lead]:
        """Compares a model, paired on what `test` plays, with named others and any baseline."""
        return {}

    def sample_dialogues(self, model: Path) -> object | None:
        """How a model talks, for the report; None if it does not. Raises InputError."""
        return None

    def pack_for_workers(self, command: str, folder: Path) -> str | None:
        """Fills `folder` with all that a remote worker needs, and returns the command to run there.

        None means that the workers get the trial's own code folder.
        """
        return None

    def run_apart(self, arguments: list[str], variables: Mapping[str, str]) -> dict[str, Any]:
        """Runs the trial's script in a process of its own, and returns the last that it printed."""
        done = subprocess.run(
            [sys.executable, "-m", self.module, *self.arguments, *arguments],
            cwd=self.folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            lines = done.stderr.strip().splitlines() if done.returncode > 0 else []
            cause = readable(last_error(lines) or lines[-1], 1000) if lines else "it was killed."
            raise InputError(f"A retraining failed: {cause} `ppo-tuner resume` tries it again.")
        return dict(json.loads(done.stdout.splitlines()[-1]))
