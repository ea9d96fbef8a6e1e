"""The engine that needs no NNI: a study in this process, and a runner for its trials."""

import dataclasses
import functools
import secrets
import time
from collections.abc import Callable
from pathlib import Path

from ppo_tuner.common.processes import kill_processes
from ppo_tuner.config.budget import TRIALS_SPENT, in_seconds, time_spent
from ppo_tuner.config.cluster import Cluster
from ppo_tuner.config.local import LocalConfig
from ppo_tuner.config.tuning import strategy_of
from ppo_tuner.experiment.engine import Engine, Options, Spent, gave_up
from ppo_tuner.experiment.local_records import RUN_EVENT, as_job, read_local_experiment
from ppo_tuner.experiment.local_runners import runner_maker
from ppo_tuner.experiment.progress import Progress
from ppo_tuner.study.core import StudyCore
from ppo_tuner.study.journal import JOURNAL_NAME, FileJournal
from ppo_tuner.study.ledger import Ask, Ledger
from ppo_tuner.study.running import Ending, run_trials
from ppo_tuner.study.trial import Trial
from ppo_tuner.trials.base import BuiltinTrial


class LocalEngine(Engine):
    """Its trials run on this machine, or `on_slurm`. It resumes the search in a `folder`."""

    def __init__(
        self, config: LocalConfig, options: Options, on_slurm: bool, folder: Path | None
    ) -> None:
        self._options = options
        self.folder = folder or config.experiments_folder / secrets.token_hex(4)
        if folder:
            stored = read_local_experiment(folder)
            self.spent = Spent(stored.ended_jobs, stored.seconds)
        cluster = options.cluster.over(config.cluster or Cluster()) if on_slurm else None
        self._config = dataclasses.replace(config.with_budget(options.budget), cluster=cluster)
        if options.port or options.public:
            options.say("Warning: --port and --public have no effect, as there is no portal.")

    @property
    def config(self) -> LocalConfig:
        return self._config

    def prepare(self, builtin: BuiltinTrial | None, data: Path | None) -> None:
        self._new_runner = runner_maker(self._config, builtin, data, self.folder)
        if builtin:
            builtin.prepare(self._options.say)
        self._config.store(self.folder)

    def search(self, progress: Progress) -> str:
        config, journal = self._config, FileJournal(self.folder / JOURNAL_NAME)
        study = StudyCore(
            config.space, config.arguments.study, strategy_of(config.arguments), journal
        )
        study.record(RUN_EVENT, time=time.time())
        shown: set[Trial] = set()

        def show(*trials: Trial) -> None:
            new = [t for t in trials if t.has_ended and not t.interrupted and t not in shown]
            shown.update(new)
            progress.add([as_job(trial, self.folder, config.objectives) for trial in new])

        show(*study.trials)
        left = config.max_trials and max(config.max_trials - len(shown), 0)
        seconds = in_seconds(config.duration) - self.spent.seconds if config.duration else None
        ask = functools.partial(study.ask, budget=config.max_trials)
        try:
            ending = self._run(study, ask, left, seconds, show)
        finally:
            show(*study.trials)  # those that ended just as it was interrupted
        if ending.gave_up:
            return gave_up(len(ending.failures))
        if ending.is_spent:
            return study.why_spent
        is_spent = config.max_trials and len(shown) >= config.max_trials
        return TRIALS_SPENT if is_spent else time_spent(config.duration)

    def repeat(self, ledger: Ledger, ask: Ask) -> None:
        self._run(ledger, ask, None, None, lambda trial: None)

    def _run(
        self,
        ledger: Ledger,
        ask: Ask,
        trials: int | None,
        seconds: int | None,
        on_end: Callable[[Trial], None],
    ) -> Ending:
        runner, adopted, say = self._new_runner(), [], self._options.say
        if runner.slots < self._config.concurrency:
            say(f"There are GPUs for {runner.slots} at a time, so no more trials run at once.")
        # This command has the folder to itself, so whoever started these is gone.
        for trial in [trial for trial in ledger.trials if not trial.has_ended]:
            if runner.adopt(trial):
                adopted.append(trial)
            else:
                ledger.interrupt(trial, "the process that ran it was killed")
        if adopted:
            say(f"Following the jobs of trials {', '.join(trial.name for trial in adopted)}.")
        try:
            return run_trials(ledger, ask, runner, trials, seconds, on_end, adopted)
        finally:
            kill_processes(self.folder)  # what the trials have started
