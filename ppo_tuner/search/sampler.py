"""Ask for configurations, tell their results, in any order and without waiting."""

import contextlib
import copy
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from ppo_tuner.rl.torch_state import default_state
from ppo_tuner.search.direct_ppo import PlainSearch
from ppo_tuner.search.policy.learner import Learner
from ppo_tuner.search.problem import Problem
from ppo_tuner.search.remaining import Remaining
from ppo_tuner.search.settings import SearchSettings
from ppo_tuner.search.strategy import Proposal, Trial
from ppo_tuner.search.surrogate_ppo import GuidedSearch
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

    @default_state()
    def __init__(
        self, problem: Problem, settings: SearchSettings, earlier_sources: Sequence[str]
    ) -> None:
        """`earlier_sources` are those of the trials before a restart. Raises SpaceError."""
        self._settings = settings
        # After a restart, the same draws would land beside the first trials.
        seed = None if settings.seed is None else [settings.seed, len(earlier_sources)]
        self._random = np.random.default_rng(seed)
        wanted = settings.try_first[earlier_sources.count("user") :]
        first = problem.first_points(wanted, self._random)
        self._try_first = [problem.space.configuration(point) for point in first]
        self.trials: list[Trial] = []
        self._gave_up = False
        self.set_problem(problem)

    @default_state()
    def set_problem(self, problem: Problem) -> None:
        """Start a new policy, which learns from the trials that still fit."""
        self._space, self._remaining = problem.space, Remaining(problem.axes, problem.constraints)
        search = GuidedSearch if self._settings.surrogate else PlainSearch
        learner = Learner(problem.axes.widths, self._settings, int(self._random.integers(2**63)))
        self._search = search(problem.axes, self._remaining, learner, self._random)
        for trial in self.trials:
            self._place(trial)

    @default_state()
    def ask(self) -> tuple[dict[str, Any], str] | None:
        """An unseen configuration and its source, to `add`. None if none was found."""
        with _one_thread():
            placed = [trial for trial in self.trials if trial.point.size]
            proposal = self._next_to_try_first() or self._search.propose(placed)
        self._gave_up = proposal is None and self._remaining.gave_up
        if proposal is None:
            return None
        return self._space.configuration(proposal.point), proposal.source

    @property
    def gave_up(self) -> bool:
        """Whether the last `ask` returned None with no proof that the space has nothing left."""
        return self._gave_up

    def tell(self, trial: Trial, value: float | None) -> None:
        """Record a finite result, or None for a failure, in place of any earlier one."""
        if value is None:
            trial.score = -np.inf
        else:
            trial.score = value if self._settings.maximize else -value

    def add(self, configuration: dict[str, Any], source: str) -> None:
        """Record a pending trial. One that is off the space is kept, and teaches nothing."""
        self.trials.append(Trial(copy.deepcopy(configuration), source))
        self._place(self.trials[-1])

    def locate(self, configuration: Any) -> np.ndarray:
        """Raises MisfitError."""
        return self._space.locate(configuration)

    def _place(self, trial: Trial) -> None:
        try:
            trial.point = self.locate(trial.configuration)
        except MisfitError:
            trial.point = np.empty(0)
        else:
            self._remaining.remove(trial.point)

    def _next_to_try_first(self) -> Proposal | None:
        while self._try_first:
            with contextlib.suppress(MisfitError):  # the space has changed since
                if (point := self._space.locate(self._try_first.pop(0))) in self._remaining:
                    return Proposal(point, "user")
        return None
