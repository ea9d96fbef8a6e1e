"""The whole job: check, start NNI, follow the trials, and keep the best."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ppo_tuner.defaults import DATA_VARIABLE
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.job import Job, load_job, stored_job
from ppo_tuner.experiment.manager import Manager, choose_port, kill_processes, trial_path
from ppo_tuner.experiment.record import Record, read_record, sole_use, write_record
from ppo_tuner.experiment.watch import Outcome, watch
from ppo_tuner.files import write_atomically
from ppo_tuner.tuner.interpreter import check_command

if TYPE_CHECKING:
    from ppo_tuner.experiment.dialogues import Dialogues


@dataclass(frozen=True)
class Options:
    out: Path
    trials: int | None
    port: int | None
    public: bool
    say: Callable[[str], None]


@dataclass(frozen=True)
class Result:
    best: Outcome
    model: Path | None
    data: Path | None  # that the dialogue trials used


def run_experiment(config: Path, data: Path | None, options: Options) -> Result:
    out = options.out.resolve()
    job, data = load_job(config, options.trials, out / "nni"), data and data.resolve()
    check_command(job.service, trial_path())
    port = choose_port(options.port, job)
    dialogues = _dialogues(job, data)
    if dialogues:
        from ppo_tuner.experiment.dialogues import check_space

        check_space(job.config.search_space)
    with sole_use(out):
        if dialogues and not job.local:
            dialogues.pack_for_workers(out / "upload")
        manager = Manager(job, port, options.public)
        write_record(out, Record(manager.folder, data))
        return _follow(manager, dialogues, data, options)


def resume_experiment(options: Options) -> Result:
    record = read_record(options.out)
    with sole_use(options.out):
        job = stored_job(record.experiment, options.trials)
        dialogues = _dialogues(job, record.data)
        kill_processes(record.experiment)  # what outlived a killed run would run beside the new
        port = choose_port(options.port, job)
        manager = Manager(job, port, options.public, resumes=record.experiment)
        return _follow(manager, dialogues, record.data, options)


def _dialogues(job: Job, data: Path | None) -> "Dialogues | None":
    if job.dialogue_arguments is None:
        return None
    from ppo_tuner.experiment.dialogues import Dialogues  # loads torch and numba

    return Dialogues(job, data)


def _follow(
    manager: Manager, dialogues: "Dialogues | None", data: Path | None, options: Options
) -> Result:
    """`out` holds the best so far at every moment, so an interrupted run leaves it too."""
    job, say, model = manager.job, options.say, options.out / "best"
    if dialogues:
        data, name = dialogues.data, dialogues.world.origin.data
        say(f"Trials train on {name}. Compiling the simulator takes under a minute, once.")
        dialogues.compile()
    best, failures, has_model = None, [], False
    with manager.running({DATA_VARIABLE: str(data)} if data else {}):
        say(f"Portal: {manager.rest.url}")
        if manager.public:
            say(
                f"{'' if options.public else 'Workers must reach it. '}It listens on every "
                "interface with no authentication: whoever reaches the port controls the search."
            )
        for count, outcome in enumerate(watch(manager), 1):
            label = f"[{count}/{job.config.max_trial_number or '?'}] trial {outcome.job}"
            if outcome.score is None:
                failures.append(outcome)
                say(f"{label} has no score: {outcome.cause}")
                continue
            if best is None or _beats(outcome, best, job.maximize):
                best, text = outcome, json.dumps(outcome.parameters, indent=2)
                write_atomically(options.out / "best_params.json", f"{text}\n".encode())
                has_model = dialogues is not None and dialogues.copy_model(best.folder, model)
            say(f"{label} scored {outcome.score:.4g}; best so far {best.score:.4g}")
    if best is None:
        raise _all_failed(failures, manager)
    if dialogues and not has_model:
        say("The best trial's model is not on this machine. Training it again from its seed.")
        dialogues.retrain(best.parameters, model)
    return Result(best, model if dialogues else None, data)


def _beats(outcome: Outcome, best: Outcome, maximize: bool) -> bool:
    assert outcome.score is not None
    assert best.score is not None
    return outcome.score > best.score if maximize else outcome.score < best.score


def _all_failed(failures: list[Outcome], manager: Manager) -> InputError:
    if not failures:
        return InputError(f"No trial ran. The logs are in {manager.folder / 'log'}.")
    cause, count = Counter(outcome.cause for outcome in failures).most_common(1)[0]
    example = next(outcome for outcome in failures if outcome.cause == cause)
    return InputError(
        f"All {len(failures)} trials failed, {count} of them so: {cause}\n"
        f"One's logs are in {example.folder}."
    )
