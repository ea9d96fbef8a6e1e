"""The report of a `Study`, or of its storage."""

from collections.abc import Sequence
from pathlib import Path

from ppo_tuner.errors import InputError
from ppo_tuner.report.page import Best, Search, render
from ppo_tuner.study.core import StudyCore
from ppo_tuner.study.events import last_space, replay
from ppo_tuner.study.journal import JOURNAL_NAME, read_journal
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.settings import with_stored
from ppo_tuner.study.standings import Standings
from ppo_tuner.study.trial import Trial


def _busy_seconds(trials: Sequence[Trial]) -> int:
    """The time in which any trial ran, so that a week's pause does not count."""
    spans = sorted((t.start_time, t.end_time) for t in trials if t.start_time and t.end_time)
    total, reached = 0.0, 0.0
    for start, end in spans:
        total, reached = total + max(end - max(start, reached), 0), max(reached, end)
    return round(total)


def _render(
    trials: Sequence[Trial],
    objectives: Objectives,
    space: object,
    standings: Standings,
    folder: Path | None,
) -> str:
    search = Search(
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
    return render(search, Best.recommended(standings, None))


def render_study(core: StudyCore, trials: Sequence[Trial]) -> str:
    folder = core.journal.path and core.journal.path.parent
    return _render(trials, core.objectives, core.space, core.standings(), folder)


def render_storage(folder: Path) -> str:
    """Only reads the journal, so it needs none of the study's code and disturbs no running one."""
    events = read_journal(folder / JOURNAL_NAME)
    settings, stored = with_stored({}, events)
    if not stored:
        raise InputError(
            f"The journal in {folder} does not say what its search was after. Give a study's "
            "storage, the folder that `run` wrote, or an NNI experiment's."
        )
    study = replay(events), Objectives(settings), last_space(events)
    return _render(*study, Standings.of(*study), folder.resolve())
