"""Gives `nnictl`, `Experiment` and `nni.nas` the mends of `ppo-tuner run`, for our searches only.

Every program that imports NNI runs this, so the rest of the package is imported only when needed.
"""

import copy
import functools
import json
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol

from ppo_tuner.common.portal import public_is_asked
from ppo_tuner.errors import InputError
from ppo_tuner.integrations.nni.naming import (
    file_names_our_tuner,
    is_our_strategy,
    names_our_tuner,
)

if TYPE_CHECKING:
    from ppo_tuner.integrations.nni.config import Config


class Preparation(Protocol):
    """What our trials need before an experiment in `folder` starts or `resumes`."""

    def __call__(self, folder: Path, resumes: bool, config: "Config | None") -> dict[str, str]:
        """Returns variables for the trials. There is a `config` if it is new, with our tuner."""


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Replaces a function by `wrapper`, which gets the original before the arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*arguments: Any, **options: Any) -> Any:
        return wrapper(original, *arguments, **options)

    setattr(owner, name, wrapped)


def _folder(experiment: Any) -> Path:
    config = experiment.config
    home = Path(config._base_path, Path(config.experiment_working_directory).expanduser())
    return Path(home.resolve(), experiment.id)


def _runs_our_trial(config: Any) -> bool:
    holders = config, config.training_service
    return any("ppo_tuner.trials." in str(getattr(each, "trial_command", "")) for each in holders)


def _is_our_nas(experiment: Any) -> bool:
    """`nnictl view` knows nothing of the strategy."""
    if experiment.config.experiment_type != "nas":
        return False
    from ppo_tuner.config.notes import read_notes

    return read_notes(_folder(experiment)) is not None


def _start(prepare: Preparation, start: Any, experiment: Any, *values: Any, **options: Any) -> Any:
    given, action = experiment.config, experiment._action
    if given is None or getattr(experiment, "_is_mended", False):
        return start(experiment, *values, **options)
    if not (names_our_tuner(given) or _is_our_nas(experiment)):
        if action != "view" and _runs_our_trial(given):
            prepare(_folder(experiment), action == "resume", None)
        return start(experiment, *values, **options)

    from ppo_tuner.integrations.nni.config import checked_config
    from ppo_tuner.integrations.nni.interpreter import check_command, path_for_trials
    from ppo_tuner.integrations.nni.server import Server, check_reach

    server, variables = Server(public_is_asked()), {}
    try:
        if action != "view":
            check_reach(given, server.public)
            config = checked_config(copy.deepcopy(given)) if action == "create" else None
            experiment.config = config.nni if config else given
            service = experiment.config.json()["trainingService"]
            variables["PATH"] = path_for_trials(service)
            check_command(service, variables["PATH"])
            variables |= prepare(_folder(experiment), action == "resume", config)
        with server.starting(variables):
            return start(experiment, *values, **options)
    finally:
        experiment.config = given


def _start_for_nas(start: Any, experiment: Any, *values: Any, **options: Any) -> Any:
    if not is_our_strategy(getattr(experiment, "strategy", None)):
        return start(experiment, *values, **options)

    from ppo_tuner.config.notes import Notes, write_notes
    from ppo_tuner.integrations.nni.server import Server, check_reach

    server = Server(public_is_asked())
    if experiment._action != "view":
        check_reach(experiment.config.canonical_copy(), server.public)
        write_notes(_folder(experiment), Notes(None))
    with server.starting({}):
        return start(experiment, *values, **options)


def _start_logging(start: Any, experiment: Any, *values: Any, **options: Any) -> Any:
    """It is the one call that a NAS experiment on any engine makes to its base class."""
    strategy = getattr(experiment, "strategy", None)
    if hasattr(strategy, "save_checkpoint") and is_our_strategy(strategy):
        experiment.strategy.save_checkpoint = experiment.save_checkpoint
    return start(experiment, *values, **options)


def _load(load: Any, kind: type, path: Any) -> Any:
    if kind.__name__ != "ExperimentConfig" or not file_names_our_tuner(Path(path)):
        return load(kind, path)
    from ppo_tuner.integrations.nni.config import read_nni_config

    return read_nni_config(Path(path))[0]


def _with_exact_space(profile: Any, address: str) -> Any:
    """A profile that replaces the space, with its floats kept."""
    if "SEARCH_SPACE" not in address or not names_our_tuner(profile["params"]):
        return profile
    from ppo_tuner.integrations.nni.floats import with_exact_options

    space = with_exact_options(profile["params"]["searchSpace"])
    return profile | {"params": profile["params"] | {"searchSpace": space}}


def _put(put: Any, port: int, api: str, data: Any, *values: Any, **options: Any) -> Any:
    return put(port, api, _with_exact_space(data, api), *values, **options)


def _put_for_nnictl(put: Any, url: str, data: str, *values: Any, **options: Any) -> Any:
    return put(url, json.dumps(_with_exact_space(json.loads(data), url)), *values, **options)


def _create(create: Any, arguments: Any) -> None:
    """`nnictl create`, whose own would read the file as YAML 1.1 first."""
    if not file_names_our_tuner(path := Path(arguments.config)):
        create(arguments)
        return
    from nni.experiment import Experiment, RunMode

    from ppo_tuner.integrations.nni.config import read_nni_config

    experiment = Experiment(read_nni_config(path)[0])
    experiment.url_prefix = arguments.url_prefix
    mode = RunMode.Foreground if arguments.foreground else RunMode.Detach
    experiment.start(arguments.port, arguments.debug, mode)
    if not arguments.foreground:
        print(f"To stop it: nnictl stop {experiment.id}")
        print(f"For a report: ppo-tuner report {experiment.id}")
    elif not experiment._wait_completion():
        raise InputError(f"The experiment failed. Its logs are in {_folder(experiment) / 'log'}.")


def _without_traceback(command: Any, arguments: Any) -> None:
    try:
        command(arguments)
    except InputError as error:
        sys.exit(f"Error: {error}")


def mend_module(module: ModuleType, prepare: Preparation) -> None:
    """Takes each of the modules that hook.py waits for, once it is loaded."""
    if module.__name__ == "nni":
        from nni.experiment import Experiment, ExperimentConfig, rest

        # Every nnictl command would begin with this warning, though our pin of setuptools holds.
        warnings.filterwarnings("ignore", "pkg_resources is deprecated", module=r"nni\.")
        _wrap(Experiment, "start", functools.partial(_start, prepare))
        _wrap(Experiment, "_start_nni_manager", _start_for_nas)
        _wrap(Experiment, "_start_logging", _start_logging)
        _wrap(rest, "put", _put)
        load = ExperimentConfig.load.__func__
        ExperimentConfig.load = classmethod(lambda kind, path: _load(load, kind, path))
    elif module.__name__.endswith("updater"):
        _wrap(module, "rest_put", _put_for_nnictl)
    else:
        _wrap(module, "create_experiment", _create)
        for command in "create_experiment", "resume_experiment", "view_experiment":
            _wrap(module, command, _without_traceback)
