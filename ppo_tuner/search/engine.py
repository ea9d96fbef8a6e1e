"""Ask for configurations, tell their results, in any order and without waiting."""

import contextlib
import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from ppo_tuner.search.guided import GuidedSearch
from ppo_tuner.search.plain import PlainSearch
from ppo_tuner.search.problem import Problem
from ppo_tuner.search.remaining import Remaining
from ppo_tuner.search.settings import SearchSettings
from ppo_tuner.search.trial import Proposal, Trial
from ppo_tuner.space.scales import MisfitError

_POOLS = ThreadpoolController()


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """Threads only slow matrices this small, and the cores are for the trials."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _POOLS.limit(limits=1, user_api="blas"):
            yield
    finally:
        torch.set_num_threads(before)


class Engine:
    """Not thread-safe."""

    def __init__(self, problem: Problem, settings: SearchSettings) -> None:
        """Raises SpaceError if `try_first` does not fit."""
        self._settings = settings
        self._random = np.random.default_rng(settings.seed)
        first = problem.first_points(settings.try_first, self._random)
        self._try_first = [problem.space.configuration(point) for point in first]
        self.trials: list[Trial] = []
        self.set_problem(problem)

    def set_problem(self, problem: Problem) -> None:
        """Start a new policy, which learns from the trials that still fit."""
        self._space, self._remaining = problem.space, Remaining(problem.axes, problem.constraints)
        search = GuidedSearch if self._settings.surrogate else PlainSearch
        self._search = search(problem.axes, self._remaining, self._settings, self._random)
        for trial in self.trials:
            with contextlib.suppress(MisfitError):
                self._place(trial)

    def ask(self) -> Trial | None:
        """A configuration that has not been seen, or None if the space has none left."""
        with _one_thread():
            placed = [trial for trial in self.trials if trial.point.size]
            proposal = self._next_to_try_first() or self._search.propose(placed)
        if proposal is None:
            return None
        return self.add(self._space.configuration(proposal.point), proposal.source)

    def tell(self, trial: Trial, value: float | None) -> None:
        """Record a finite result, or None for a failure, in place of any earlier one."""
        if value is None:
            trial.score = -np.inf
        else:
            trial.score = value if self._settings.maximize else -value

    def add(self, configuration: Any, source: str) -> Trial:
        """Record a pending trial. Raises MisfitError if it is off the space."""
        trial = Trial(copy.deepcopy(configuration), source)
        self._place(trial)
        self.trials.append(trial)
        return trial

    def _place(self, trial: Trial) -> None:
        trial.point = np.empty(0)
        trial.point = self._space.locate(trial.configuration)
        self._remaining.remove(trial.point)

    def _next_to_try_first(self) -> Proposal | None:
        while self._try_first:
            with contextlib.suppress(MisfitError):  # the space has changed since
                if (point := self._space.locate(self._try_first.pop(0))) in self._remaining:
                    return Proposal(point, "user")
        return None
