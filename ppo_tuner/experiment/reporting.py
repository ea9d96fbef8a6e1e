"""Writes the report of a results folder, of a study's storage, or of any NNI experiment."""

from pathlib import Path

from ppo_tuner.errors import InputError
from ppo_tuner.experiment.folder import REPORT_NAME
from ppo_tuner.experiment.local_records import read_local_experiment
from ppo_tuner.experiment.record import LOCAL, NNI, RECORD_NAME, read_record
from ppo_tuner.experiment.stored import migrated_command
from ppo_tuner.experiment.winner import MODEL_NAME, PARAMETERS_NAME, read_winner
from ppo_tuner.integrations.nni.database import (
    FINDING_ADVICE,
    Experiment,
    experiments_home,
    find_experiment,
    read_experiment,
)
from ppo_tuner.integrations.nni.floats import space_as_written
from ppo_tuner.integrations.nni.notes import read_notes
from ppo_tuner.report.page import Best, Search, render
from ppo_tuner.report.study import render_storage
from ppo_tuner.storage.documents import read_document
from ppo_tuner.storage.files import write_atomically
from ppo_tuner.study.journal import JOURNAL_NAME
from ppo_tuner.study.standings import Standings
from ppo_tuner.trials.base import MODEL_FOLDER
from ppo_tuner.trials.registry import find_trial


def latest_experiment(runs: Path) -> Path:
    """The last to start, of the results folders in `runs` and NNI's own experiments."""
    started = {record.parent: record.stat().st_mtime for record in runs.glob(f"*/{RECORD_NAME}")}
    if (link := experiments_home() / "_latest").exists():
        started[link] = link.lstat().st_mtime
    if not started:
        raise InputError(f"There is no search in {runs} or {experiments_home()}. {FINDING_ADVICE}")
    return max(started, key=started.__getitem__)


def _winner(experiment: Experiment, run: Path | None) -> Best | None:
    if not (ranked := experiment.objectives.ranked(experiment.trials)):
        return None
    file, winner = (run or Path()) / PARAMETERS_NAME, run and read_winner(run)
    if winner and (won := winner.among(experiment.trials)):
        best = Best(won, file, True, winner.finalists, winner.tests, winner.leads, winner.reason)
        return best._replace(mean=winner.mean, interval=winner.interval, note=winner.note)
    space = space_as_written({"searchSpace": experiment.space})
    standings = Standings.of(experiment.trials, experiment.objectives, space)
    recommended = Best.recommended(standings, file)
    if not (run and recommended):
        return recommended
    # Whatever the folder's model and parameters are of, even if a later trial has beaten it.
    kept = read_document(file) if file.is_file() else None
    return Best(next((t for t in ranked if t.params == kept), recommended.trial), file, True)


def _with_uses(best: Best, experiment: Experiment, run: Path | None, data: Path | None) -> Best:
    """Adds what a built-in trial can tell of its winner: commands, and how it talks."""
    if not (builtin := find_trial(experiment.trial_command, experiment.trial_folder, data)):
        return best
    model = run / MODEL_NAME if run else Path(best.trial.folder or "", MODEL_FOLDER)
    best = best._replace(
        commands=builtin.commands(model, best.parameter_file or Path(PARAMETERS_NAME))
    )
    try:
        return best._replace(dialogues=builtin.sample_dialogues(model))
    except InputError as error:
        return best._replace(no_dialogues=str(error))


def _render_experiment(name: str, run: Path | None, data: Path | None) -> str:
    engine = NNI
    if run:
        record = read_record(run)
        engine, name = record.engine, str(record.experiment)
        data = record.data if record.data is None or record.data.exists() else data
    if engine == LOCAL:
        experiment = read_local_experiment(folder := Path(name).resolve())
    else:
        experiment = read_experiment(folder := find_experiment(name))
    if not run and (notes := read_notes(folder)) and (not notes.data or notes.data.exists()):
        data = notes.data
    command = migrated_command(folder, experiment.trial_command, experiment.trial_folder, data)
    experiment = experiment._replace(trial_command=command)
    search = Search(
        experiment.trials,
        experiment.objectives,
        experiment.space,
        title=experiment.title or f"Search {folder.name}",
        tuner=experiment.tuner,
        objective=experiment.trial_command,
        budget=experiment.max_trials,
        seconds=experiment.seconds,
        origin=f"{'Local' if engine == LOCAL else 'NNI'} experiment {folder.name}",
    )
    best = _winner(experiment, run)
    return render(search, best and _with_uses(best, experiment, run, data))


def write_report(name: str, data: Path | None, out: Path | None) -> Path:
    """`name` is a results folder, a study's storage, or NNI's id or folder. Returns the file."""
    folder = Path(name).parent if Path(name).name == JOURNAL_NAME else Path(name)
    if (folder / RECORD_NAME).is_file():
        page = _render_experiment(name, folder, data)
    elif (folder / JOURNAL_NAME).is_file():
        page = render_storage(folder)
    else:
        page, folder = _render_experiment(name, None, data), Path()
    out = out or folder / REPORT_NAME
    write_atomically(out, page.encode())
    return out
