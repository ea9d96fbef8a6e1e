"""The engine that starts NNI's manager. It takes any tuner, trial and training service."""

from collections.abc import Callable
from pathlib import Path

from ppo_tuner.common.defaults import DATA_VARIABLE
from ppo_tuner.common.portal import OPEN_PORTAL
from ppo_tuner.experiment.engine import Engine, Options, Spent
from ppo_tuner.experiment.progress import Progress
from ppo_tuner.experiment.record import FINALS_NAME, NNI
from ppo_tuner.integrations.nni.config import Config, load_config, stored_config
from ppo_tuner.integrations.nni.database import read_experiment
from ppo_tuner.integrations.nni.diagnosis import failure, why_it_ended
from ppo_tuner.integrations.nni.interpreter import check_command, ours_first
from ppo_tuner.integrations.nni.manager import Manager, StartError, choose_port
from ppo_tuner.integrations.nni.server import check_reach
from ppo_tuner.integrations.nni.watch import watch
from ppo_tuner.study.failures import all_fail_alike
from ppo_tuner.study.ledger import Ledger
from ppo_tuner.study.owners import this_process
from ppo_tuner.study.trial import Trial
from ppo_tuner.trials.base import BuiltinTrial


def pack_for_workers(builtin: BuiltinTrial, config: Config, upload: Path) -> None:
    """Has NNI upload to remote workers only what the trial needs."""
    if not config.local and (command := builtin.pack_for_workers(config.trial_command, upload)):
        config.set_trial(command, upload)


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
        check_reach(self._config.nni, options.public)

    @property
    def config(self) -> Config:
        return self._config

    def prepare(self, builtin: BuiltinTrial | None, data: Path | None) -> None:
        config, options = self._config, self._options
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

    def repeat(self, ledger: Ledger, ask: Callable[..., Trial | None]) -> None:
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
                        return f"It gave up, as the last {len(trials) - known} all failed alike."
                return why_it_ended(manager, len(trials))
        except StartError as error:
            raise failure(manager, str(error)) from None
