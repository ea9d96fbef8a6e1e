"""The engine that starts NNI's manager. It takes any tuner, trial and training service."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from ppo_tuner.common.defaults import DATA_VARIABLE
from ppo_tuner.common.portal import OPEN_PORTAL
from ppo_tuner.common.processes import marks, ours_first
from ppo_tuner.experiment.engine import Engine, Options, Spent, gave_up
from ppo_tuner.experiment.progress import Progress
from ppo_tuner.experiment.record import FINALS_NAME, NNI
from ppo_tuner.integrations.nni.config import Config, load_config, stored_config
from ppo_tuner.integrations.nni.database import read_experiment
from ppo_tuner.integrations.nni.diagnosis import failure, why_it_ended
from ppo_tuner.integrations.nni.interpreter import check_command
from ppo_tuner.integrations.nni.manager import Manager, StartError, choose_port
from ppo_tuner.integrations.nni.server import check_reach
from ppo_tuner.integrations.nni.watch import watch
from ppo_tuner.study.failures import all_fail_alike
from ppo_tuner.study.ledger import Ask, Ledger
from ppo_tuner.study.owners import this_process
from ppo_tuner.study.runners.workers import Workers
from ppo_tuner.study.running import end_abandoned, run_trials
from ppo_tuner.study.trial import Trial
from ppo_tuner.trials.base import BuiltinTrial
from ppo_tuner.trials.command.placeholders import check_placeholders
from ppo_tuner.trials.command.script import is_wrapped, script_of
from ppo_tuner.trials.objective import BuiltinObjective


def pack_for_workers(builtin: BuiltinTrial, config: Config, upload: Path) -> None:
    """Has NNI upload to remote workers only what the trial needs."""
    if not config.local and (command := builtin.pack_for_workers(config.trial_command, upload)):
        config.set_trial(command, upload)


def wrap_placeholders(config: Config) -> None:
    """Has NNI run a command with placeholders through our module, which fills them."""
    script = script_of(config.trial_command, config.written_space, config.objectives)
    if script.is_shell:
        return
    if not config.local:  # its workers have their own programs, and their own Python
        check_placeholders(script.words, config.written_space)
    else:
        script.check(config.written_space, config.trial_folder, ours_first())
    if not is_wrapped(config.trial_command):
        python = sys.executable if config.local else "python"
        config.set_trial(script.as_trial_command(python), config.trial_folder)


class NNIEngine(Engine):
    def __init__(self, source: Path, options: Options, resumes: bool) -> None:
        self._options, self._resumes = options, source if resumes else None
        if resumes:
            self._config = stored_config(source, options.budget)
            stored = read_experiment(source)
            self.spent = Spent(stored.ended_jobs, stored.seconds)
        else:
            self._config = load_config(source, options.budget, options.out.resolve() / NNI)
            check_command(self._config.service, ours_first())
            wrap_placeholders(self._config)
        check_reach(self._config.nni, options.public)

    @property
    def config(self) -> Config:
        return self._config

    def prepare(self, builtin: BuiltinTrial | None, data: Path | None) -> None:
        config, options, self._builtin = self._config, self._options, builtin
        choose_port(options.port, config)  # refuses a busy one before the long wait
        if builtin:
            builtin.prepare(options.say)
        if builtin and not self._resumes:
            pack_for_workers(builtin, config, options.out.resolve() / "upload")
        data = builtin.data if builtin else data
        self._variables = {DATA_VARIABLE: str(data or "")}
        self._manager = Manager(config, options.port, options.public, self._resumes)
        self.folder = self._manager.folder

    def search(self, progress: Progress) -> str:
        return self._follow(self._manager, progress.add)

    def repeat(self, ledger: Ledger, ask: Ask) -> None:
        if builtin := self._builtin:  # in warm workers here, whatever the training service
            watched, slots = self._config.objectives.names[0], self._config.concurrency
            objective = BuiltinObjective(type(builtin), builtin.arguments, builtin.folder, watched)
            variables = marks(self.folder) | {DATA_VARIABLE: ""}  # the data is in the arguments
            workers = Workers(objective, min(slots, os.cpu_count() or 1), variables)
            run_trials(ledger, ask, workers, None, None, lambda trial: False)
        else:
            self._repeat_with_nni(ledger, ask)

    def _repeat_with_nni(self, ledger: Ledger, ask: Ask) -> None:
        end_abandoned(ledger)
        owner = this_process()
        waiting = {trial.given_seed: trial for trial in iter(lambda: ask(owner=owner), None)}

        def tell(jobs: list[Trial]) -> None:
            for job in jobs:
                if (trial := waiting.pop(job.given_seed, None)) is None:
                    continue  # a user has added it in the portal
                for step, value in job.intermediate_values.items():
                    ledger.report(trial.number, value, step)
                if job.value is None:
                    ledger.fail(trial, job.failure)
                else:
                    ledger.tell(trial, job.metrics or job.value)
                trial.job = job.job

        try:
            if waiting:
                config = self._config.repeating(list(waiting.values()), self.folder / FINALS_NAME)
                self._follow(Manager(config, self._options.port, self._options.public), tell)
        finally:
            for trial in waiting.values():
                ledger.interrupt(trial, "it was interrupted")

    def _follow(self, manager: Manager, take: Callable[[list[Trial]], None]) -> str:
        say, trials = self._options.say, []
        known = self.spent.trials  # their cause of failure may have been mended since
        try:
            with manager.running(self._variables):
                say(f"Portal: {manager.rest.url}")
                if self._options.public:
                    say(OPEN_PORTAL)
                for ended in watch(manager, say):
                    take(ended)
                    trials += ended
                    if manager is self._manager and all_fail_alike(trials[known:]):
                        return gave_up(len(trials) - known)
                return why_it_ended(manager, len(trials))
        except StartError as error:
            raise failure(manager, str(error)) from None
