"""Reads an NNI config, and checks what NNI would only stumble over after starting."""

import copy
import json
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nni.experiment.config import CustomAlgorithmConfig, ExperimentConfig, utils
from nni.tools.nnictl import config_utils

from ppo_tuner.errors import InputError
from ppo_tuner.integrations.nni.algorithms import (
    check_arguments,
    imported,
    is_our_tuner,
    objectives_of,
    registered_class,
)
from ppo_tuner.integrations.nni.budget import Budget
from ppo_tuner.integrations.nni.config_file import digests, read_config
from ppo_tuner.integrations.nni.floats import with_exact_options
from ppo_tuner.integrations.nni.repeats import RepeatTuner


class Config:
    """A config that NNI accepts, with the answers that a search needs of it."""

    def __init__(self, nni: Any, digests: dict[str, str] | None = None) -> None:
        """`nni` is NNI's ExperimentConfig, and `digests` are of the file that it came from."""
        self.nni, self.digests, canonical = nni, digests, nni.canonical_copy()
        tuner, content = canonical.tuner, nni.json()
        service = content["trainingService"]
        for algorithm in tuner, canonical.assessor:
            if algorithm and algorithm.name:
                imported(registered_class(algorithm.name))
        # The training service with its defaults filled in. A hybrid one is a list.
        self.service: dict[str, Any] = service if isinstance(service, dict) else {}
        self.local = self.service.get("platform") == "local"
        self.trial_command = str(self.service.get("trialCommand", "")).strip()
        self.trial_folder = Path(self.service.get("trialCodeDirectory", ""))
        self.tuner_class = str(tuner.class_name or registered_class(tuner.name))
        self.class_arguments: dict[str, Any] = tuner.class_args or {}
        self.objectives = objectives_of(content)
        self.space: Any = nni.search_space
        self.concurrency: int = nni.trial_concurrency
        self.max_trials: int | None = nni.max_trial_number
        self.duration: str | int | None = nni.max_experiment_duration

    @property
    def workers_are_elsewhere(self) -> bool:
        address = self.service.get("nniManagerIp")
        return not self.local and address not in ("127.0.0.1", "localhost")

    def set_trial(self, command: str, folder: Path) -> None:
        for holder in self.nni, self.nni.training_service:
            holder.trial_command, holder.trial_code_directory = command, str(folder)

    def repeating(self, configurations: Sequence[Any], experiments_folder: Path) -> "Config":
        """The config of an experiment that runs the same trial to its end, once with each."""
        again = copy.deepcopy(self.nni)
        again.tuner = CustomAlgorithmConfig(
            class_name=f"{RepeatTuner.__module__}.{RepeatTuner.__name__}",
            code_directory=str(Path(__file__).parents[3]),
            class_args={"configurations": json.dumps(configurations)},
        )
        again.assessor = again.advisor = again.max_experiment_duration = None
        again.max_trial_number = len(configurations)
        again.experiment_working_directory = str(experiments_folder)
        config = Config(again)
        config.objectives = self.objectives
        return config


def _with_budget(config: Any, budget: Budget) -> Any:
    config.max_trial_number = budget.trials or config.max_trial_number
    config.max_experiment_duration = budget.duration or config.max_experiment_duration
    return config


def load_config(path: Path, budget: Budget, experiments_folder: Path) -> Config:
    """Reads and checks a config. NNI works in `experiments_folder`, unless it names another."""
    utils.set_base_path(path.parent)
    try:
        content = read_config(path)
        entries = digests(content)
        _refuse_what_cannot_run(content)
        content.setdefault("experimentworkingdirectory", str(experiments_folder))
        config = Config(_with_budget(ExperimentConfig(**content), budget), entries)
    except InputError:
        raise
    except Exception as error:  # NNI raises many kinds, some with no message
        cause = str(error) or (
            "a check failed without a message. Numbers must be above 0, and a tuner needs "
            "either name, or className with codeDirectory"
        )
        raise InputError(f"NNI cannot use {path}: {cause}") from None
    finally:
        utils.unset_base_path()
    if is_our_tuner(config.tuner_class):
        check_arguments(config.class_arguments, config.space, path)
    config.nni.search_space = with_exact_options(config.space)
    if config.nni.assessor and config.nni.log_level in ("fatal", "error", "warning"):
        config.nni.log_level = "info"  # only the manager's log tells which trials were pruned
    return config


def _refuse_what_cannot_run(content: dict[str, Any]) -> None:
    """Raises ValueError for the settings that pass NNI's own check, and then fail."""
    if content.get("useannotation"):
        raise ValueError(
            "NNI 3.0 has no annotations. Write `useAnnotation: false`, put the space in a "
            "searchSpaceFile, and call nni.get_next_parameter() in the trial."
        )
    service = content.get("trainingservice")
    if isinstance(service, dict) and service["platform"] == "local" and service.get("reusemode"):
        raise ValueError("local trials fail in reuse mode. Write `reuseMode: false`.")
    try:
        json.dumps(content, allow_nan=False)
    except ValueError:
        raise ValueError("it holds NaN or infinity. Write a large number, or text.") from None


def stored_config(experiment: Path, budget: Budget) -> Config:
    """The config of a stopped experiment, as NNI last stored it."""
    try:
        stored = config_utils.Config(experiment.name, str(experiment.parent)).get_config()
        return Config(_with_budget(ExperimentConfig(**stored), budget))
    except InputError:
        raise
    except (sqlite3.Error, TypeError):
        raise InputError(
            f"NNI has stored no experiment in {experiment}. Start it with `ppo-tuner run`."
        ) from None
    except ValueError as error:
        raise InputError(f"The experiment in {experiment} cannot go on: {error}") from None
