"""The whole job: check, start NNI, follow the trials, and keep the best."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ppo_tuner.defaults import DATA_VARIABLE
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.job import Job, load_job
from ppo_tuner.experiment.manager import Manager, choose_port
from ppo_tuner.experiment.watch import Outcome, watch
from ppo_tuner.files import make_folder, write_atomically
from ppo_tuner.trials.dialogue import MODEL_FOLDER, read_options

Say = Callable[[str], None]


@dataclass(frozen=True)
class Result:
    best: Outcome
    model: Path | None
    data: Path | None  # that the dialogue trials used


def run_experiment(
    config: Path, out: Path, *, trials: int | None, port: int | None, data: Path | None, say: Say
) -> Result:
    """`out` holds the best so far at every moment, so an interrupted run leaves it too."""
    job = load_job(config, trials, out.resolve() / "nni")
    data = data.resolve() if data else None
    if job.dialogue_arguments is not None:
        data = _prepare_dialogues(job, data, say)
    manager = Manager(job, choose_port(port))
    make_folder(out)

    with manager.running({DATA_VARIABLE: str(data)} if data else {}):
        say(f"Portal: {manager.url}")
        if not job.local:
            say("Workers must reach it, so it listens on every interface, with no authentication.")
        result, failures = None, []
        for count, outcome in enumerate(watch(manager), 1):
            label = f"[{count}/{job.config.max_trial_number or '?'}] trial {outcome.job}"
            if outcome.score is None:
                failures.append(outcome)
                say(f"{label} has no score: {outcome.cause}")
                continue
            if result is None or _beats(outcome, result.best, job.maximize):
                result = Result(outcome, _keep(outcome, job, out), data)
            say(f"{label} scored {outcome.score:.4g}; best so far {result.best.score:.4g}")
    if result is None:
        raise _all_failed(failures, manager)
    return result


def _prepare_dialogues(job: Job, data: Path | None, say: Say) -> Path | None:
    """Check the data, and compile the simulator once instead of in every first trial."""
    from ppo_tuner.dialogue.worlds import open_world, warm_up

    if own := read_options(job.dialogue_arguments, data=None).data:
        own = Path(job.config.trial_code_directory, own.expanduser()).resolve()
        if data not in (None, own):
            raise InputError(f"The data is {data}, but the trialCommand names {own}. Drop one.")
        data = own
    world = open_world(data)
    say(f"Trials train on {world.origin.data}. Compiling the simulator takes under a minute, once.")
    warm_up(world)
    return data


def _beats(outcome: Outcome, best: Outcome, maximize: bool) -> bool:
    assert outcome.score is not None
    assert best.score is not None
    return outcome.score > best.score if maximize else outcome.score < best.score


def _keep(best: Outcome, job: Job, out: Path) -> Path | None:
    """Write the parameters and, if the trial is ours, its model. Returns the model's folder."""
    write_atomically(
        out / "best_params.json", f"{json.dumps(best.parameters, indent=2)}\n".encode()
    )
    if job.dialogue_arguments is None:
        return None
    from ppo_tuner.dialogue.model_file import FILE_NAME

    model = best.folder / MODEL_FOLDER / FILE_NAME
    if not model.is_file():  # the trial ran on another machine, or saved it elsewhere
        return None
    write_atomically(out / "best" / FILE_NAME, model.read_bytes())
    return out / "best"


def _all_failed(failures: list[Outcome], manager: Manager) -> InputError:
    if not failures:
        return InputError(f"No trial ran. The logs are in {manager.folder / 'log'}.")
    cause, count = Counter(outcome.cause for outcome in failures).most_common(1)[0]
    example = next(outcome for outcome in failures if outcome.cause == cause)
    return InputError(
        f"All {len(failures)} trials failed, {count} of them so: {cause}\n"
        f"One's logs are in {example.folder}."
    )
