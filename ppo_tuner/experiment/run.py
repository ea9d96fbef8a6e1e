"""The whole search: check the config, run the trials, and keep the best."""

import contextlib
import dataclasses
import functools
import logging
import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ppo_tuner.config.budget import time_is_spent
from ppo_tuner.config.notes import Notes, write_notes
from ppo_tuner.config.presence import why_absent
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.checks import check_space, checked_trial, warn_of_edits
from ppo_tuner.experiment.engine import Config, Engine, Options
from ppo_tuner.experiment.engines import check_engine, from_older_format, open_engine
from ppo_tuner.experiment.folder import (
    FRONT_NAME,
    REPORT_NAME,
    TABLE_NAME,
    belongs,
    set_aside,
    sole_use,
)
from ppo_tuner.experiment.progress import Progress
from ppo_tuner.experiment.record import (
    LOCAL,
    NNI,
    Record,
    read_record,
    relocated,
    write_record,
)
from ppo_tuner.experiment.settling import BuiltinSettling, settle_own_trial
from ppo_tuner.experiment.stored import bring_up_to_date
from ppo_tuner.experiment.winner import (
    DEFAULTS,
    MODEL_NAME,
    PARAMETERS_NAME,
    WINNER_NAME,
    Winner,
    read_winner,
    write_winner,
)
from ppo_tuner.report.columns import shown
from ppo_tuner.storage.files import write_atomically
from ppo_tuner.study.finals import Finals
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.outcome import HOPELESS
from ppo_tuner.study.table import as_csv
from ppo_tuner.study.trial import Trial, TrialState
from ppo_tuner.trials.base import TALK, BuiltinTrial
from ppo_tuner.trials.command.script import by_hand

_log = logging.getLogger(__name__)

_FINALISTS = 3  # of a built-in trial
_SEEDS = 2  # for each finalist, unless the tuner has finals of its own


@dataclasses.dataclass(frozen=True)
class Result:
    best: Trial
    winner: Winner
    objectives: Objectives
    front: list[Trial]  # the Pareto front; empty with one objective
    talk: str | None  # the command by which to talk to the winner, if it talks
    again: str | None  # the command that runs a script with its parameters


def run_experiment(
    file: Path, data: Path | None, name: str | None, options: Options, is_kept: bool = True
) -> Result:
    """`name` is the engine's, and None takes NNI wherever there is one.

    Unless the config's file `is_kept`, a resume does not look for edits to it.
    """
    out, data = options.out.resolve(), data and data.resolve()
    if name is None:
        name = LOCAL if (reason := why_absent()) else NNI
        if reason:
            options.say(f"NNI {reason}, so the local engine runs the trials.")
    check_engine(name, options, "Use `--engine local`.")
    engine = open_engine(name, file, options, resumes=False)
    if builtin := checked_trial(engine.config, data):
        check_space(engine.config.written_space, builtin)
    with sole_use(options.out):
        engine.prepare(builtin, data)
        if earlier := set_aside(options.out):
            options.say(f"The results that were in {options.out} are now in {earlier}.")
        digests, finalists = engine.config.digests, options.budget.finalists
        config = file.resolve() if is_kept else None
        record = Record(engine.folder, data, out, config, digests, name, finalists)
        write_notes(engine.folder, Notes(data))
        write_record(out, record)
        return _conduct(engine, builtin, options)


def resume_experiment(options: Options) -> Result:
    out, record = options.out, read_record(options.out)
    if not belongs(record, out):
        raise InputError(
            f"{out} is a copy of {record.folder}, and shares its search in {record.experiment}. "
            "Resume that folder. `ppo-tuner report` reads either."
        )
    check_engine(
        record.engine, options, f"It began the search in {out}, and no other can go on with it."
    )
    with sole_use(out):
        moved = functools.partial(relocated, old=record.folder, new=out)
        bring_up_to_date(record.experiment, record.data, moved)
        if options.budget.finalists is None:
            budget = dataclasses.replace(options.budget, finalists=record.finalists)
            options = dataclasses.replace(options, budget=budget)
        write_record(out, record._replace(folder=out.resolve(), finalists=options.budget.finalists))
        engine = open_engine(record.engine, record.experiment, options, resumes=True)
        warn_of_edits(record, from_older_format)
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
        if HOPELESS in str(error):  # a resume would keep the command and the metric
            raise
        command = f"ppo-tuner resume {shlex.quote(str(out))}"
        raise InputError(f"{error}\nThe results so far are kept. To go on: {command}") from None


