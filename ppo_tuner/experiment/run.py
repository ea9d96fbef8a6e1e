"""The whole job: check, start NNI, follow the trials, and keep the best."""

import json
import logging
import os
import shlex
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from ppo_tuner.common.defaults import DATA_VARIABLE
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.finals import Finalist, Training, hold_finals
from ppo_tuner.experiment.folder import REPORT_NAME, TABLE_NAME, belongs, set_aside, sole_use
from ppo_tuner.experiment.own import OwnTrials
from ppo_tuner.experiment.record import EXPERIMENTS_NAME, Record, read_record, write_record
from ppo_tuner.experiment.table import as_csv
from ppo_tuner.experiment.winner import (
    MODEL_NAME,
    PARAMETERS_NAME,
    WINNER_NAME,
    Winner,
    read_winner,
    write_winner,
)
from ppo_tuner.integrations.nni.config import (
    DIALOGUE_TRIAL,
    GYM_TRIAL,
    Budget,
    Job,
    changed_entries,
    load_job,
    stored_job,
)
from ppo_tuner.integrations.nni.database import read_history
from ppo_tuner.integrations.nni.diagnosis import failure, time_is_spent, why_it_ended
from ppo_tuner.integrations.nni.interpreter import check_command
from ppo_tuner.integrations.nni.jobs import Outcome, best_first
from ppo_tuner.integrations.nni.manager import Manager, StartError, choose_port, trial_path
from ppo_tuner.integrations.nni.processes import kill_processes, marks
from ppo_tuner.integrations.nni.rest import ENDED
from ppo_tuner.integrations.nni.watch import watch
from ppo_tuner.storage.files import write_atomically
from ppo_tuner.trials.script import MODEL_FOLDER

__all__ = ["Budget", "Options", "Result", "resume_experiment", "run_experiment"]

_log = logging.getLogger(__name__)

_FINALISTS = 3
_SCORE = attrgetter("score")


@dataclass(frozen=True)
class Options:
    out: Path
    budget: Budget
    port: int | None
    public: bool
    finalists: int | None
    say: Callable[[str], None]


@dataclass(frozen=True)
class Result:
    best: Outcome
    winner: Winner | None = None  # for our own trials


def run_experiment(config: Path, data: Path | None, options: Options) -> Result:
    out = options.out.resolve()
    job, data = load_job(config, options.budget, out / EXPERIMENTS_NAME), data and data.resolve()
    check_command(job.service, trial_path())
    own = _own_trials(job, data)
    if own:
        own.check_space()
    with sole_use(options.out):
        _prepare(job, own, options)
        if own and not job.local:
            own.pack_for_workers(out / "upload")
        manager = Manager(job, options.port, options.public)
        if earlier := set_aside(options.out):
            options.say(f"The results that were in {options.out} are now in {earlier}.")
        write_record(out, Record(manager.folder, data, out, config.resolve(), job.digests))
        return _conduct(manager, own, data, options)


def resume_experiment(options: Options) -> Result:
    out, record = options.out, read_record(options.out)
    if not belongs(record, out):
        raise InputError(
            f"{out} is a copy of {record.folder}, or was moved from there. NNI stores full paths, "
            "so resume that folder, or move this one there. `ppo-tuner report` reads either."
        )
    with sole_use(out):
        job = stored_job(record.experiment, options.budget)
        if record.config and record.digests:
            _warn_of_changes(record.config, changed_entries(record.config, record.digests))
        history = read_history(record.experiment)
        duration = job.config.max_experiment_duration
        ended = sum(each.status in ENDED for each in history.outcomes)
        wants_more = options.budget.duration or (options.budget.trials or 0) > ended
        if wants_more and time_is_spent(duration, history.seconds):
            raise InputError(
                f"The search has run for {history.seconds}s, and its time budget is {duration}. "
                f"Give it a larger one with --duration, such as --duration {2 * history.seconds}s."
            )
        own = _own_trials(job, record.data)
        _prepare(job, own, options)
        manager = Manager(job, options.port, options.public, resumes=record.experiment)
        return _conduct(manager, own, record.data, options, ended)


def _warn_of_changes(config: Path, keys: list[str]) -> None:
    if keys:
        _log.warning(
            "%s has changed in %s, but a resumed search keeps the config and the search space "
            "that it began with. To use the new ones, start a new search: ppo-tuner run %s. "
            "--trials and --duration change this one's budgets.",
            *(config, ", ".join(keys), shlex.quote(str(config))),
        )


def _own_trials(job: Job, data: Path | None) -> OwnTrials | None:
    """Their imports take seconds."""
    if job.own_trial == DIALOGUE_TRIAL:
        from ppo_tuner.experiment.dialogues import Dialogues

        return Dialogues(job, data)
    if job.own_trial == GYM_TRIAL:
        from ppo_tuner.experiment.controls import Controls

        return Controls(job)
    return None


def _prepare(job: Job, own: OwnTrials | None, options: Options) -> None:
    choose_port(options.port, job)  # refuses a busy one before the long wait
    if own:
        own.prepare(options.say)
    elif options.finalists is not None:
        _log.warning("--finalists has no effect: only the built-in trials are trained again.")


