"""Reads an NNI config without NNI, as far as the local and Slurm engines can follow it."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ppo_tuner.common.text import did_you_mean
from ppo_tuner.config.arguments import Arguments, read_arguments
from ppo_tuner.config.budget import Budget, Duration, in_seconds
from ppo_tuner.config.cluster import Cluster
from ppo_tuner.config.file import SPELLINGS, Convert, digests, plain_keys, read_config
from ppo_tuner.config.names import is_our_assessor, is_our_tuner
from ppo_tuner.config.presence import why_absent
from ppo_tuner.config.tuning import checked_arguments
from ppo_tuner.errors import InputError
from ppo_tuner.storage.files import write_atomically
from ppo_tuner.study.finals import Finals
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.settings import StudySettings

STORED_NAME, _VERSION = "config.json", 1


@dataclass(frozen=True)
class LocalConfig:
    """A config for our tuner and for trials that we start ourselves."""

    title: str
    space: Any
    trial_command: str
    trial_folder: Path
    class_arguments: dict[str, Any]
    prunes: bool
    concurrency: int
    max_trials: int | None
    duration: Duration | None
    trial_duration: Duration | None
    experiments_folder: Path
    digests: dict[str, str]
    n_warmup_steps: int = 0  # the assessor's
    gpus: int | None = None  # for each trial. With None it sees all
    gpu_indices: list[int] | None = None  # of those that trials may have
    trials_per_gpu: int = 1
    cluster: Cluster | None = None  # under Slurm
    local = True

    @property
    def written_space(self) -> Any:
        return self.space

    @cached_property
    def arguments(self) -> Arguments:
        arguments = read_arguments(self.class_arguments)
        study = arguments.study.model_copy(update={"n_warmup_steps": self.n_warmup_steps})
        return arguments._replace(study=study)

    @cached_property
    def objectives(self) -> Objectives:
        return Objectives(self.arguments.study)

    @property
    def tuners_finals(self) -> Finals | None:
        return Finals.of(self.arguments.study)

    def with_budget(self, budget: Budget) -> "LocalConfig":
        trials, duration = budget.trials or self.max_trials, budget.duration or self.duration
        arguments = budget.in_arguments(self.class_arguments)
        return dataclasses.replace(
            self, max_trials=trials, duration=duration, class_arguments=arguments
        )

    def store(self, experiment: Path) -> None:
        content = json.dumps(
            {"version": _VERSION, **dataclasses.asdict(self)}, indent=2, default=str
        )
        write_atomically(experiment / STORED_NAME, f"{content}\n".encode())


def stored_local_config(experiment: Path) -> LocalConfig:
    path = experiment / STORED_NAME
    try:
        content = dict(json.loads(path.read_bytes()))
        if (version := content.pop("version")) == _VERSION:
            for key in "trial_folder", "experiments_folder":
                content[key] = Path(content[key])
            if content.get("cluster") is not None:
                content["cluster"] = Cluster(**content["cluster"])
            return LocalConfig(**content)
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{path} is missing or damaged. Restore it, or start anew.") from None
    raise InputError(f"{path} has version {version}, of a later release. Upgrade ppo-tuner.")


def _only_with_nni(what: str, instead: str) -> InputError:
    """The error for what the local engine cannot do."""
    if reason := why_absent():
        return InputError(f"{what} needs NNI, which {reason}. {instead}.")
    return InputError(f"{what} needs NNI. {instead}, or use `--engine nni`.")


def _whole(content: Mapping[str, Any], key: str, least: int = 1) -> int | None:
    if (value := content.get(key)) is not None and not (type(value) is int and value >= least):
        name = SPELLINGS.get(key, "maxTrialNumberPerGpu")
        raise ValueError(f"{name} is {value!r}. Give a whole number of at least {least}.")
    return value


def _indices(given: Any) -> list[int] | None:
    if given is None:
        return None
    parts = given if isinstance(given, list) else str(given).split(",")
    if not all(str(part).strip().isdecimal() for part in parts):
        raise ValueError(f"gpuIndices is {given!r}. Give a list such as [0, 2].")
    return list(dict.fromkeys(map(int, parts)))


def _duration(content: Mapping[str, Any], key: str) -> Duration | None:
    if (value := content.get(key)) is not None:
        in_seconds(value, SPELLINGS[key])
    return value


def _section(content: Mapping[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(section := content.get(key) or {}, dict):
        raise ValueError(f"{SPELLINGS[key]} is {section!r}. `ppo-tuner init` writes an example.")
    return plain_keys(section)


def _refuse_unknown(content: Mapping[str, Any]) -> None:
    for key in content.keys() - SPELLINGS.keys():
        close = did_you_mean(key, SPELLINGS.values()) or "`ppo-tuner init` writes an example."
        raise ValueError(f"there is no key {key!r}. {close}")
    for key in "searchspace", "trialcommand", "trialconcurrency", "tuner", "trainingservice":
        if content.get(key) is None:
            raise ValueError(f"it lacks {SPELLINGS[key]}.")


def _refuse_what_needs_nni(content: Mapping[str, Any]) -> None:
    service = content["trainingservice"]
    if not isinstance(service, dict) or service["platform"] != "local":
        named = f"`platform: {service['platform']}`" if isinstance(service, dict) else "A hybrid"
        raise _only_with_nni(named, "Write `platform: local`")
    tuner, assessor = _section(content, "tuner"), _section(content, "assessor")
    if not is_our_tuner(name := tuner.get("classname") or tuner.get("name")):
        raise _only_with_nni(f"The tuner {name}", "Write `className: ppo_tuner.PPOTuner`")
    if assessor and not is_our_assessor(name := assessor.get("classname") or assessor.get("name")):
        raise _only_with_nni(f"The assessor {name}", "Write `className: ppo_tuner.PPOAssessor`")


def _warmup_steps(class_arguments: Any) -> int:
    given = dict(class_arguments).get("n_warmup_steps", 0)
    return StudySettings(n_warmup_steps=given).n_warmup_steps


def _folder(config: Path, given: Any) -> Path:
    return (config.parent / Path(str(given)).expanduser()).resolve()


def load_local_config(path: Path, experiments_folder: Path, convert: Convert) -> LocalConfig:
    """Reads and checks a config. Its search goes in `experiments_folder`, unless it names one."""
    try:
        content = read_config(path, convert)
        entries, service = digests(content), content.get("trainingservice")
        # These may stand in either place.
        for key in "trialcommand", "trialcodedirectory", "trialgpunumber":
            if isinstance(service, dict) and service.get(key) is not None:
                content[key] = service[key]
        _refuse_unknown(content)
        _refuse_what_needs_nni(content)
        config = LocalConfig(
            title=str(content.get("experimentname") or ""),
            space=content["searchspace"],
            trial_command=str(content["trialcommand"]).strip(),
            trial_folder=_folder(path, content.get("trialcodedirectory") or "."),
            class_arguments=dict(_section(content, "tuner").get("classargs") or {}),
            prunes=bool(content.get("assessor")),
            concurrency=_whole(content, "trialconcurrency") or 1,
            max_trials=_whole(content, "maxtrialnumber"),
            duration=_duration(content, "maxexperimentduration"),
            trial_duration=_duration(content, "maxtrialduration"),
            experiments_folder=_folder(
                path, content.get("experimentworkingdirectory") or experiments_folder
            ),
            digests=entries,
            n_warmup_steps=_warmup_steps(_section(content, "assessor").get("classargs") or {}),
            gpus=_whole(content, "trialgpunumber", least=0),
            gpu_indices=_indices(content["trainingservice"].get("gpuindices")),
            trials_per_gpu=_whole(content["trainingservice"], "maxtrialnumberpergpu") or 1,
        )
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        raise InputError(f"Cannot use {path}: {error}") from None
    if not config.trial_folder.is_dir():
        raise InputError(f"{path}: the trialCodeDirectory {config.trial_folder} is no folder.")
    try:
        arguments = checked_arguments(config.class_arguments, config.space, path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return dataclasses.replace(config, class_arguments=arguments)
