"""What the local engine stores of a search: its config, its journal and each trial's output."""

import dataclasses
import math
from collections.abc import Iterable
from pathlib import Path

from ppo_tuner.config.local import stored_local_config
from ppo_tuner.config.names import CLASS_NAME
from ppo_tuner.config.stored import Experiment
from ppo_tuner.study.events import replay
from ppo_tuner.study.folders import TRIALS_NAME
from ppo_tuner.study.journal import JOURNAL_NAME, Event, read_journal
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.trial import Job, Trial

RUN_EVENT = "run"  # in the journal, at the start of `run` and of each `resume`


def as_job(trial: Trial, experiment: Path, objectives: Objectives) -> Trial:
    """A copy of a study's trial, with its folder, and its whole result as under NNI."""
    # A study keeps "default" only as the score.
    scores = dict(zip(objectives.names, trial.values or (), strict=False))
    metrics = trial.metrics and scores | trial.metrics
    job = Job(str(trial.number), experiment / TRIALS_NAME / str(trial.first_attempt.number))
    return dataclasses.replace(trial, job=job, metrics=metrics, host=None)


def _seconds(events: Iterable[Event]) -> int:
    """How long it has run. Each run counts up to its last event, as a kill leaves no record."""
    total, last = 0.0, None
    for event in filter(lambda event: "time" in event, events):
        if last and event["event"] != RUN_EVENT:
            total += event["time"] - last
        last = event["time"] if last or event["event"] == RUN_EVENT else None
    return math.ceil(total)


def read_local_experiment(folder: Path) -> Experiment:
    """Leaves out the trials that were interrupted, since others repeat them."""
    config, journal = stored_local_config(folder), folder / JOURNAL_NAME
    events = read_journal(journal) if journal.exists() else []
    trials = [as_job(t, folder, config.objectives) for t in replay(events) if not t.interrupted]
    return Experiment(
        trials=trials,
        ended_jobs=sum(trial.has_ended for trial in trials),
        seconds=_seconds(events),
        objectives=config.objectives,
        space=config.space,
        title=config.title,
        tuner=CLASS_NAME,
        trial_command=config.trial_command,
        trial_folder=config.trial_folder,
        max_trials=config.max_trials,
    )
