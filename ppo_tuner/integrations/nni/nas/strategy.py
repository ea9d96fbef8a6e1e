"""`PPOStrategy`: a study whose trials are the models of an execution engine."""

import json
import logging
from collections.abc import Iterator
from typing import Any

from nni.nas.space import ModelStatus
from nni.nas.strategy import Strategy

from ppo_tuner.errors import InputError
from ppo_tuner.integrations.nni.nas.mutables import as_sample, search_space
from ppo_tuner.study.core import StudyCore
from ppo_tuner.study.journal import Journal, as_json
from ppo_tuner.study.settings import StudySettings
from ppo_tuner.study.trial import Trial

_log = logging.getLogger(__name__)

_VERSION = 1  # of `state_dict`
_MOST_INVALID = 500  # samples in a row, as for NNI's own strategies


class PPOStrategy(Strategy):
    """Searches a `ModelSpace` with an LSTM policy that PPO trains on a model of the results.

    It is a multi-trial strategy: each architecture is trained on its own. See docs/nas.md.

    Args:
        optimize_mode: "maximize" or "minimize". It orders the top models too.
        seed: The same seed and order of results give the same architectures.
    """

    def __init__(self, optimize_mode: str = "maximize", seed: int | None = None) -> None:
        super().__init__()
        if str(optimize_mode).lower() not in ("maximize", "minimize"):
            raise InputError(f"optimize_mode is {optimize_mode!r}. Give 'maximize' or 'minimize'.")
        self._settings = StudySettings(direction=optimize_mode, seed=seed)
        self._journal = Journal()
        self._study: StudyCore | None = None
        self._awaited: dict[Trial, Any] = {}  # the models that have given no result so far

    def extra_repr(self) -> str:
        return f"optimize_mode={self._settings.direction!r}, seed={self._settings.seed}"

    def list_models(self, sort: bool = True, limit: int | None = None) -> Iterator[Any]:
        """NNI's own always puts the highest first, and sorts NaN among the rest."""
        if not sort:
            return iter(list(super().list_models(sort, limit)))
        scored = [model for model in super().list_models() if model.metric == model.metric]
        scored.sort(key=lambda model: model.metric, reverse=self._settings.maximize)
        return iter(scored[:limit])

    def state_dict(self) -> dict[str, Any]:
        """The journal, as text that each of NNI's serializers can store."""
        if self._study:
            self._collect(self._study)
        return {"version": _VERSION, "events": as_json(self._journal.events)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if "events" not in state_dict:
            raise InputError("The checkpoint is another strategy's. Resume with that one.")
        if state_dict.get("version") != _VERSION:
            raise InputError("The checkpoint was written by a later release. Upgrade ppo-tuner.")
        self._journal = Journal(json.loads(state_dict["events"]))

    def _run(self) -> None:
        self._mutables = self.model_space.simplify()
        study = StudyCore(search_space(self._mutables), self._settings, journal=self._journal)
        self._study = study
        self._recover(study)
        while self.wait_for_resource():
            self._collect(study)
            if (trial := self._valid_trial(study)) is None:
                return
            self._awaited[trial] = model = self.model_space.freeze(self._sample(trial))
            self.engine.submit_models(model)

    def _sample(self, trial: Trial) -> dict[str, Any]:
        return as_sample(trial.params, self._mutables)

    def _recover(self, study: StudyCore) -> None:
        """A resumed engine may have kept the models that were in training. The rest run again."""
        models = list(self.engine.list_models())
        for trial in study.trials:
            if not trial.has_ended and study.is_in_space(trial):
                sample = self._sample(trial)
                if same := [model for model in models if model.sample == sample]:
                    self._awaited[trial] = same[-1]
                else:
                    study.interrupt(trial, "it was interrupted")

    def _valid_trial(self, study: StudyCore) -> Trial | None:
        """A sample that breaks a constraint counts as a failure, so the search avoids its like."""
        for _ in range(_MOST_INVALID):
            if (trial := study.ask()) is None:
                _log.warning("%s", study.why_spent)
                return None
            if (error := self.model_space.check_contains(self._sample(trial))) is None:
                return trial
            study.fail(trial, str(error))
        _log.warning(
            "The search ends, as %d samples in a row were invalid: %s", _MOST_INVALID, error
        )
        return None

    def _collect(self, study: StudyCore) -> None:
        """A model that has ended with no metric stays awaited, as that may only be late."""
        for trial, model in list(self._awaited.items()):
            if model.metric is not None:
                study.tell(trial, self._awaited.pop(trial).metric)
            elif model.status is ModelStatus.Interrupted:
                study.interrupt(trial, "it was interrupted")
            elif model.status.completed():
                study.fail(trial)
