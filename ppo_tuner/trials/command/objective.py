"""A script as the objective of a study, for a worker process or a Slurm job."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ppo_tuner.study.trial import Trial, TrialPruned
from ppo_tuner.trials.command.attempt import Assignment, Attempt
from ppo_tuner.trials.command.script import Script


@dataclass(frozen=True)
class ScriptObjective:
    script: Script
    code_folder: Path
    watched: str  # the metric that is reported on the way
    prunes: bool
    grace: float  # the seconds that a stopped script has to end

    def __call__(self, trial: Trial) -> Any:
        folder, host = trial.folder, trial.host
        assert folder is not None
        assert host is not None

        def stop_if_poor() -> None:
            if self.prunes and trial.should_prune():
                raise TrialPruned

        # A retry adds to the logs of its earlier attempts.
        with open(folder / "trial.stdout", "ab") as out, open(folder / "trial.stderr", "ab") as err:
            given = Assignment(
                trial.params,
                trial.given_seed or 0,
                trial.first_attempt.source,
                folder,
                self.code_folder,
                self.watched,
                logs=(out, err),
                report=functools.partial(host.report_all, trial.number),
                use_seed=lambda: trial.seed,
                checkpoint=stop_if_poor,
                grace=self.grace,
            )
            return Attempt(self.script, given).run()