def _conduct(engine: Engine, builtin: BuiltinTrial | None, options: Options) -> Result:
    """Runs the search to its result."""
    config, out, known = engine.config, options.out, engine.spent.trials
    objectives, has_front = config.objectives, len(config.objectives.names) > 1
    # It is gone while trials run, so that a kill cannot leave it beside some that it never met.
    winner = read_winner(out)
    for name in WINNER_NAME, REPORT_NAME:
        (out / name).unlink(missing_ok=True)
    settled = known if winner else 0
    progress = Progress(out, builtin, objectives, config.max_trials, options.say, settled, known)
    try:
        with _resumable(out):
            reason = engine.search(progress)
    finally:
        if winner and len(progress.trials) <= known:
            write_winner(out, winner)
        if len(progress.trials) >= max(known, 1):
            _keep_table(progress.trials, out / TABLE_NAME)
            if has_front and progress.front:
                _keep_table(progress.front, out / FRONT_NAME)
    count = len(progress.trials)
    options.say(f"The search ended after {count} {'trial' if count == 1 else 'trials'}. {reason}")
    if not progress.front:
        raise _no_winner(progress.trials, objectives, engine.folder, out)
    front = progress.front if has_front else []
    best, winner = _settle(progress.trials, engine, builtin, options, had=winner)
    commands = builtin.commands(out / MODEL_NAME, out / PARAMETERS_NAME) if builtin else {}
    again = by_hand(config.trial_command, config.written_space, objectives, best)
    return Result(best, winner, objectives, front, commands.get(TALK), again)


def _keep_table(trials: list[Trial], file: Path) -> None:
    """Only warns if it fails, so that a full disk does not hide the error that it has caused."""
    try:
        write_atomically(file, as_csv(trials))
    except InputError as error:
        _log.warning("%s", error)


def _settle(
    trials: list[Trial],
    engine: Engine,
    builtin: BuiltinTrial | None,
    options: Options,
    had: Winner | None,
) -> tuple[Trial, Winner]:
    """Holds the finals, unless the folder has those of the same trials. It `had` earlier ones."""
    asked, out, winner = options.budget.finalists, options.out, read_winner(options.out)
    is_enough = winner and (asked or 0) <= len(winner.finalists.keys() - {DEFAULTS})
    if winner and is_enough and (standing := winner.among(trials)):
        options.say("No trial is new, so the winner stands.")
        return standing, winner
    (out / WINNER_NAME).unlink(missing_ok=True)
    # A user's trial may be dear, so it is repeated only on request, now or earlier.
    usual = _FINALISTS if builtin else len(had.finalists) if had else 0
    finals = _finals(engine.config, asked, usual)
    with _resumable(out):
        if builtin is None:
            return settle_own_trial(trials, engine, finals, out, options.say)
        return BuiltinSettling(builtin, engine, out, options.say).settle(trials, finals)


def _finals(config: Config, asked: int | None, usual: int) -> Finals | None:
    """Those that the tuner was to hold, as far as the command's options do not say otherwise."""
    own = config.tuners_finals
    finals = (own and own.within(config.max_trials or 2 * own.trials)) or Finals(
        finalists=own.finalists if own else usual or 1, n_seeds=_SEEDS
    )
    if asked is None:
        return finals if own or usual else None
    return Finals(finalists=asked, n_seeds=finals.n_seeds) if asked else None


def _no_winner(trials: list[Trial], objectives: Objectives, logs: Path, out: Path) -> InputError:
    if complete := [trial for trial in trials if trial.value is not None]:
        constraints, folder = objectives.constraints, shlex.quote(str(out))
        found = zip(
            constraints.names, objectives.metrics(complete, constraints.names).T, strict=True
        )
        ranges = (f"{name} from {shown(each.min())} to {shown(each.max())}" for name, each in found)
        return InputError(
            f"None of the {len(complete)} complete trials meets {' and '.join(constraints.texts)}, "
            f"so there is no winner. They had {', and '.join(ranges)}.\n"
            f"`ppo-tuner report {folder}` shows them. Loosen the constraints, or run more with "
            f"`ppo-tuner resume {folder} --trials N`."
        )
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
