"""Keeps a study of ours in step with one of Optuna's, which other processes may write too."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from optuna.trial import FrozenTrial, TrialState

from ppo_tuner.integrations.optuna.layout import infer_layout
from ppo_tuner.integrations.optuna.space import InferredSpace
from ppo_tuner.study.core import StudyCore
from ppo_tuner.study.settings import StudySettings
from ppo_tuner.study.trial import Trial

# A trial's system attribute. It shows others what a running trial is about to ask for.
PROPOSAL = "ppo_tuner:proposal:1"
_LARGEST_MARGIN = 1e99  # a constraint's value may be infinite, and a metric may not


def as_stored(space: InferredSpace, params: Mapping[str, Any]) -> dict[str, float]:
    return {name: space.layout[name].distribution.to_internal_repr(v) for name, v in params.items()}


def stored_proposal(trial: FrozenTrial, distributions: Mapping[str, Any]) -> dict[str, Any]:
    """What was proposed for a trial, of these parameters."""
    stored = trial.system_attrs.get(PROPOSAL, {})
    return {
        name: distribution.to_external_repr(stored[name])
        for name, distribution in distributions.items()
        if name in stored
    }


class Mirror:
    """A mirror reads Optuna's trials into a `StudyCore`, and asks that for proposals.

    It makes a new core whenever the trials show another space or other constraints.
    """

    def __init__(self, directions: Sequence[str], seed: int) -> None:
        self._directions: dict[str, Any] = {f"value{n}": each for n, each in enumerate(directions)}
        self._random = np.random.default_rng(seed)
        self._inspected: set[int] = set()
        self._constraints: dict[str, str] = {}  # Optuna's names, and ours
        self.space: InferredSpace | None = None
        self._core: StudyCore | None = None
        self._trials: dict[int, Trial] = {}  # by Optuna's number

    def update(self, trials: Sequence[FrozenTrial], asking: int) -> None:
        """Takes in all trials but the one that is `asking` for a proposal."""
        self._inspect([t for t in trials if t.state in (TrialState.COMPLETE, TrialState.PRUNED)])
        if not (self._core and self.space):
            return
        with self._core.transaction():
            for trial in trials:
                own = self._trials.get(trial.number)
                if trial.number != asking and not (own and own.has_ended):
                    self._take(trial, self._core, self.space)

    def propose(self, number: int) -> dict[str, Any]:
        """Parameters for a trial, in place of any earlier ones. None are left if it is empty."""
        if not (self._core and self.space):
            return {}
        if withdrawn := self._trials.pop(number, None):
            self._core.amend(withdrawn, None)
        if (trial := self._core.ask()) is None:
            return {}
        self._trials[number] = trial
        return self.space.decode(trial.params)

    def twins(self, number: int) -> list[int]:
        """The other trials that have the same configuration as this one."""
        own = self._trials.get(number)
        return [
            n for n, t in self._trials.items() if own and t.params == own.params and t is not own
        ]

    def _inspect(self, ended: list[FrozenTrial]) -> None:
        new = [trial for trial in ended if trial.number not in self._inspected]
        self._inspected.update(trial.number for trial in new)
        space, known = self.space, len(self._constraints)
        for name in (name for trial in new for name in trial.constraints):
            self._constraints.setdefault(name, f"constraint{len(self._constraints)}")
        if not all(space and space.predicts(trial) for trial in new):
            layout = infer_layout(ended)
            if not space or layout != space.layout:
                space = InferredSpace(layout) if layout else None
        if space is not self.space or len(self._constraints) > known:
            settings = StudySettings(
                seed=int(self._random.integers(2**63)),
                objectives=self._directions,
                metric_constraints=[f"{name} <= 0" for name in self._constraints.values()],
            )
            self.space, self._trials = space, {}
            self._core = StudyCore(space, settings) if space else None

    def _take(self, trial: FrozenTrial, core: StudyCore, space: InferredSpace) -> None:
        distributions: dict[str, Any] = {n: each.distribution for n, each in space.layout.items()}
        proposal = stored_proposal(trial, distributions)
        if not (proposal or trial.params):
            return
        params, own = space.encode(trial, proposal), self._trials.get(trial.number)
        if own is None:
            own = self._trials[trial.number] = core.add(params, "imported")
        elif own.params != params:
            core.amend(own, params)
        for step, value in trial.intermediate_values.items():
            core.report(own.number, value, step)
        if trial.state is TrialState.COMPLETE:
            core.tell(own, self._result(trial))
        elif trial.state is TrialState.PRUNED:
            core.prune(own)
        elif trial.state is TrialState.FAIL:
            core.fail(own)

    def _result(self, trial: FrozenTrial) -> dict[str, float]:
        """As in Optuna, a constraint that a trial has not set is met."""
        given = trial.constraints
        return dict(zip(self._directions, trial.values or (), strict=True)) | {
            ours: min(max(given.get(name, 0), -_LARGEST_MARGIN), _LARGEST_MARGIN)
            for name, ours in self._constraints.items()
        }
