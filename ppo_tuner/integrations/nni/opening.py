"""Opens the study behind a `PPOTuner`."""

import logging
from pathlib import Path
from typing import Any

from ppo_tuner.config.arguments import Arguments
from ppo_tuner.config.tuning import strategy_of
from ppo_tuner.integrations.nni.router import Router
from ppo_tuner.space.parse import SpaceError
from ppo_tuner.study.core import StudyCore
from ppo_tuner.study.events import last_space
from ppo_tuner.study.journal import JOURNAL_NAME, FileJournal

_log = logging.getLogger(__name__)


def open_study(space: Any, arguments: Arguments, folder: str | None) -> Router:
    """Returns the router of a study that is journalled in `folder`, if there is one."""
    journal = FileJournal(Path(folder, JOURNAL_NAME)) if folder else None
    earlier = list(journal.events) if journal else []
    strategy = strategy_of(arguments)
    try:
        study = StudyCore(space, arguments.study, strategy, journal)
    except SpaceError as error:
        # NNI stores an update unchecked, and would replay a bad one at every resume.
        if (good := last_space(earlier)) is None:
            raise
        _log.warning("%s The search goes on in its last good space.", error)
        study = StudyCore(good, arguments.study, strategy, journal)
    return Router(study, earlier)
