"""Reads an NNI config, and checks what NNI would only stumble over after starting."""

import inspect
import json
import pkgutil
import re
import sqlite3
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from nni.experiment.config import ExperimentConfig, utils
from nni.tools.nnictl import config_utils
from nni.tools.package_utils import get_algo_meta
from schema import SchemaError

from ppo_tuner.errors import InputError
from ppo_tuner.integrations.nni.arguments import read_arguments
from ppo_tuner.integrations.nni.config_file import digests, read_config
from ppo_tuner.integrations.nni.floats import with_exact_options
from ppo_tuner.integrations.nni.registration import CLASS_NAME, NAME
from ppo_tuner.search.problem import Problem
from ppo_tuner.space.parse import SpaceError

_NNIS_OWN = "nni.algorithms.hpo."


class Config:
    """A config that NNI accepts, with the answers that a search needs of it."""

    def __init__(self, nni: Any, digests: dict[str, str] | None = None) -> None:
        """`nni` is NNI's ExperimentConfig, and `digests` are of the file that it came from."""
        self.nni, self.digests, canonical = nni, digests, nni.canonical_copy()
        tuner, content = canonical.tuner, nni.json()
        service = content["trainingService"]
        for algorithm in tuner, canonical.assessor:
            if algorithm and algorithm.name:
                _imported(_registered_class(algorithm.name))
        # The training service with its defaults filled in. A hybrid one is a list.
        self.service: dict[str, Any] = service if isinstance(service, dict) else {}
        self.local = self.service.get("platform") == "local"
        self.trial_command = str(self.service.get("trialCommand", "")).strip()
        self.trial_folder = Path(self.service.get("trialCodeDirectory", ""))
        self.tuner_class = str(tuner.class_name or _registered_class(tuner.name))
        self.class_arguments: dict[str, Any] = tuner.class_args or {}
        self.maximize = maximizes(content)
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


class Budget(NamedTuple):
    """What a command's options set in place of the config's own budgets."""

    trials: int | None = None
    duration: str | None = None


def _with_budget(config: Any, budget: Budget) -> Any:
    config.max_trial_number = budget.trials or config.max_trial_number
    if budget.duration is not None:
        if not re.fullmatch(r"(?=.*[1-9])\d+(\.\d+)?[smhd]", budget.duration, re.IGNORECASE):
            raise InputError(
                f"--duration is {budget.duration!r}. Give one like 90s, 30m, 2h or 1d."
            )
        config.max_experiment_duration = budget.duration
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
    if config.tuner_class in (CLASS_NAME, "ppo_tuner.tuner.PPOTuner"):
        try:
            settings = read_arguments(config.class_arguments).study
            problem = Problem(config.space, settings.constraints)
            problem.first_points(settings.try_first, np.random.default_rng(0))
        except (SchemaError, SpaceError) as error:
            raise InputError(f"{path}: {error}") from None
    config.nni.search_space = with_exact_options(config.space)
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


def changed_entries(path: Path, earlier: Mapping[str, str]) -> list[str]:
    """The keys of a config whose entries no longer have these digests."""
    try:
        now = digests(read_config(path))
    except Exception:  # a resume does not need the file
        return []
    names = {field.name.replace("_", ""): field.name for field in fields(ExperimentConfig)}
    changed = [key for key in {**earlier, **now} if now.get(key) != earlier.get(key)]
    return [utils.camel_case(names.get(key, key)) for key in changed]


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


def _registered_class(name: str) -> str:
    entry = get_algo_meta(name)
    if entry is None or entry.class_name is None:
        is_ours = name.lower() == NAME.lower()
        advice = "Run `ppo-tuner register`" if is_ours else "See `nnictl algo list`"
        raise InputError(f"NNI knows no tuner or assessor named {name!r}. {advice}.")
    return str(entry.class_name)


def _imported(class_name: str) -> Any:
    """Imports the class of a tuner or an assessor that NNI ships or has registered."""
    try:
        return pkgutil.resolve_name(":".join(class_name.rsplit(".", 1)))
    except Exception as error:  # NNI's own need packages that may be absent, or too new
        advice = "Install what it needs, or choose another."
        if class_name.startswith(f"{_NNIS_OWN}ppo_tuner"):
            advice = (
                f"That is NNI's own. For this one, write `className: {CLASS_NAME}` and "
                "`codeDirectory: .` in place of the name."
            )
        raise InputError(f"{class_name} cannot be imported: {error}. {advice}") from None


def _mode(algorithm: Mapping[str, Any]) -> Any:
    """An algorithm's `optimize_mode`, as given or by default; None if it has none."""
    if mode := (algorithm.get("classArgs") or {}).get("optimize_mode"):
        return mode
    name, class_name = algorithm.get("name"), str(algorithm.get("className"))
    # A user's class is not imported: a report must run no code that a stored config names.
    if not (name or class_name.startswith(_NNIS_OWN)):
        return None
    signature = inspect.signature(_imported(_registered_class(name) if name else class_name))
    return getattr(signature.parameters.get("optimize_mode"), "default", None)


def maximizes(config: Mapping[str, Any]) -> bool:
    """Whether higher is better in a config, given as JSON.

    NNI's own tuners differ: TPE minimises unless told otherwise. Random search has no direction,
    and then the assessor's holds.
    """
    tuner, assessor = config.get("tuner") or config.get("advisor"), config.get("assessor")
    return str(_mode(tuner or {}) or _mode(assessor or {})).lower() != "minimize"
