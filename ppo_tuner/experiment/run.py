"""The whole job: check, start NNI, follow the trials, and keep the best."""

import json
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ppo_tuner.defaults import DATA_VARIABLE
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.finals import Finalist, Training, hold_finals
from ppo_tuner.experiment.job import DIALOGUE_TRIAL, GYM_TRIAL, Job, load_job, stored_job
from ppo_tuner.experiment.manager import Manager, choose_port, kill_processes, trial_path
from ppo_tuner.experiment.own import OwnTrials
from ppo_tuner.experiment.record import Record, read_record, sole_use, write_record
from ppo_tuner.experiment.table import as_csv
from ppo_tuner.experiment.watch import Outcome, best_first, watch
from ppo_tuner.experiment.winner import (
    MODEL_NAME,
    PARAMETERS_NAME,
    WINNER_NAME,
    Winner,
    write_winner,
)
from ppo_tuner.files import write_atomically
from ppo_tuner.trials.options import MODEL_FOLDER
from ppo_tuner.tuner.interpreter import check_command


@dataclass(frozen=True)
class Options:
    out: Path
    trials: int | None
    port: int | None
    public: bool
    finalists: int
    say: Callable[[str], None]


@dataclass(frozen=True)
class Result:
    best: Outcome
    winner: Winner | None = None  # for our own trials


def run_experiment(config: Path, data: Path | None, options: Options) -> Result:
    out = options.out.resolve()
    job, data = load_job(config, options.trials, out / "nni"), data and data.resolve()
    check_command(job.service, trial_path())
    port = choose_port(options.port, job)
    own = _own_trials(job, data)
    if own:
        own.check_space()
    with sole_use(out):
        if own and not job.local:
            own.pack_for_workers(out / "upload")
        manager = Manager(job, port, options.public)
        write_record(out, Record(manager.folder, data))
        return _conduct(manager, own, data, options)


def resume_experiment(options: Options) -> Result:
    record = read_record(options.out)
    with sole_use(options.out):
        job = stored_job(record.experiment, options.trials)
        own = _own_trials(job, record.data)
        kill_processes(record.experiment)  # what outlived a killed run would run beside the new
        port = choose_port(options.port, job)
        manager = Manager(job, port, options.public, resumes=record.experiment)
        return _conduct(manager, own, record.data, options)


def _own_trials(job: Job, data: Path | None) -> OwnTrials | None:
    """Their imports take seconds."""
    if job.own_trial == DIALOGUE_TRIAL:
        from ppo_tuner.experiment.dialogues import Dialogues

        return Dialogues(job, data)
    if job.own_trial == GYM_TRIAL:
        from ppo_tuner.experiment.controls import Controls

        return Controls(job)
    return None


def _conduct(
    manager: Manager, own: OwnTrials | None, data: Path | None, options: Options
) -> Result:
    if own:
        data = own.data
        own.prepare(options.say)
    (options.out / WINNER_NAME).unlink(missing_ok=True)
    outcomes: list[Outcome] = []
    try:
        with manager.running({DATA_VARIABLE: str(data)} if data else {}):
            _follow(manager, own, options, outcomes)
    finally:
        if outcomes:
            write_atomically(options.out / "trials.csv", as_csv(outcomes))
    if not (ranked := best_first(outcomes, manager.job.maximize)):
        raise _all_failed(outcomes, manager)
    if own is None:
        return Result(ranked[0])
    try:
        return _settle(ranked, manager, own, options)
    finally:
        kill_processes(manager.folder)


def _follow(
    manager: Manager, own: OwnTrials | None, options: Options, outcomes: list[Outcome]
) -> None:
    """`out` holds the best so far at every moment, so an interrupted run leaves it too."""
    job, say, best = manager.job, options.say, None
    say(f"Portal: {manager.rest.url}")
    if manager.public:
        say(
            f"{'' if options.public else 'Workers must reach it. '}It listens on every "
            "interface with no authentication: whoever reaches the port controls the search."
        )
    for outcome in watch(manager):
        outcomes.append(outcome)
        label = f"[{len(outcomes)}/{job.config.max_trial_number or '?'}] trial {outcome.job}"
        if outcome.score is None:
            say(f"{label} has no score: {outcome.cause}")
            continue
        if best is None or (outcome.score > best if job.maximize else outcome.score < best):
            best = outcome.score
            _keep_parameters(outcome, options.out)
            if own:
                own.keep_model(outcome.folder / MODEL_FOLDER, options.out / MODEL_NAME)
        say(f"{label} scored {outcome.score:.4g}; best so far {best:.4g}")


def _keep_parameters(best: Outcome, out: Path) -> None:
    text = json.dumps(best.parameters, indent=2)
    write_atomically(out / PARAMETERS_NAME, f"{text}\n".encode())


def _settle(ranked: list[Outcome], manager: Manager, own: OwnTrials, options: Options) -> Result:
    """Pick the winner as the trials were scored, and only then score it on what is untouched."""
    train = own.trainer(manager.folder / "finals", manager.mark)
    best, tests, model = ranked[0], {}, options.out / MODEL_NAME
    fresh: list[Training] = []
    finalists: list[Finalist] = []
    if chosen := ranked[: options.finalists]:
        options.say(f"Retraining the best {len(chosen)} on fresh seeds, and the defaults.")
        at_once = min(manager.job.config.trial_concurrency, os.cpu_count() or 1)
        finalists, defaults = hold_finals(chosen, train, at_once)
        for each in finalists:
            options.say(f"Trial {each.trial.job}: {each.trial.score:.4g}, then {each.score:.4g}")
        best, fresh = max(finalists, key=lambda each: each.score)
        tests["default settings"] = own.test(defaults.model)
    first = Training(best.score or 0, best.folder / MODEL_FOLDER)
    if not own.keep_model(max([*fresh, first], key=lambda each: each.score).model, model):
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
