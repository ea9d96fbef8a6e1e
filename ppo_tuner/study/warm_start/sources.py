"""Finds an earlier search's results, and reads them as an event for the journal."""

from collections import Counter
from pathlib import Path

from ppo_tuner.errors import InputError
from ppo_tuner.storage.documents import read_document
from ppo_tuner.study.events import replay
from ppo_tuner.study.journal import JOURNAL_NAME, Event, Journal, last_event, read_journal
from ppo_tuner.study.settings import with_stored
from ppo_tuner.study.table import flatten
from ppo_tuner.study.warm_start.csv_file import read_results
from ppo_tuner.study.warm_start.results import counted

_EVENT = "warm_start"
_ADVICE = "Give the folder of a study or of `ppo-tuner run`, or its trials.csv."


def _journal_folders(folder: Path) -> list[Path]:
    """Where a study, NNI and each of `run`'s engines keep the journal."""
    folders = [folder]
    if (record := folder / "run.json").is_file():
        match read_document(record):
            case {"experiment": str(name)}:  # inside, even if the folder was moved
                folders += [*(each / Path(name).name for each in folder.iterdir()), Path(name)]
    return [place for each in folders for place in (each, each / "checkpoint")]


def find_results(source: Path) -> Path:
    """The file to read. A journal comes first, since a killed search leaves no table."""
    if not source.exists():
        raise InputError(f"There is no {source} to start from. {_ADVICE}")
    if not source.is_dir():
        return source
    for file in *(each / JOURNAL_NAME for each in _journal_folders(source)), source / "trials.csv":
        if file.is_file():
            return file
    raise InputError(f"{source} holds no results to start from. {_ADVICE}")


def _read_study(file: Path) -> Event:
    events = read_journal(file)
    trials = replay(events)
    fields: Event = {
        "results": [
            {"parameters": flatten(trial.params), "value": trial.value, "metrics": trial.metrics}
            for trial in trials
            if trial.value is not None
        ],
        "left_out": Counter(trial.state.value for trial in trials if trial.value is None),
    }
    settings, stored = with_stored({}, events)
    if stored and not settings.objectives:
        fields["direction"] = settings.direction
    return fields


def read_source(source: Path) -> Event:
    """Each result has its `value`, its `metrics`, and `parameters` by their columns' names.

    `left_out` counts the trials or rows that have no result, by their cause.
    """
    file = find_results(source)
    fields = _read_study(file) if file.suffix == Path(JOURNAL_NAME).suffix else read_results(file)
    if not fields["results"]:
        causes = f" ({counted(fields['left_out'])})" if fields["left_out"] else ""
        raise InputError(f"No trial in {file} has a result{causes}. Start without it.")
    return {"event": _EVENT, "source": str(source), **fields}


def warm_start_event(source: Path | None, journal: Journal) -> tuple[Event | None, bool]:
    """A study's warm start, and whether it is new.

    The journal's serves unless another source is given, so a search goes on without its source.
    """
    stored = last_event(journal.events, _EVENT)
    if source is None or (stored and stored["source"] == str(source)):
        return stored, False
    if journal.path and find_results(source).samefile(journal.path):
        raise InputError(
            f"{source} is the study's own storage, which goes on by itself. Leave warm_start out."
        )
    return read_source(source), True
