"""The report of a `Study`."""

from collections.abc import Sequence

from ppo_tuner.report.page import Best, Search, render
from ppo_tuner.study.core import StudyCore
from ppo_tuner.study.trial import Trial


def _busy_seconds(trials: Sequence[Trial]) -> int:
    """The time in which any trial ran, so that a week's pause does not count."""
    spans = sorted((t.start_time, t.end_time) for t in trials if t.start_time and t.end_time)
    total, reached = 0.0, 0.0
    for start, end in spans:
        total, reached = total + max(end - max(start, reached), 0), max(reached, end)
    return round(total)


def render_study(core: StudyCore, trials: Sequence[Trial]) -> str:
    folder = core.journal.path and core.journal.path.parent
    search = Search(
        trials,
        core.objectives,
        core.space,
        title=f"Study {folder.name}" if folder else "Study",
        tuner="ppo-tuner",
        objective="the objective",
        budget=None,
        seconds=_busy_seconds(trials),
        origin=f"The study in {folder}" if folder else "A study with no storage",
    )
    front = core.objectives.pareto_front(trials)
    return render(search, Best(front[0], None) if front else None)
