"""A search as the report and the dashboard show it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ppo_tuner.errors import InputError
from ppo_tuner.study.events import last_space, replay
from ppo_tuner.study.journal import JOURNAL_NAME, read_journal
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.settings import with_stored
from ppo_tuner.study.trial import Trial


class Search(NamedTuple):
    """A search is its trials, with the facts for a page's head and foot."""

    trials: Sequence[Trial]
    objectives: Objectives
    space: Any
    title: str
    tuner: str
    objective: str  # what gave the scores, such as the trials' command
    budget: int | None  # in trials
    seconds: int  # that it has run
    origin: str  # where its records are

    @property
    def maximize(self) -> bool:
        return self.objectives.maximize


def _busy_seconds(trials: Sequence[Trial]) -> int:
    """The time in which any trial ran, so that a week's pause does not count."""
    spans = sorted((t.start_time, t.end_time) for t in trials if t.start_time and t.end_time)
    total, reached = 0.0, 0.0
    for start, end in spans:
        total, reached = total + max(end - max(start, reached), 0), max(reached, end)
    return round(total)


def study_as_search(
    trials: Sequence[Trial], objectives: Objectives, space: object, folder: Path | None
) -> Search:
    return Search(
        trials,
        objectives,
        space,
        title=f"Study {folder.name}" if folder else "Study",
        tuner="ppo-tuner",
        objective="the objective",
        budget=None,
        seconds=_busy_seconds(trials),
        origin=f"The study in {folder}" if folder else "A study with no storage",
    )


def stored_study(folder: Path) -> Search:
    """Only reads the journal, so it needs none of the study's code and disturbs no running one."""
    events = read_journal(folder / JOURNAL_NAME)
    settings, stored = with_stored({}, events)
    if not stored:
        raise InputError(
            f"The journal in {folder} does not say what its search was after. Give a study's "
            "storage, the folder that `run` wrote, or an NNI experiment's."
        )
    trials, space = replay(events), last_space(events)
    return study_as_search(trials, Objectives(settings), space, folder.resolve())
