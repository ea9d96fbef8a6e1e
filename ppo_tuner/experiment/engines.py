"""Opens an engine by its name. NNI's adapter is imported only for what needs it."""

from pathlib import Path
from typing import Any

from ppo_tuner.config.local import load_local_config, stored_local_config
from ppo_tuner.config.presence import needs_nni
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.engine import Engine, Options
from ppo_tuner.experiment.local_engine import LocalEngine
from ppo_tuner.experiment.record import LOCAL, NNI, SLURM


def from_older_format(config: dict[Any, Any]) -> dict[str, Any]:
    from ppo_tuner.integrations.nni import older_format

    return older_format.from_older_format(config)


def check_engine(name: str, options: Options, instead: str) -> None:
    """`instead` says what to do if NNI is absent."""
    if name != SLURM and (given := options.cluster.given()):
        raise InputError(f"--{next(iter(given))} is for `--engine slurm`, and this is `{name}`.")
    if name == NNI:
        with needs_nni("`--engine nni`", instead):
            pass


def open_engine(name: str, source: Path, options: Options, resumes: bool) -> Engine:
    """Reads and checks a config file or, if it `resumes`, the folder of a stopped search."""
    if name == NNI:
        from ppo_tuner.experiment.nni_engine import NNIEngine

        return NNIEngine(source, options, resumes)
    if resumes:
        return LocalEngine(stored_local_config(source), options, name == SLURM, source)
    config = load_local_config(source, options.out.resolve() / LOCAL, from_older_format)
    return LocalEngine(config, options, name == SLURM, None)
