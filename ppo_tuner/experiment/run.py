"""The whole search: check the config, run the trials, and keep the best."""

import contextlib
import logging
import os
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ppo_tuner.errors import InputError
from ppo_tuner.experiment.checks import check_space, checked_trial, warn_of_edits
from ppo_tuner.experiment.engine import Engine, Options
from ppo_tuner.experiment.finals import Finals, distinct, repeat_own_trial
from ppo_tuner.experiment.folder import REPORT_NAME, TABLE_NAME, belongs, set_aside, sole_use
from ppo_tuner.experiment.nni_engine import NNIEngine
from ppo_tuner.experiment.progress import Progress
from ppo_tuner.experiment.record import FINALS_NAME, Record, read_record, write_record
from ppo_tuner.experiment.winner import WINNER_NAME, Winner, read_winner, write_winner
from ppo_tuner.integrations.nni.budget import time_is_spent
from ppo_tuner.integrations.nni.processes import kill_processes, marks
from ppo_tuner.storage.files import write_atomically
from ppo_tuner.study.table import as_csv
from ppo_tuner.study.trial import Trial, TrialState, best_first
from ppo_tuner.trials.base import BuiltinTrial

_log = logging.getLogger(__name__)

_FINALISTS = 3  # of a built-in trial


@dataclass(frozen=True)
class Result:
    best: Trial
    winner: Winner | None  # None for a user's trial that had no finals


def run_experiment(file: Path, data: Path | None, options: Options) -> Result:
    out, data = options.out.resolve(), data and data.resolve()
    engine = NNIEngine(file, options, resumes=False)
    if builtin := checked_trial(engine.config, data):
        check_space(engine.config.space, builtin)
    with sole_use(options.out):
        engine.prepare(builtin, data)
        if earlier := set_aside(options.out):
            options.say(f"The results that were in {options.out} are now in {earlier}.")
        write_record(out, Record(engine.folder, data, out, file.resolve(), engine.config.digests))
        return _conduct(engine, builtin, options)


def resume_experiment(options: Options) -> Result:
    out, record = options.out, read_record(options.out)
    if not belongs(record, out):
        raise InputError(
            f"{out} is a copy of {record.folder}, or was moved from there. A search stores full "
            "paths, so resume that folder, or move this one there. `ppo-tuner report` reads either."
        )
    with sole_use(out):
        engine = NNIEngine(record.experiment, options, resumes=True)
        warn_of_edits(record)
        config, spent, asked = engine.config, engine.spent, options.budget
        wants_more = asked.duration or (asked.trials or 0) > spent.trials
        if wants_more and time_is_spent(config.duration, spent.seconds):
            raise InputError(
                f"The search has run for {spent.seconds}s, and its time budget is "
                f"{config.duration}. Give it a larger one with --duration, such as "
                f"--duration {2 * spent.seconds}s."
            )
        engine.prepare(builtin := checked_trial(config, record.data), record.data)
        return _conduct(engine, builtin, options)


@contextlib.contextmanager
def _resumable(out: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        command = f"ppo-tuner resume {shlex.quote(str(out))}"
        raise InputError(f"{error}\nThe results so far are kept. To go on: {command}") from None


def _conduct(engine: Engine, builtin: BuiltinTrial | None, options: Options) -> Result:
    """Runs the search to its result."""
    config, out, known = engine.config, options.out, engine.spent.trials
    # It is gone while trials run, so that a kill cannot leave it beside some that it never met.
    winner = read_winner(out)
    for name in WINNER_NAME, REPORT_NAME:
        (out / name).unlink(missing_ok=True)
    settled = known if winner else 0
    progress = Progress(out, builtin, config.maximize, config.max_trials, options.say, settled)
    try:
        with _resumable(out):
            reason = engine.search(progress)
    finally:
        if winner and len(progress.trials) <= known:
            write_winner(out, winner)
        if len(progress.trials) >= max(known, 1):
            _keep_table(progress.trials, out)
    count = len(progress.trials)
    options.say(f"The search ended after {count} trial{'s' * (count != 1)}. {reason}")
    if not (ranked := best_first(progress.trials, config.maximize)):
        raise _no_score(progress.trials, engine.folder)
    return _settle(distinct(ranked), engine, builtin, options, had=winner)


def _keep_table(trials: list[Trial], out: Path) -> None:
    """Only warns if it fails, so that a full disk does not hide the error that it has caused."""
    try:
        write_atomically(out / TABLE_NAME, as_csv(trials))
    except InputError as error:
        _log.warning("%s", error)


def _settle(
    ranked: list[Trial],
    engine: Engine,
    builtin: BuiltinTrial | None,
    options: Options,
    had: Winner | None,
) -> Result:
    """Holds the finals, unless the folder has those of the same trials. It `had` earlier ones."""
    asked, out, config = options.finalists, options.out, engine.config
    winner = read_winner(out)
    if winner and (asked is None or len(ranked[:asked]) == len(winner.finalists)):
        for trial in ranked:
            if trial.name == winner.trial:
                options.say("No trial is new, so the winner stands.")
                return Result(trial, winner)
    (out / WINNER_NAME).unlink(missing_ok=True)
    if builtin is None:
        # A user's trial may be dear, so it is repeated only on request, now or earlier.
        count = len(had.finalists) if had and asked is None else asked or 0
        with _resumable(out):
            repeat, say = engine.repeat, options.say
            return Result(*repeat_own_trial(ranked, count, repeat, config.maximize, out, say))
    folder, at_once = engine.folder, min(config.concurrency, os.cpu_count() or 1)
    finals = Finals(
        builtin, config.maximize, folder / FINALS_NAME, marks(folder), at_once, options.say
    )
    try:
        return Result(*finals.hold(ranked, _FINALISTS if asked is None else asked, out))
    finally:
        kill_processes(folder)


def _no_score(trials: list[Trial], logs: Path) -> InputError:
    if not trials:
        return InputError(f"No trial ran. The search's records are in {logs}.")
    if not (failures := [trial for trial in trials if trial.state is TrialState.FAILED]):
        return InputError(
            f"All {len(trials)} trials were pruned, so none has a score. Loosen the assessor."
        )
    cause, count = Counter(trial.failure for trial in failures).most_common(1)[0]
    example = next(trial for trial in failures if trial.failure == cause)
    but = f" but the {pruned} pruned" if (pruned := len(trials) - len(failures)) else ""
    return InputError(
        f"All {len(trials)} trials{but} failed, {count} of them so: {cause}\n"
        f"One's logs are in {example.folder}."
    )
