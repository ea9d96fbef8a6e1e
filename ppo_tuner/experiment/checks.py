"""Refuses, before a search starts, what every trial or the tuner would fail on."""

import contextlib
import logging
import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ppo_tuner.common.settings import no_effect
from ppo_tuner.common.text import did_you_mean
from ppo_tuner.config.file import Convert, changed_entries
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.engine import Config
from ppo_tuner.experiment.record import Record
from ppo_tuner.search.problem import Problem
from ppo_tuner.space.parse import SpaceError, parse_space
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.settings import StudySettings
from ppo_tuner.trials.base import BuiltinTrial
from ppo_tuner.trials.registry import find_trial

_log = logging.getLogger(__name__)

_SAMPLES = 200


def checked_trial(config: Config, data: Path | None) -> BuiltinTrial | None:
    """The config's built-in trial, once it is known to be able to run; None for a user's own."""
    if trial := find_trial(config.trial_command, config.trial_folder, data):
        _check_metrics(config.objectives, trial)
        this_python = rf"(python3?|{re.escape(sys.executable)})\s+-m\s"
        trial.check_setup(config.local and bool(re.match(this_python, config.trial_command)))
    return trial


def _check_metrics(objectives: Objectives, trial: BuiltinTrial) -> None:
    for name in *objectives.names, *objectives.constraints.names:
        if name != "default" and name not in (known := trial.metric_names()):
            advice = did_you_mean(name, known) or f"Its metrics are {', '.join(known)}."
            raise InputError(f"The trial reports no metric {name!r}. {advice}")


def check_space(search_space: object, trial: BuiltinTrial) -> None:
    """Refuses a space whose trials would refuse their parameters, and warns of idle ones."""
    with contextlib.suppress(SpaceError):  # another tuner's own format
        space, random = parse_space(search_space), np.random.default_rng(0)
        points = space.axes.draw(space.axes.walk(space.axes.weights, _SAMPLES, random), random)
        try:
            first, *others = (trial.check_parameters(space.configuration(each)) for each in points)
        except InputError as error:
            raise InputError(f"The search space does not suit the trial. {error}") from None
        if idle := {key: first[key] for key in first if all(key in each for each in others)}:
            _log.warning("%s", no_effect(idle))


def meets_constraints(config: Config, parameters: Mapping[str, Any]) -> bool:
    """The tuner's constraints are judged within its space, so nothing outside meets them."""
    if not (given := config.class_arguments.get("constraints")):
        return True
    space = config.written_space
    try:
        problem = Problem(space, StudySettings(constraints=given).constraints)
        problem.first_points([parameters], np.random.default_rng(0))
    except (InputError, SpaceError):
        return False
    return True


def warn_of_edits(record: Record, convert: Convert) -> None:
    """Says so if the config of a search that is resumed has changed since it began."""
    if (
        record.config
        and record.digests
        and (keys := changed_entries(record.config, record.digests, convert))
    ):
        _log.warning(
            "%s has changed in %s, but a resumed search keeps the config and the search space "
            "that it began with. To use the new ones, start a new search: ppo-tuner run %s. "
            "--trials and --duration change this one's budgets.",
            *(record.config, ", ".join(keys), shlex.quote(str(record.config))),
        )
