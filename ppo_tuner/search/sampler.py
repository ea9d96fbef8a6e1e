"""Proposes configurations: first those that are queued, then the strategy's."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401 (the controller must find its BLAS loaded)
from threadpoolctl import ThreadpoolController

from ppo_tuner.search.problem import Problem
from ppo_tuner.search.remaining import Remaining
from ppo_tuner.search.strategy import History, Proposal, StrategyFactory
from ppo_tuner.space.scales import OutOfSpaceError

_POOLS = ThreadpoolController()


@contextlib.contextmanager
def _numpy_defaults() -> Iterator[None]:
    """Handles errors as a fresh process would, whatever the caller has set."""
    with np.errstate(all="warn", under="ignore"):
        yield


class Sampler:
    """A sampler runs a strategy on a space, and sees that nothing is proposed twice.

    It holds no lock of its own: its study makes one call at a time.
    """

    def __init__(
        self, problem: Problem, make_strategy: StrategyFactory, random: np.random.Generator
    ) -> None:
        self._make_strategy, self._random = make_strategy, random
        self._queued: list[tuple[Any, str]] = []
        self.set_problem(problem)

    @_numpy_defaults()
    def set_problem(self, problem: Problem) -> None:
        """Starts a new strategy, for which no point has been taken yet."""
        self.space, self._remaining = problem.space, Remaining(problem.axes, problem.constraints)
        self._strategy = self._make_strategy(self._remaining, self._random)

    @property
    def gave_up(self) -> bool:
        """Whether the last search for a point ended with no proof that none is left."""
        return self._remaining.gave_up

    def queue(self, configuration: Any, source: str) -> None:
        """Has it proposed before the strategy's own, unless it is taken by then."""
        self._queued.append((configuration, source))

    def take(self, configuration: Any) -> np.ndarray | None:
        """Returns the configuration's point, never to be proposed; None if it is off the space."""
        try:
            point = self.space.locate(configuration)
        except OutOfSpaceError:
            return None
        self._remaining.remove(point)
        return point

    @_numpy_defaults()
    def propose(self, history: History, beside_trials: bool) -> Proposal | None:
        """`beside_trials` says that other threads of this process may be running trials."""
        # Threads only slow matrices this small. But BLAS has one limit for the whole process.
        with contextlib.nullcontext() if beside_trials else _POOLS.limit(limits=1, user_api="blas"):
            return self._next_queued() or self._strategy.propose(history)

    def _next_queued(self) -> Proposal | None:
        while self._queued:
            configuration, source = self._queued.pop(0)
            with contextlib.suppress(OutOfSpaceError):  # the space has changed since
                if (point := self.space.locate(configuration)) in self._remaining:
                    return Proposal(point, source)
        return None
