"""Reads an NNI config, and checks what NNI would only stumble over after starting."""

import inspect
import os
import pkgutil
import re
import shlex
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from nni.experiment.config import ExperimentConfig, convert, utils
from nni.tools.package_utils import get_algo_meta
from schema import SchemaError

from ppo_tuner.errors import InputError
from ppo_tuner.experiment.registration import CLASS_NAME, NAME
from ppo_tuner.files import read_document
from ppo_tuner.search.arguments import read_arguments
from ppo_tuner.search.problem import Problem
from ppo_tuner.space.parse import SpaceError

_DIALOGUE_TRIAL = "ppo_tuner.trials.dialogue"


@dataclass(frozen=True)
class Job:
    config: Any  # NNI's ExperimentConfig
    maximize: bool
    local: bool
    # What follows the dialogue trial's name in the command; None for any other trial.
    dialogue_arguments: list[str] | None


def load_job(path: Path, trials: int | None, experiments_folder: Path) -> Job:
    """`experiments_folder` is used unless the config names its own."""
    content = read_document(path)
    if not isinstance(content, dict):
        raise InputError(f"{path} is not an NNI config. `ppo-tuner init` writes an example.")
    config, whole = _as_config(content, path)
    if trials is not None:
        config.max_trial_number = trials
    if not any(
        str(key).lower().replace("_", "") in ("experimentworkingdirectory", "logdir")
        for key in content
    ):
        config.experiment_working_directory = str(experiments_folder)

    class_name, arguments = _tuner_class(whole.tuner), whole.tuner.class_args or {}
    if class_name in (CLASS_NAME, "ppo_tuner.tuner.PPOTuner"):
        try:
            settings = read_arguments(arguments)
            problem = Problem(whole.search_space, settings.get("constraints", []))
            problem.first_points(settings.get("try_first", []), np.random.default_rng(0))
        except (SchemaError, SpaceError) as error:
            raise InputError(f"{path}: {error}") from None
    mode = arguments.get("optimize_mode") or _default_mode(class_name, whole.tuner)
    service = whole.training_service
    return Job(
        config=config,
        maximize=mode != "minimize",
        local=getattr(service, "platform", None) == "local",
        dialogue_arguments=_dialogue_arguments(getattr(service, "trial_command", None) or ""),
    )


def _as_config(content: dict[str, Any], path: Path) -> tuple[Any, Any]:
    """The config as written, and with its files read and its defaults filled in."""
    utils.set_base_path(path.parent)
    try:
        is_old = "trainingServicePlatform" in content
        config = ExperimentConfig(**(convert.to_v2(content) if is_old else content))
        return config, config.canonical_copy()
    except Exception as error:  # NNI raises many kinds, some with no message
        cause = str(error) or (
            "a check failed without a message. Numbers must be above 0, and a tuner needs "
            "either name, or className with codeDirectory"
        )
        raise InputError(f"NNI cannot use {path}: {cause}") from None
    finally:
        utils.unset_base_path()


def _tuner_class(tuner: Any) -> str:
    if tuner.class_name:
        return str(tuner.class_name)
    entry = get_algo_meta(tuner.name)
    if entry is None or entry.class_name is None:
        advice = (
            "Run `ppo-tuner register`"
            if tuner.name.lower() == NAME.lower()
            else "See `nnictl algo list`"
        )
        raise InputError(f"NNI knows no tuner named {tuner.name!r}. {advice}.")
    return str(entry.class_name)


def _default_mode(class_name: str, tuner: Any) -> Any:
    """NNI's own tuners differ: TPE minimises unless told otherwise. The portal maximises."""
    if tuner.name:
        try:
            signature = inspect.signature(pkgutil.resolve_name(class_name))
        except (ImportError, AttributeError) as error:
            raise InputError(f"The tuner {tuner.name} cannot be imported: {error}.") from None
        if mode := signature.parameters.get("optimize_mode"):
            return mode.default
    return "maximize"


def _dialogue_arguments(command: str) -> list[str] | None:
    _, found, rest = command.partition(_DIALOGUE_TRIAL)
    words = shlex.shlex(re.sub(r"\s\d>", " >", rest), posix=True, punctuation_chars=True)
    words.whitespace_split = True
    try:
        # Up to a pipe, a redirection or a second command.
        own = list(takewhile(lambda word: not re.fullmatch(r"[();<>|&]+", word), words))
    except ValueError as error:
        raise InputError(f"The trialCommand {command!r} cannot be read: {error}.") from None
    return [os.path.expandvars(word) for word in own] if found else None
