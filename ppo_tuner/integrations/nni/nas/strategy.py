"""`PPOStrategy`: a study whose trials are the models of an execution engine."""

import json
import logging
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from nni.nas.execution import SequentialExecutionEngine
from nni.nas.space import ModelStatus
from nni.nas.strategy import Strategy

from ppo_tuner.errors import InputError
from ppo_tuner.integrations.nni.nas.mutables import as_sample, cell_weights, search_space
from ppo_tuner.search.remaining import Remaining
from ppo_tuner.search.surrogate_ppo import SurrogatePPO
from ppo_tuner.study.core import StudyCore
from ppo_tuner.study.journal import Journal, as_json
from ppo_tuner.study.settings import StudySettings
from ppo_tuner.study.trial import Trial, best_first

_log = logging.getLogger(__name__)

_VERSION = 1  # of `state_dict`
_MOST_INVALID = 500  # samples in a row, as for NNI's own strategies


class PPOStrategy(Strategy):
    """Searches a `ModelSpace` with an LSTM policy that PPO trains on a model of the results.

    It is a multi-trial strategy: each architecture is trained on its own. See docs/nni.md.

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
        self._forgotten: list[Trial] = []  # of earlier runs, if the engine has not kept them
        self.save_checkpoint: Callable[[], None] | None = None  # its experiment's

    def extra_repr(self) -> str:
        return f"optimize_mode={self._settings.direction!r}, seed={self._settings.seed}"

    def list_models(self, sort: bool = True, limit: int | None = None) -> Iterator[Any]:
        """Those from before a resume are among them.

        NNI's own always puts the highest first, and sorts NaN among the rest.
        """
        if not sort:
            earlier = [self._rebuilt(trial) for trial in self._forgotten[:limit]]
            return iter([*earlier, *super().list_models(sort, limit)][:limit])
        best = best_first(self._forgotten, self._settings.maximize)[:limit]
        scored = [self._rebuilt(trial) for trial in best]
        scored += [model for model in super().list_models() if model.metric == model.metric]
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
        space = search_space(self._mutables)
        self._study = study = StudyCore(space, self._settings, self._weighted, self._journal)
        self._recover(study)
        while self.wait_for_resource():
            self._collect(study)
            # NNI saves only as it starts and stops, so a kill would lose every result.
            if self.save_checkpoint:
                self.save_checkpoint()
            if (trial := self._valid_trial(study)) is None:
                return
            self._awaited[trial] = model = self.model_space.freeze(self._sample(trial))
            self.engine.submit_models(model)

    def _weighted(self, remaining: Remaining, random: np.random.Generator) -> SurrogatePPO:
        for axis in remaining.axes:
            if (weights := cell_weights(axis, self._mutables[axis.name])) is not None:
                remaining.weigh(axis, weights)
        return SurrogatePPO(remaining, random)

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
        if not models:
            self._remember(study)

    def _remember(self, study: StudyCore) -> None:
        """The sequential engine forgets its models, and counts one that was interrupted twice."""
        self._forgotten = [
            trial
            for trial in study.trials
            if study.is_in_space(trial)
            and not trial.interrupted
            and self.model_space.check_contains(self._sample(trial)) is None
        ]
        if study.trials and isinstance(self.engine, SequentialExecutionEngine):
            outside = sum(not (study.is_in_space(t) or t.interrupted) for t in study.trials)
            self.engine._model_count = len(self._forgotten) + outside

    def _rebuilt(self, trial: Trial) -> Any:
        model = self.model_space.freeze(self._sample(trial))
        if trial.value is None:
            model.status = ModelStatus.Failed
        else:
            model.status, model.metrics.final = ModelStatus.Trained, trial.value
        return model

    def _valid_trial(self, study: StudyCore) -> Trial | None:
        """A sample that breaks a constraint counts as a failure, so the search avoids its like."""
        for _ in range(_MOST_INVALID):
            if (trial := study.ask(may_repeat=False)) is None:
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
            if model.metric is not None and model.status is not ModelStatus.Failed:
                study.tell(trial, self._awaited.pop(trial).metric)
            elif model.status is ModelStatus.Interrupted:
                study.interrupt(trial, "it was interrupted")
            elif model.status.completed():
                study.fail(trial)
