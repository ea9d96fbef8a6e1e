"""The report of a `Study`."""

from collections.abc import Sequence

from ppo_tuner.report.page import Best, render
from ppo_tuner.report.search import study_as_search
from ppo_tuner.study.core import StudyCore
from ppo_tuner.study.trial import Trial


def render_study(core: StudyCore, trials: Sequence[Trial]) -> str:
    folder = core.journal.path and core.journal.path.parent
    search = study_as_search(trials, core.objectives, core.space, folder)
    return render(search, Best.recommended(core.standings(), None))
