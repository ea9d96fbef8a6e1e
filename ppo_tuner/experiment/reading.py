"""Reads a search, running or finished: a results folder, a study's storage, or NNI's experiment."""

from pathlib import Path
from typing import NamedTuple

from ppo_tuner.config.notes import read_notes
from ppo_tuner.config.stored import Experiment
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.local_records import read_local_experiment
from ppo_tuner.experiment.record import NNI, RECORD_NAME, read_record
from ppo_tuner.experiment.stored import migrated_command
from ppo_tuner.report.search import Search, stored_study
from ppo_tuner.study.journal import JOURNAL_NAME
from ppo_tuner.trials.command.script import as_given


class Found(NamedTuple):
    search: Search
    folder: Path | None  # the results folder or the storage, if it is one
    experiment: Experiment | None = None  # None for a study
    data: Path | None = None  # that its trials had, as far as it is still there


def latest_experiment(runs: Path) -> Path:
    """The last to start, of the results folders in `runs` and NNI's own experiments."""
    from ppo_tuner.integrations.nni.database import FINDING_ADVICE, experiments_home

    started = {record.parent: record.stat().st_mtime for record in runs.glob(f"*/{RECORD_NAME}")}
    if (link := experiments_home() / "_latest").exists():
        started[link] = link.lstat().st_mtime
    if not started:
        raise InputError(f"There is no search in {runs} or {experiments_home()}. {FINDING_ADVICE}")
    return max(started, key=started.__getitem__)


def read_search(name: str, data: Path | None = None) -> Found:
    """`name` is a folder or NNI's id. `data` stands in for the search's own, if that has moved."""
    folder = Path(name).parent if Path(name).name == JOURNAL_NAME else Path(name)
    if (folder / RECORD_NAME).is_file():
        record = read_record(folder)
        data = record.data if record.data is None or record.data.exists() else data
        return _read_experiment(record.engine, str(record.experiment), folder, data)
    if (folder / JOURNAL_NAME).is_file():
        return Found(stored_study(folder), folder)
    return _read_experiment(NNI, name, None, data)


def _read_experiment(engine: str, name: str, run: Path | None, data: Path | None) -> Found:
    if engine == NNI:
        from ppo_tuner.integrations.nni.database import find_experiment, read_experiment

        experiment = read_experiment(folder := find_experiment(name))
    else:
        experiment = read_local_experiment(folder := Path(name).resolve())
    if not run and (notes := read_notes(folder)) and (not notes.data or notes.data.exists()):
        data = notes.data
    command = migrated_command(folder, experiment.trial_command, experiment.trial_folder, data)
    search = Search(
        experiment.trials,
        experiment.objectives,
        experiment.space,
        title=experiment.title or f"Search {folder.name}",
        tuner=experiment.tuner,
        objective=as_given(command),
        budget=experiment.max_trials,
        seconds=experiment.seconds,
        origin=f"{'NNI' if engine == NNI else engine.title()} experiment {folder.name}",
    )
    return Found(search, run, experiment._replace(trial_command=command), data)
