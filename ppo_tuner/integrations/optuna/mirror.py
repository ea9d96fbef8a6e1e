"""Keeps a study of ours in step with one of Optuna's, which other processes may write too."""

import threading
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from optuna.trial import FrozenTrial, TrialState

from ppo_tuner.integrations.optuna.distributions import Distribution
from ppo_tuner.integrations.optuna.layout import infer_layout, last_edit
from ppo_tuner.integrations.optuna.space import InferredSpace, Plan
from ppo_tuner.integrations.optuna.strategy import TrialStrategy
from ppo_tuner.integrations.optuna.tree import Step, Tree
from ppo_tuner.search.remaining import Remaining
from ppo_tuner.study.core import StudyCore
from ppo_tuner.study.journal import Event, Journal
from ppo_tuner.study.settings import StudySettings
from ppo_tuner.study.trial import Trial

# A trial's system attributes. They show others what a running trial is about to ask for.
_VALUES, _SHARES = "ppo_tuner:proposal:1", "ppo_tuner:shares:1"
_LARGEST_MARGIN = 1e99  # a constraint's value may be infinite, and a metric may not


def as_stored(space: InferredSpace, proposal: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    """The system attributes for a proposal."""
    stored: dict[str, dict[str, float]] = {_VALUES: {}}
    if space.has_computed:
        stored[_SHARES] = {}
    for name, value in proposal.items():
        distribution, _, is_computed = space.layout[name]
        stored[_SHARES if is_computed else _VALUES][name] = distribution.to_internal_repr(value)
    return stored


def _stored_proposal(space: InferredSpace, trial: FrozenTrial) -> dict[str, Any]:
    values, shares = (trial.system_attrs.get(key, {}) for key in (_VALUES, _SHARES))
    return {
        name: distribution.to_external_repr(stored[name])
        for name, (distribution, _, is_computed) in space.layout.items()
        if name in (stored := shares if is_computed else values)
    }


def _steps(trial: FrozenTrial) -> dict[str, Step]:
    distributions: dict[str, Any] = trial.distributions
    return {name: Step(name, distributions[name], value) for name, value in trial.params.items()}


class Mirror:
    """A mirror reads Optuna's trials into a `StudyCore`, and asks that for proposals.

    It makes a new core whenever the trials show another space or other constraints. That space is
    only inferred, so the last word on what would be a repeat is a `Tree`'s.
    """

    def __init__(self, directions: Sequence[str], seed: int, related: Event) -> None:
        self._related = related
        self._directions: dict[str, Any] = {f"value{n}": each for n, each in enumerate(directions)}
        self._random = np.random.default_rng(seed)
        self._inspected: set[int] = set()
        self._constraints: dict[str, str] = {}  # Optuna's names, and ours
        self.space: InferredSpace | None = None
        self._core: StudyCore | None = None
        self._strategy: TrialStrategy | None = None  # the core's
        self._trials: dict[int, Trial] = {}  # by Optuna's number
        self._tree, self._last_edit = Tree(), 0
        self._in_tree: set[int] = set()
        self._running: list[FrozenTrial] = []  # but the one that is asking
        # Optuna stores a value only once it has left the sampler, when another thread may be in.
        self._given: dict[int, dict[str, Step]] = {}
        self.fixed: Mapping[str, Any] = {}  # for all trials

    def reseed(self, seed: int) -> None:
        """The policy and what it has learned stay."""
        self._random = np.random.default_rng(seed)
        if self._strategy:
            self._strategy.random.bit_generator.state = self._random.spawn(1)[0].bit_generator.state

    def update(self, trials: Sequence[FrozenTrial], asking: int) -> None:
        """Takes in all trials but the one that is `asking`."""
        self._inspect([t for t in trials if t.state in (TrialState.COMPLETE, TrialState.PRUNED)])
        others = [trial for trial in trials if trial.number != asking]
        self._update_tree(others)
        if not (self._core and self.space):
            return
        with self._core.transaction():
            for trial in others:
                own = self._trials.get(trial.number)
                if not (own and own.has_ended):
                    self._take(trial, self._core, self.space)

    def propose(self, trial: FrozenTrial) -> dict[str, Any]:
        """A proposal for a trial, in place of any earlier one. None are left if it is empty."""
        if not (self._core and self._strategy and (space := self.space)):
            return {}
        if withdrawn := self._trials.pop(trial.number, None):
            self._core.amend(withdrawn, None)
        fixed = self._fixed_for(trial) | trial.params

        def is_new(point: np.ndarray) -> bool:
            plan = Plan(space.decode(space.configuration(point)), fixed)
            path = self._tree.follow([], partial(space.planned, plan))
            # A running trial that shares only its first values is no obstacle, unless those may
            # leave a computed range with room for just one.
            is_whole = plan.proposal.keys() <= {step.name for step in path}
            return self._tree.has_room(path, fixed, less_running=is_whole or space.has_computed)

        self._strategy.prepare(space.pins(fixed), is_new)
        is_threaded = threading.current_thread() is not threading.main_thread()  # as with n_jobs
        if (own := self._core.ask(beside_trials=is_threaded, may_repeat=False)) is None:
            return {}
        self._trials[trial.number] = own
        return space.decode(own.params)

    def is_used_up(self, trial: FrozenTrial) -> bool:
        """Whether all that a trial could get has been tried, or is in another's hands."""
        return not self._tree.has_room([], self._fixed_for(trial), less_running=True)

    def planned(self, trial: FrozenTrial, name: str, distribution: Distribution) -> list[Any]:
        """The value, if any, that the user or the trial's proposal has for a parameter."""
        fixed = self._fixed_for(trial)
        if not self.space:
            return [fixed[name]] if name in fixed else []
        plan = Plan(_stored_proposal(self.space, trial), fixed)
        return self.space.planned(plan, name, distribution)

    def give(self, trial: FrozenTrial, wanted: Step, random: np.random.Generator) -> Any:
        """The wanted value, or another if that leads only to repeats."""
        path = self._path(trial)
        self._tree.grow([*path, wanted])  # which may show where others' proposals lead
        self._place_running()
        value = self._tree.choose(path, wanted, self._fixed_for(trial), random)
        self._given.setdefault(trial.number, {})[wanted.name] = wanted._replace(value=value)
        return value

    def twins(self, number: int) -> list[int]:
        """The other trials that have the same configuration as this one."""
        own = self._trials.get(number)
        return [
            n for n, t in self._trials.items() if own and t.params == own.params and t is not own
        ]

    def _fixed_for(self, trial: FrozenTrial) -> dict[str, Any]:
        return {**self.fixed, **trial.system_attrs.get("fixed_params", {})}

    def _path(self, trial: FrozenTrial) -> list[Step]:
        return list((_steps(trial) | self._given.get(trial.number, {})).values())

    def _update_tree(self, trials: Sequence[FrozenTrial]) -> None:
        for trial in trials:
            is_due = trial.number >= self._last_edit and trial.number not in self._in_tree
            if is_due and trial.state.is_finished():
                self._in_tree.add(trial.number)
                self._given.pop(trial.number, None)
                self._tree.add(self._path(trial), is_cut_short=self._is_cut_short(trial))
        self._running = [trial for trial in trials if trial.state is TrialState.RUNNING]
        self._place_running()

    def _place_running(self) -> None:
        self._tree.set_running(
            [
                self._tree.follow(self._path(each), partial(self.planned, each))
                for each in self._running
            ]
        )

    def _is_cut_short(self, trial: FrozenTrial) -> bool:
        """Whether a crash or a pruner has ended it before it asked for all its parameters."""
        was_stopped = trial.state is TrialState.PRUNED and trial.intermediate_values
        if not (self.space and (was_stopped or trial.state is TrialState.FAIL)):
            return False
        asked = {name for name, each in trial.distributions.items() if not each.single()}
        expected = set(self.space.encode(trial, {}) or ())
        return asked <= expected and bool(expected - trial.params.keys())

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
        if new and space and (edit := last_edit(ended, space.layout)) > self._last_edit:
            # The objective may now go on where earlier trials ended.
            self._tree, self._last_edit, self._in_tree = Tree(), edit, set()
        if space is not self.space or len(self._constraints) > known:
            settings = StudySettings(
                seed=int(self._random.integers(2**63)),
                objectives=self._directions,
                metric_constraints=[f"{name} <= 0" for name in self._constraints.values()],
            )
            self.space, self._trials = space, {}
            journal = Journal([self._related_in(space)] if space else [])
            self._core = StudyCore(space, settings, self._make_strategy, journal) if space else None

    def _related_in(self, space: InferredSpace) -> Event:
        def translated(task: Event) -> list[Event]:
            return [r | {"parameters": space.nearest(r["parameters"])} for r in task["results"]]

        tasks = [task | {"results": translated(task)} for task in self._related["tasks"]]
        return self._related | {"tasks": tasks}

    def _make_strategy(self, remaining: Remaining, random: np.random.Generator) -> TrialStrategy:
        self._strategy = TrialStrategy(remaining, random)
        return self._strategy

    def _take(self, trial: FrozenTrial, core: StudyCore, space: InferredSpace) -> None:
        proposal = _stored_proposal(space, trial)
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
            values = dict(zip(self._directions, trial.values or (), strict=True))
            core.tell(own, values | self._margins(trial))
        elif trial.state is TrialState.PRUNED:
            core.prune(own)
            if trial.constraints:
                own.metrics = self._margins(trial)
        elif trial.state is TrialState.FAIL:
            core.fail(own)

    def _margins(self, trial: FrozenTrial) -> dict[str, float]:
        """As in Optuna, a constraint that a trial has not set is met."""
        given = trial.constraints
        return {
            ours: min(max(given.get(name, 0), -_LARGEST_MARGIN), _LARGEST_MARGIN)
            for name, ours in self._constraints.items()
        }
