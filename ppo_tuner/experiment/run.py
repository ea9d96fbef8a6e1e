"""The whole search: check the config, start NNI, follow the trials, and keep the best."""

import logging
import os
import shlex
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ppo_tuner.common.defaults import DATA_VARIABLE
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.checks import check_space, checked_trial, warn_of_edits
from ppo_tuner.experiment.finals import Finals
from ppo_tuner.experiment.folder import REPORT_NAME, TABLE_NAME, belongs, set_aside, sole_use
from ppo_tuner.experiment.progress import Progress
from ppo_tuner.experiment.record import EXPERIMENTS_NAME, Record, read_record, write_record
from ppo_tuner.experiment.winner import WINNER_NAME, Winner, read_winner, write_winner
from ppo_tuner.integrations.nni.config import Budget, Config, load_config, stored_config
from ppo_tuner.integrations.nni.database import read_experiment
from ppo_tuner.integrations.nni.diagnosis import failure, time_is_spent, why_it_ended
from ppo_tuner.integrations.nni.interpreter import check_command
from ppo_tuner.integrations.nni.manager import Manager, StartError, choose_port, trial_path
from ppo_tuner.integrations.nni.processes import kill_processes, marks
from ppo_tuner.integrations.nni.watch import watch
from ppo_tuner.storage.files import write_atomically
from ppo_tuner.study.table import as_csv
from ppo_tuner.study.trial import Trial, best_first
from ppo_tuner.trials.base import BuiltinTrial

_log = logging.getLogger(__name__)

_FINALISTS = 3


@dataclass(frozen=True)
class Options:
    """The options that `run` and `resume` share. None leaves one to its default."""

    out: Path
    trials: int | None
    duration: str | None
    port: int | None
    public: bool
    finalists: int | None
    say: Callable[[str], None]


@dataclass(frozen=True)
class Result:
    best: Trial
    winner: Winner | None = None  # for a built-in trial


def run_experiment(file: Path, data: Path | None, options: Options) -> Result:
    out, data = options.out.resolve(), data and data.resolve()
    config = load_config(file, Budget(options.trials, options.duration), out / EXPERIMENTS_NAME)
    check_command(config.service, trial_path())
    if builtin := checked_trial(config, data):
        check_space(config.space, builtin)
    with sole_use(options.out):
        _prepare(config, builtin, options)
        if builtin and not config.local:
            upload = out / "upload"
            if command := builtin.pack_for_workers(config.trial_command, upload):
                config.set_trial(command, upload)
        manager = Manager(config, options.port, options.public)
        if earlier := set_aside(options.out):
            options.say(f"The results that were in {options.out} are now in {earlier}.")
        write_record(out, Record(manager.folder, data, out, file.resolve(), config.digests))
        return _conduct(manager, builtin, data, options, known=0)


def resume_experiment(options: Options) -> Result:
    out, record = options.out, read_record(options.out)
    if not belongs(record, out):
        raise InputError(
            f"{out} is a copy of {record.folder}, or was moved from there. NNI stores full paths, "
            "so resume that folder, or move this one there. `ppo-tuner report` reads either."
        )
    with sole_use(out):
        config = stored_config(record.experiment, Budget(options.trials, options.duration))
        warn_of_edits(record)
        stored = read_experiment(record.experiment)
        wants_more = options.duration or (options.trials or 0) > stored.ended_jobs
        if wants_more and time_is_spent(config.duration, stored.seconds):
            raise InputError(
                f"The search has run for {stored.seconds}s, and its time budget is "
                f"{config.duration}. Give it a larger one with --duration, such as "
                f"--duration {2 * stored.seconds}s."
            )
        _prepare(config, builtin := checked_trial(config, record.data), options)
        manager = Manager(config, options.port, options.public, resumes=record.experiment)
        return _conduct(manager, builtin, record.data, options, stored.ended_jobs)