def _conduct(
    manager: Manager, own: OwnTrials | None, data: Path | None, options: Options, known: int = 0
) -> Result:
    """`known` is how many trials had ended before a resume."""
    out, data = options.out, own.data if own else data
    # It is gone while NNI runs, so that a kill cannot leave it beside trials that it never met.
    winner = read_winner(out)
    for name in WINNER_NAME, REPORT_NAME:
        (out / name).unlink(missing_ok=True)
    outcomes: list[Outcome] = []
    try:
        with manager.running({DATA_VARIABLE: str(data)} if data else {}):
            _follow(manager, own, options, outcomes, settled=known if winner else 0)
    except (InputError, StartError) as error:
        cause = failure(manager, str(error)) if isinstance(error, StartError) else error
        advice = f"The results so far are kept. To go on: ppo-tuner resume {shlex.quote(str(out))}"
        raise InputError(f"{cause}\n{advice}") from None
    finally:
        if winner and len(outcomes) <= known:
            write_winner(out, winner)
        if len(outcomes) >= max(known, 1):
            _keep_table(outcomes, out)
    if not (ranked := best_first(outcomes, _SCORE, manager.job.maximize)):
        raise _all_failed(outcomes, manager)
    if own is None:
        return Result(ranked[0])
    if winner and len(outcomes) == known:
        is_asked = options.finalists is None or len(ranked[: options.finalists]) == len(
            winner.finalists
        )
        if is_asked and (kept := [each for each in ranked if each.job == winner.trial]):
            options.say("No trial is new, so the winner stands.")
            return Result(kept[0], winner)
    try:
        return _settle(ranked, manager, own, options)
    finally:
        kill_processes(manager.folder)


def _keep_table(outcomes: list[Outcome], out: Path) -> None:
    """A full disk must not hide the error that it has caused."""
    try:
        write_atomically(out / TABLE_NAME, as_csv(outcomes))
    except InputError as error:
        _log.warning("%s", error)


def _follow(
    manager: Manager, own: OwnTrials | None, options: Options, outcomes: list[Outcome], settled: int
) -> None:
    """`out` holds the best so far at every moment, so an interrupted run leaves it too.

    While no more than `settled` trials have ended, it holds the winner of their finals.
    """
    job, say = manager.job, options.say
    say(f"Portal: {manager.rest.url}")
    if manager.public:
        say(
            f"{'' if options.public else 'Workers must reach it. '}It listens on every "
            "interface with no authentication: whoever reaches the port controls the search."
        )
    best: list[Outcome] = []
    kept = None
    for ended in watch(manager, say):
        for outcome in ended:
            outcomes.append(outcome)
            best = best_first([*best, outcome], _SCORE, job.maximize)[:1]
            label = f"[{len(outcomes)}/{job.config.max_trial_number or '?'}] trial {outcome.job}"
            if outcome.score is None:
                say(f"{label} has no score: {outcome.cause}")
            else:
                say(f"{label} scored {outcome.score:.4g}; best so far {best[0].score:.4g}")
        if best and best[0] is not kept and len(outcomes) > settled:
            _keep_parameters(kept := best[0], options.out)
            if own:
                own.keep_model(kept.folder / MODEL_FOLDER, options.out / MODEL_NAME)
    count = f"{len(outcomes)} trial{'s' * (len(outcomes) != 1)}"
    say(f"The search ended after {count}. {why_it_ended(manager, len(outcomes))}")


def _keep_parameters(best: Outcome, out: Path) -> None:
    text = json.dumps(best.parameters, indent=2)
    write_atomically(out / PARAMETERS_NAME, f"{text}\n".encode())


def _settle(ranked: list[Outcome], manager: Manager, own: OwnTrials, options: Options) -> Result:
    """Pick the winner as the trials were scored, and only then score it on what is untouched."""
    train = own.trainer(manager.folder / "finals", marks(manager.folder))
    best, tests, model = ranked[0], {}, options.out / MODEL_NAME
    fresh: list[Training] = []
    finalists: list[Finalist] = []
    maximize = manager.job.maximize
    (options.out / WINNER_NAME).unlink(missing_ok=True)
    if chosen := ranked[: _FINALISTS if options.finalists is None else options.finalists]:
        options.say(f"Retraining the best {len(chosen)} on fresh seeds, and the defaults.")
        at_once = min(manager.job.config.trial_concurrency, os.cpu_count() or 1)
        finalists, defaults = hold_finals(chosen, train, at_once)
        for each in finalists:
            options.say(f"Trial {each.trial.job}: {each.trial.score:.4g}, then {each.score:.4g}")
        best, fresh = best_first(finalists, _SCORE, maximize)[0]
        tests["default settings"] = own.test(defaults.model)
    first = Training(best.score or 0, best.folder / MODEL_FOLDER)
    if not own.keep_model(best_first([*fresh, first], _SCORE, maximize)[0].model, model):
        options.say("The best model is not on this machine. Training it again from its seed.")
        own.keep_model(train(best.parameters, 0, best.job).model, model)
    _keep_parameters(best, options.out)
    tests = {"winner": own.test(model)} | tests
    scores = {each.trial.job: [training.score for training in each.fresh] for each in finalists}
    write_winner(options.out, winner := Winner(best.job, scores, tests))
    return Result(best, winner)


def _all_failed(failures: list[Outcome], manager: Manager) -> InputError:
    if not failures:
        return InputError(f"No trial ran. The logs are in {manager.folder / 'log'}.")
    cause, count = Counter(outcome.cause for outcome in failures).most_common(1)[0]
    example = next(outcome for outcome in failures if outcome.cause == cause)
    return InputError(
        f"All {len(failures)} trials failed, {count} of them so: {cause}\n"
        f"One's logs are in {example.folder}."
    )
