"""Reads an NNI config, and checks what NNI would only stumble over after starting."""

import inspect
import os
import pkgutil
import re
import shlex
import sqlite3
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from nni.experiment.config import ExperimentConfig, convert, utils
from nni.tools.nnictl.config_utils import Config
from nni.tools.package_utils import get_algo_meta
from schema import SchemaError

from ppo_tuner.documents import read_document
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.registration import CLASS_NAME, NAME
from ppo_tuner.search.arguments import read_arguments
from ppo_tuner.search.problem import Problem
from ppo_tuner.space.parse import SpaceError

DIALOGUE_TRIAL, GYM_TRIAL = "ppo_tuner.trials.dialogue", "ppo_tuner.trials.gym"


class Job:
    def __init__(self, config: Any) -> None:
        """`config` is NNI's ExperimentConfig."""
        self.config, tuner = config, config.canonical_copy().tuner
        service = config.json()["trainingService"]
        # The training service with its defaults filled in. A hybrid one is a list.
        self.service: dict[str, Any] = service if isinstance(service, dict) else {}
        self.local = self.service.get("platform") == "local"
        self.tuner_class = str(tuner.class_name or _registered_class(tuner.name))
        self.class_arguments: dict[str, Any] = tuner.class_args or {}
        self.maximize = maximizes(tuner.name, self.class_arguments)
        self.own_trial, self.trial_arguments = own_trial(self.service.get("trialCommand", ""))

    @property
    def workers_are_elsewhere(self) -> bool:
        address = self.service.get("nniManagerIp")
        return not self.local and address not in ("127.0.0.1", "localhost")

    def set_trial(self, command: str, folder: Path) -> None:
        for holder in self.config, self.config.training_service:
            holder.trial_command, holder.trial_code_directory = command, str(folder)


def load_job(path: Path, trials: int | None, experiments_folder: Path) -> Job:
    """`experiments_folder` is used unless the config names its own."""
    content = read_document(path)
    if not isinstance(content, dict):
        raise InputError(f"{path} is not an NNI config. `ppo-tuner init` writes an example.")
    utils.set_base_path(path.parent)
    try:
        is_old = "trainingServicePlatform" in content
        content = _tidied(convert.to_v2(content) if is_old else content, path.parent)
        content.setdefault("experimentworkingdirectory", str(experiments_folder))
        if trials is not None:
            content["maxtrialnumber"] = trials
        job = Job(ExperimentConfig(**content))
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
    if job.tuner_class in (CLASS_NAME, "ppo_tuner.tuner.PPOTuner"):
        try:
            settings = read_arguments(job.class_arguments)
            problem = Problem(job.config.search_space, settings.get("constraints", []))
            problem.first_points(settings.get("try_first", []), np.random.default_rng(0))
        except (SchemaError, SpaceError) as error:
            raise InputError(f"{path}: {error}") from None
    return job


def stored_job(experiment: Path, trials: int | None) -> Job:
    """The job of a stopped experiment, as NNI last stored it."""
    try:
        config = ExperimentConfig(**Config(experiment.name, str(experiment.parent)).get_config())
        config.max_trial_number = trials or config.max_trial_number
        return Job(config)
    except (sqlite3.Error, TypeError):
        raise InputError(
            f"NNI has stored no experiment in {experiment}. If the folder has moved, move it back."
        ) from None
    except ValueError as error:
        raise InputError(f"The experiment in {experiment} cannot go on: {error}") from None


def _plain_keys(section: dict[Any, Any]) -> dict[str, Any]:
    """As NNI compares them."""
    plain = {str(key).lower().replace("_", ""): value for key, value in section.items()}
    if len(plain) < len(section):
        raise ValueError(f"two of the keys {', '.join(map(str, section))} mean the same")
    return plain


def _tidied(config: dict[Any, Any], folder: Path) -> dict[str, Any]:
    """With the space read from its file, and spellings that NNI would refuse or misread mended."""
    content = _plain_keys(config)
    if content.get("searchspacefile"):
        file = Path(content.pop("searchspacefile")).expanduser()
        content["searchspace"] = read_document(folder / file)
    for key in content.keys() & {"trialconcurrency", "maxtrialnumber"}:
        if isinstance(content[key], float | str) and re.fullmatch(r"\d+(\.0*)?", str(content[key])):
            content[key] = int(float(content[key]))
    if isinstance(service := content.get("trainingservice"), dict):
        content["trainingservice"] = service = _plain_keys(service)
        service["platform"] = str(service.get("platform")).lower()
    if isinstance(tuner := content.get("tuner"), dict):
        arguments = _plain_keys(tuner).get("classargs")
        if isinstance(arguments, dict) and isinstance(arguments.get("optimize_mode"), str):
            arguments["optimize_mode"] = arguments["optimize_mode"].lower()
    return content


def _registered_class(name: str) -> str:
    entry = get_algo_meta(name)
    if entry is None or entry.class_name is None:
        is_ours = name.lower() == NAME.lower()
        advice = "Run `ppo-tuner register`" if is_ours else "See `nnictl algo list`"
        raise InputError(f"NNI knows no tuner named {name!r}. {advice}.")
    return str(entry.class_name)


def maximizes(name: str | None, class_arguments: Mapping[str, Any]) -> bool:
    """NNI's own tuners differ: TPE minimises unless told otherwise. The portal maximises."""
    mode = class_arguments.get("optimize_mode")
    if name and not mode:
        try:
            signature = inspect.signature(pkgutil.resolve_name(_registered_class(name)))
        except (ImportError, AttributeError) as error:
            raise InputError(f"The tuner {name} cannot be imported: {error}.") from None
        mode = getattr(signature.parameters.get("optimize_mode"), "default", None)
    return str(mode).lower() != "minimize"


def own_trial(command: str) -> tuple[str | None, list[str]]:
    """Which of our trials a command runs, if any, and that one's arguments."""
    if not (found := re.search(rf"({DIALOGUE_TRIAL}|{GYM_TRIAL})\b(.*)", command, re.DOTALL)):
        return None, []
    words = shlex.shlex(re.sub(r"\s\d>", " >", found[2]), posix=True, punctuation_chars=True)
    words.whitespace_split = True
    try:
        # Up to a pipe, a redirection or a second command.
        own = list(takewhile(lambda word: not re.fullmatch(r"[();<>|&]+", word), words))
    except ValueError as error:
        raise InputError(f"The trialCommand {command!r} cannot be read: {error}.") from None
    return found[1], [os.path.expandvars(word) for word in own]
