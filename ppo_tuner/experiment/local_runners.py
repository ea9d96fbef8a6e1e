"""Makes the runner for a config's trials: workers on this machine, or Slurm's jobs."""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from ppo_tuner.common.defaults import DATA_VARIABLE
from ppo_tuner.common.processes import marks, ours_first
from ppo_tuner.config.budget import in_seconds
from ppo_tuner.config.cluster import Cluster
from ppo_tuner.config.local import LocalConfig
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.gpus import gpus_by_slot
from ppo_tuner.study.outcome import Objective, Outcome
from ppo_tuner.study.runners.base import Runner
from ppo_tuner.study.runners.slurm import Slurm
from ppo_tuner.study.runners.workers import Workers
from ppo_tuner.study.trial import Trial
from ppo_tuner.trials.base import BuiltinTrial
from ppo_tuner.trials.command.script import is_wrapped, script_of
from ppo_tuner.trials.objective import BuiltinObjective
from ppo_tuner.trials.registry import is_plain_builtin

_LATE = Outcome(failure="it was stopped by maxTrialDuration")
# Seconds in which a stopped script may save a checkpoint. Slurm kills it after 30.
_GRACE, _GRACE_IN_JOBS = 2.0, 25.0


class _SelfTimedWorkers(Workers):
    """These workers run a built-in trial, which ends itself when late and logs where it was."""

    def __init__(
        self, objective: BuiltinObjective, slots: int, variables: dict[str, str], gpus: list[str]
    ) -> None:
        super().__init__(objective, slots, variables, gpus=gpus)
        self._objective = objective

    def collect(self) -> list[tuple[Trial, Outcome]]:
        return [
            (trial, _LATE if outcome.failure and self._objective.has_timed_out(trial) else outcome)
            for trial, outcome in super().collect()
        ]


def runner_maker(
    config: LocalConfig, builtin: BuiltinTrial | None, data: Path | None, experiment: Path
) -> Callable[[], Runner]:
    """Raises InputError at once if no trial could run."""
    variables = {DATA_VARIABLE: str((builtin.data if builtin else data) or "")}
    if not is_wrapped(config.trial_command):  # `tune` runs a script as the user's shell would
        variables["PATH"] = ours_first()
    slots = config.concurrency
    seconds = in_seconds(config.trial_duration) if config.trial_duration else None
    objective = _objective(config, builtin, None if config.cluster else seconds, variables)
    if config.cluster:
        for program in "sbatch", "squeue", "scancel":
            if not shutil.which(program):
                raise InputError(f"`--engine slurm` needs {program}. Start it on a login node.")
        usual = Cluster(time=f"{seconds}s" if seconds else None, gpus=config.gpus)
        flags = config.cluster.over(usual).flags()
        return lambda: Slurm(objective, slots, flags, variables)
    gpus, variables = gpus_by_slot(config), variables | marks(experiment)

    if isinstance(objective, BuiltinObjective):
        return lambda: _SelfTimedWorkers(objective, slots, variables, gpus)
    return lambda: Workers(objective, slots, variables, seconds=seconds, late=_LATE, gpus=gpus)


def _objective(
    config: LocalConfig,
    builtin: BuiltinTrial | None,
    seconds: int | None,
    variables: dict[str, str],
) -> Objective:
    """A built-in trial is called in its worker, which saves the seconds of its imports."""
    watched, folder = config.objectives.names[0], config.trial_folder
    if builtin and is_plain_builtin(config.trial_command):
        kind = type(builtin)
        return BuiltinObjective(kind, builtin.arguments, folder, watched, config.prunes, seconds)
    if os.name != "posix":
        raise InputError(f"On {sys.platform}, commands run only with `--engine nni`.")
    from ppo_tuner.trials.command.objective import ScriptObjective  # it needs terminals

    script = script_of(config.trial_command, config.space, config.objectives)
    script.check(config.space, folder, variables.get("PATH"))
    grace = _GRACE_IN_JOBS if config.cluster else _GRACE
    return ScriptObjective(script, folder, watched, config.prunes, grace)
