"""`PPOAssessor`: the pruning rule of `trial.should_prune()`, as an assessor for NNI."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from nni.assessor import Assessor, AssessResult
from schema import SchemaError

from ppo_tuner.common.settings import SettingError
from ppo_tuner.integrations.nni.algorithms import objectives_of
from ppo_tuner.integrations.nni.dispatcher import manager, running_dispatcher
from ppo_tuner.integrations.nni.tuner import PPOTuner
from ppo_tuner.search.curves import Curve
from ppo_tuner.search.pruning import should_prune
from ppo_tuner.study.metric import read_metric
from ppo_tuner.study.settings import StudySettings


class PPOAssessor(Assessor):
    """Stops a trial whose intermediate results say that it will not be among the best.

    Beside `PPOTuner` it judges by that tuner's trials, with their results and constraints, and
    remembers them after a resume. Beside any other tuner, a trial's result is its last report.

    Args:
        optimize_mode: "maximize" or "minimize". In an experiment it is the tuner's unless given,
            and elsewhere "maximize".
        n_warmup_steps: No trial is stopped before it has reported so many times.
    """

    def __init__(self, optimize_mode: str | None = None, n_warmup_steps: int = 0) -> None:
        if optimize_mode is not None and str(optimize_mode).lower() not in ("maximize", "minimize"):
            raise SchemaError(
                f"PPOAssessor's optimize_mode is {optimize_mode!r}. Give 'maximize' or 'minimize'."
            )
        try:
            self._warmup = StudySettings(n_warmup_steps=n_warmup_steps).n_warmup_steps
        except SettingError as error:
            raise SchemaError(
                f"PPOAssessor's n_warmup_steps is {n_warmup_steps!r}. Give {error.expected}."
            ) from None
        self._mode, self._sign = optimize_mode, 0  # 0 until the first report
        self._tuner: PPOTuner | None = None
        self._curves: dict[str, Curve] = {}  # by job
        self._stopped: set[str] = set()
        self._finished: list[Curve] = []

    def assess_trial(self, trial_job_id: str, trial_history: Sequence[Any]) -> AssessResult:
        """Takes a job's reports so far: numbers, or dictionaries with one under "default"."""
        if not self._sign:
            self._meet_tuner()
        if self._tuner:
            is_bad = self._tuner._should_prune(trial_job_id)
        else:
            is_bad = trial_job_id in self._stopped or self._judge(trial_job_id, trial_history)
        if not is_bad or len(trial_history) < self._warmup:
            return AssessResult.Good
        self._stopped.add(trial_job_id)
        return AssessResult.Bad

    def trial_end(self, trial_job_id: str, success: bool) -> None:
        """A job that was stopped may exit cleanly, and has no result all the same."""
        curve = self._curves.get(trial_job_id)
        if success and trial_job_id not in self._stopped and curve and curve.ends_finite:
            self._finished.append(curve)

    def load_checkpoint(self) -> None:
        """Does nothing: it stores nothing of its own."""

    def _meet_tuner(self) -> None:
        """NNI makes its dispatcher after the assessor, so this waits for the first report."""
        dispatcher, maximize = running_dispatcher(), str(self._mode).lower() != "minimize"
        if dispatcher and isinstance(dispatcher.tuner, PPOTuner):
            self._tuner = dispatcher.tuner
        elif dispatcher and self._mode is None:
            maximize = objectives_of(manager().config()).maximize
        self._sign = 1 if maximize else -1

    def _judge(self, job: str, history: Sequence[Any]) -> bool:
        values = (math.nan if value is None else value for value in map(read_metric, history))
        self._curves[job] = own = Curve(dict(enumerate(values, 1)), self._sign)
        results = np.array([curve.values[-1] for curve in self._finished])
        return should_prune(own, self._finished, results, len(self._stopped))
