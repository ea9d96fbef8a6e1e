"""The engine that needs no NNI: a study in this process, and built-in trials in warm workers."""

import functools
import secrets
import time
from collections.abc import Callable
from pathlib import Path

from ppo_tuner.errors import InputError
from ppo_tuner.experiment.engine import Engine, Options, Spent
from ppo_tuner.experiment.local_records import RUN_EVENT, as_job, read_local_experiment
from ppo_tuner.experiment.progress import Progress
from ppo_tuner.experiment.record import LOCAL
from ppo_tuner.integrations.nni.budget import TRIALS_SPENT, in_seconds, time_spent
from ppo_tuner.integrations.nni.local_config import (
    LocalConfig,
    load_local_config,
    only_with_nni,
    stored_local_config,
)
from ppo_tuner.integrations.nni.opening import open_study
from ppo_tuner.integrations.nni.processes import kill_processes, marks
from ppo_tuner.study.ledger import Ledger
from ppo_tuner.study.outcome import Outcome
from ppo_tuner.study.running import end_abandoned, run_trials
from ppo_tuner.study.trial import Trial
from ppo_tuner.study.workers import Workers
from ppo_tuner.trials.base import BuiltinTrial
from ppo_tuner.trials.objective import BuiltinObjective
from ppo_tuner.trials.registry import is_plain_builtin


class _TimedWorkers(Workers):
    """These workers tell a death at the time limit from any other."""

    def __init__(self, objective: BuiltinObjective, slots: int, folder: Path) -> None:
        super().__init__(objective, slots, marks(folder))
        self._objective = objective

    def collect(self) -> list[tuple[Trial, Outcome]]:
        late = Outcome(failure="it was stopped by maxTrialDuration")
        return [
            (trial, late if outcome.failure and self._objective.has_timed_out(trial) else outcome)
            for trial, outcome in super().collect()
        ]


class LocalEngine(Engine):
    def __init__(self, source: Path, options: Options, resumes: bool) -> None:
        self._options = options
        if resumes:
            config, stored = stored_local_config(source), read_local_experiment(source)
            self.folder, self.spent = source, Spent(stored.ended_jobs, stored.seconds)
        else:
            config = load_local_config(source, options.out.resolve() / LOCAL)
            self.folder = config.experiments_folder / secrets.token_hex(4)
        self._config = config.with_budget(options.budget)
        if not is_plain_builtin(config.trial_command):
            raise only_with_nni(
                "A trialCommand other than a built-in trial's plain `python -m ...`",
                "Tune your own code with ppo_tuner.Study",
            )
        if options.port or options.public:
            options.say("Warning: --port and --public have no effect, as there is no portal.")

    @property
    def config(self) -> LocalConfig:
        return self._config

    def prepare(self, builtin: BuiltinTrial | None, data: Path | None) -> None:
        assert builtin is not None
        config = self._config
        builtin.prepare(self._options.say)
        self._objective = BuiltinObjective(
            type(builtin),
            builtin.arguments,
            config.trial_folder,
            config.objectives.names[0],
            config.prunes,
            in_seconds(config.trial_duration) if config.trial_duration else None,
        )
        config.store(self.folder)

    def search(self, progress: Progress) -> str:
        config = self._config
        study = open_study(config.space, config.arguments, str(self.folder)).study
        study.record(RUN_EVENT, time=time.time())
        end_abandoned(study)
        shown: set[Trial] = set()

        def show(*trials: Trial) -> None:
            new = [t for t in trials if t.has_ended and not t.interrupted and t not in shown]
            shown.update(new)
            progress.add([as_job(trial, self.folder, config.objectives) for trial in new])

        show(*study.trials)
        left = config.max_trials and max(config.max_trials - len(shown), 0)
        seconds = in_seconds(config.duration) - self.spent.seconds if config.duration else None
        workers = _TimedWorkers(self._objective, config.concurrency, self.folder)
        ask = functools.partial(study.ask, budget=config.max_trials)
        try:
            ending = run_trials(study, ask, workers, left, seconds, show)
        finally:
            kill_processes(self.folder)  # what the trials have started
            show(*study.trials)  # those that ended just as it was interrupted
        if ending.gave_up:
            return f"It gave up, as the last {len(ending.failures)} all failed alike."
        if ending.is_spent:
            return study.why_spent
        is_spent = config.max_trials and len(shown) >= config.max_trials
        return TRIALS_SPENT if is_spent else time_spent(config.duration)

    def repeat(self, ledger: Ledger, ask: Callable[..., Trial | None]) -> None:
        raise InputError("The local engine runs only built-in trials, which have their own finals.")