def _prepare(config: Config, builtin: BuiltinTrial | None, options: Options) -> None:
    choose_port(options.port, config)  # refuses a busy one before the long wait
    if builtin:
        builtin.prepare(options.say)
    elif options.finalists is not None:
        _log.warning("--finalists has no effect: only the built-in trials are trained again.")


def _conduct(
    manager: Manager, builtin: BuiltinTrial | None, data: Path | None, options: Options, known: int
) -> Result:
    """Runs the search to its result. `known` is how many trials had ended before a resume."""
    config, out = manager.config, options.out
    # It is gone while NNI runs, so that a kill cannot leave it beside trials that it never met.
    winner = read_winner(out)
    for name in WINNER_NAME, REPORT_NAME:
        (out / name).unlink(missing_ok=True)
    settled = known if winner else 0
    progress = Progress(out, builtin, config.maximize, config.max_trials, options.say, settled)
    try:
        _follow(manager, builtin.data if builtin else data, progress, options)
    finally:
        if winner and len(progress.trials) <= known:
            write_winner(out, winner)
        if len(progress.trials) >= max(known, 1):
            _keep_table(progress.trials, out)
    if not (ranked := best_first(progress.trials, config.maximize)):
        raise _all_failed(progress.trials, manager)
    if builtin is None:
        return Result(ranked[0])
    return _settle(ranked, manager, builtin, options)


def _follow(manager: Manager, data: Path | None, progress: Progress, options: Options) -> None:
    say = options.say
    try:
        with manager.running({DATA_VARIABLE: str(data)} if data else {}):
            say(f"Portal: {manager.rest.url}")
            if manager.public:
                say(
                    f"{'' if options.public else 'Workers must reach it. '}It listens on every "
                    "interface with no authentication: whoever reaches the port controls the "
                    "search."
                )
            for ended in watch(manager, say):
                progress.add(ended)
            count = len(progress.trials)
            reason = why_it_ended(manager, count)
            say(f"The search ended after {count} trial{'s' * (count != 1)}. {reason}")
    except (InputError, StartError) as error:
        cause = failure(manager, str(error)) if isinstance(error, StartError) else error
        command = f"ppo-tuner resume {shlex.quote(str(options.out))}"
        raise InputError(f"{cause}\nThe results so far are kept. To go on: {command}") from None


def _keep_table(trials: list[Trial], out: Path) -> None:
    """Only warns if it fails, so that a full disk does not hide the error that it has caused."""
    try:
        write_atomically(out / TABLE_NAME, as_csv(trials))
    except InputError as error:
        _log.warning("%s", error)


def _settle(
    ranked: list[Trial], manager: Manager, builtin: BuiltinTrial, options: Options
) -> Result:
    """Holds the finals, unless the folder has those of the same trials."""
    asked = options.finalists
    winner = read_winner(options.out)
    if winner and (asked is None or len(ranked[:asked]) == len(winner.finalists)):
        for trial in ranked:
            if trial.name == winner.trial:
                options.say("No trial is new, so the winner stands.")
                return Result(trial, winner)
    (options.out / WINNER_NAME).unlink(missing_ok=True)
    config, folder = manager.config, manager.folder
    at_once = min(config.concurrency, os.cpu_count() or 1)
    finals = Finals(
        builtin, config.maximize, folder / "finals", marks(folder), at_once, options.say
    )
    try:
        return Result(*finals.hold(ranked, _FINALISTS if asked is None else asked, options.out))
    finally:
        kill_processes(folder)


def _all_failed(failures: list[Trial], manager: Manager) -> InputError:
    if not failures:
        return InputError(f"No trial ran. The logs are in {manager.folder / 'log'}.")
    cause, count = Counter(trial.failure for trial in failures).most_common(1)[0]
    example = next(trial for trial in failures if trial.failure == cause)
    return InputError(
        f"All {len(failures)} trials failed, {count} of them so: {cause}\n"
        f"One's logs are in {example.folder}."
    )
