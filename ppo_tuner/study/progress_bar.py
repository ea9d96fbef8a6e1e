"""What `optimize` shows while it runs: a bar, and a warning for each failure."""

import logging
from collections import Counter

from tqdm import tqdm

from ppo_tuner.study.core import StudyCore
from ppo_tuner.study.failures import kind_of_failure
from ppo_tuner.study.trial import Trial, TrialState

_log = logging.getLogger(__name__)
_UNSCORED = TrialState.PRUNED, TrialState.FAILED


class ProgressBar:
    """A bar of the trials that have ended in one call, with the best of the whole study."""

    def __init__(self, core: StudyCore, total: int | None, shown: bool) -> None:
        self._core, self._states = core, Counter[TrialState]()
        self._bar = tqdm(total=total, unit="trial", disable=not shown, dynamic_ncols=True)
        self._best: list[Trial] = core.objectives.pareto_front(core.trials) if shown else []
        self._causes: set[str] = set()

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.close()

    def add(self, trial: Trial) -> None:
        self._states[trial.state] += 1
        if trial.failure:
            self._warn(trial, trial.failure)
        if not self._bar.disable:
            self._bar.set_postfix_str(self._summary(trial), refresh=False)
            self._bar.update()

    def _summary(self, trial: Trial) -> str:
        objectives = self._core.objectives
        self._best = objectives.pareto_front([*self._best, trial])
        parts = [f"{self._states[s]} {s.value}" for s in _UNSCORED if self._states[s]]
        if len(objectives.names) > 1:
            parts.insert(0, f"{len(self._best)} on the front")
        elif self._best:
            del self._best[1:]  # its equals
            parts.insert(0, f"best {self._best[0].value:.5g} in trial {self._best[0].number}")
        return ", ".join(parts)

    def _warn(self, trial: Trial, failure: str) -> None:
        """One traceback is shown for each kind of exception. The trials keep them all."""
        kind = kind_of_failure(trial)
        more = f"\n{trial.traceback}" if trial.traceback and kind not in self._causes else ""
        self._causes.add(kind)
        self._bar.clear()
        _log.warning("Trial %d failed: %s%s", trial.number, failure, more)
