"""Reads an NNI config, and checks what NNI would only stumble over after starting."""

import contextlib
import copy
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from nni.experiment.config import CustomAlgorithmConfig, ExperimentConfig, utils
from nni.tools.nnictl import config_utils

from ppo_tuner.config.arguments import read_arguments
from ppo_tuner.config.budget import Budget
from ppo_tuner.config.file import digests, read_config
from ppo_tuner.config.names import is_our_tuner
from ppo_tuner.config.tuning import checked_arguments
from ppo_tuner.errors import InputError
from ppo_tuner.integrations.nni.algorithms import (
    imported,
    objectives_of,
    registered_class,
)
from ppo_tuner.integrations.nni.floats import space_as_written, with_exact_options
from ppo_tuner.integrations.nni.older_format import from_older_format
from ppo_tuner.integrations.nni.repeats import RepeatTuner
from ppo_tuner.storage.documents import read_document
from ppo_tuner.study.finals import Finals
from ppo_tuner.study.trial import Trial

_PLATFORMS = "local, remote, aml, dlc, frameworkcontroller, kubeflow and openpai"


class Config:
    """A config that NNI accepts, with the answers that a search needs of it."""

    digests: dict[str, str] | None = None  # of the file that it came from

    def __init__(self, nni: Any) -> None:
        """`nni` is NNI's ExperimentConfig."""
        self.nni, canonical = nni, nni.canonical_copy()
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
    def written_space(self) -> Any:
        return space_as_written({"searchSpace": self.space})

    @property
    def tuners_finals(self) -> Finals | None:
        is_ours = is_our_tuner(self.tuner_class)
        return Finals.of(read_arguments(self.class_arguments).study) if is_ours else None

    def set_trial(self, command: str, folder: Path) -> None:
        for holder in self.nni, self.nni.training_service:
            holder.trial_command, holder.trial_code_directory = command, str(folder)

    def repeating(self, trials: Sequence[Trial], experiments_folder: Path) -> "Config":
        """The config of an experiment that runs these trials to their end, with their seeds."""
        again = copy.deepcopy(self.nni)
        again.tuner = CustomAlgorithmConfig(
            class_name=f"{RepeatTuner.__module__}.{RepeatTuner.__name__}",
            code_directory=str(Path(__file__).parents[3]),
            class_args={"runs": json.dumps([(each.params, each.given_seed) for each in trials])},
        )
        again.assessor = again.advisor = again.max_experiment_duration = None
        again.max_trial_number = len(trials)
        again.experiment_working_directory = str(experiments_folder)
        config = Config(again)
        config.objectives = self.objectives
        return config


def _with_budget(config: Any, budget: Budget) -> Any:
    config.max_trial_number = budget.trials or config.max_trial_number
    config.max_experiment_duration = budget.duration or config.max_experiment_duration
    return config


@contextlib.contextmanager
def _explained(source: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # NNI raises many kinds, some with no message
        cause = str(error) or (
            "a check failed without a message. Numbers must be above 0, and a tuner needs "
            "either name, or className with codeDirectory"
        )
        raise InputError(f"NNI cannot use {source}: {cause}") from None


def read_nni_config(path: Path, **defaults: Any) -> tuple[Any, dict[str, str]]:
    """NNI's ExperimentConfig from a file as we read it, and the digests of its entries."""
    utils.set_base_path(path.parent)
    try:
        with _explained(path):
            content = read_config(path, from_older_format)
            _refuse_unknown_platform(content.get("trainingservice"))
            return ExperimentConfig(**defaults | content), digests(content)
    finally:
        utils.unset_base_path()


def _refuse_unknown_platform(services: Any) -> None:
    for service in services if isinstance(services, list) else [services]:
        if not isinstance(service, dict) or service.get("platform", "none") == "none":
            raise ValueError("it needs `trainingService: {platform: local}`, or another platform.")
        try:
            utils.training_service_config_factory(platform := service["platform"])
        except ValueError:
            raise ValueError(f"it has no platform {platform!r}. It has {_PLATFORMS}.") from None


def checked_config(nni: Any, source: object = "the config") -> Config:
    """Checks NNI's ExperimentConfig, and changes it so that NNI does what it means."""
    base, service = Path(nni._base_path), nni.training_service
    platform = getattr(service, "platform", None)
    with _explained(source):
        if nni.search_space_file:
            nni.search_space = read_document(base / Path(nni.search_space_file).expanduser())
            nni.search_space_file = None
        _refuse_what_cannot_run(nni)
        if platform == "remote" and not service.reuse_mode:
            nni.nni_manager_ip = nni.nni_manager_ip or "127.0.0.1"  # at the end of their tunnels
        config = Config(nni)
    if is_our_tuner(config.tuner_class):
        # NNI takes an advisor for a tuner. A config made in Python has both, one named "_none_".
        tuner = nni.tuner if nni.tuner and nni.tuner.name != "_none_" else nni.advisor
        try:
            tuner.class_args = checked_arguments(config.class_arguments, config.space, base)
        except InputError as error:
            raise InputError(f"In {source}: {error}") from None
    nni.search_space = with_exact_options(config.space)
    if nni.assessor and nni.log_level in ("fatal", "error", "warning"):
        nni.log_level = "info"  # only the manager's log tells which trials were pruned
    return config


def _refuse_what_cannot_run(nni: Any) -> None:
    """Raises ValueError for the settings that pass NNI's own check, and then fail."""
    if nni.use_annotation:
        raise ValueError(
            "NNI 3.0 has no annotations. Write `useAnnotation: false`, put the space in a "
            "searchSpaceFile, and call nni.get_next_parameter() in the trial."
        )
    service = nni.training_service
    if getattr(service, "platform", None) == "local" and service.reuse_mode:
        raise ValueError("local trials fail in reuse mode. Write `reuseMode: false`.")
    arguments = [getattr(each, "class_args", None) for each in (nni.tuner, nni.assessor)]
    try:
        json.dumps([nni.search_space, arguments], allow_nan=False, default=str)
    except ValueError:
        raise ValueError("it holds NaN or infinity. Write a large number, or text.") from None


def load_config(path: Path, budget: Budget, experiments_folder: Path) -> Config:
    """Reads and checks a config. NNI works in `experiments_folder`, unless it names another."""
    nni, entries = read_nni_config(path, experimentworkingdirectory=str(experiments_folder))
    if isinstance(arguments := getattr(nni.tuner, "class_args", None), dict):
        nni.tuner.class_args = budget.in_arguments(arguments)
    config = checked_config(_with_budget(nni, budget), path)
    config.digests = entries
    return config


def stored_config(experiment: Path, budget: Budget) -> Config:
    """The config of a stopped experiment, as NNI last stored it."""
    try:
        stored = config_utils.Config(experiment.name, str(experiment.parent)).get_config()
        return Config(_with_budget(ExperimentConfig(**stored), budget))
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"The experiment in {experiment} cannot go on: {error}") from None
