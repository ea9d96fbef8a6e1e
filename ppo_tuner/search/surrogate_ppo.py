"""The default strategy: PPO on a surrogate of the results, as in DyNA-PPO (Angermueller 2020)."""

import copy
import logging
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ppo_tuner.search.ranks import ranks
from ppo_tuner.search.remaining import Remaining
from ppo_tuner.search.settings import PolicySettings
from ppo_tuner.search.strategy import History, Proposal
from ppo_tuner.search.surrogate.acquisition import Surrogate
from ppo_tuner.search.surrogate.features import Features
from ppo_tuner.search.surrogate.refine import refine
from ppo_tuner.space.axes import Axis, OptionWeights

if TYPE_CHECKING:
    from ppo_tuner.search.policy.learner import Learner
    from ppo_tuner.search.policy.network import Episodes

_log = logging.getLogger(__name__)

_RANDOM_START = 5  # trials; twice as many where a space is large or has branches
_FEWEST_ENDED = 3
_SHORT_EPISODE = 20  # decisions; longer ones cost too much for two PPO updates a proposal
_LAST_CANDIDATES = 128  # written after the updates
_REFINED = 4
_UNIFORM_CANDIDATES = 256


class Candidates(NamedTuple):
    points: np.ndarray
    acquisition: np.ndarray  # -inf for a point that has been seen or breaks a constraint

    def best(self, count: int) -> "Candidates":
        rows = np.argsort(-self.acquisition, kind="stable")[:count]
        rows = rows[np.isfinite(self.acquisition[rows])]
        return Candidates(self.points[rows], self.acquisition[rows])


class SurrogatePPO:
    """This strategy trains the policy on imagined trials, and proposes the best that it wrote.

    A subclass may replace `candidates`, to put another source of points on the same surrogate.
    """

    def __init__(
        self,
        remaining: Remaining,
        random: np.random.Generator,
        settings: PolicySettings | None = None,
    ) -> None:
        self.axes, self.remaining, self.random = remaining.axes, remaining, random
        self.free_axes: Sequence[Axis] = self.axes  # along which a candidate may be refined
        self._settings, self._policy_random = settings or PolicySettings(), copy.deepcopy(random)
        random.integers(2**63)  # the policy's seed, which it draws from the copy
        typical = self.axes.draw(self._walk(self.axes.weights, 64), random)
        self._surrogate = Surrogate(Features(self.axes, typical))
        self._is_small = len(self.axes.widths) <= _SHORT_EPISODE
        is_plain = self._is_small and not any(axis.branch for axis in self.axes)
        self._random_start = _RANDOM_START * (1 if is_plain else 2)

    @cached_property
    def _learner(self) -> "Learner":
        """Made when it is first needed, as importing torch takes longer than a random start."""
        from ppo_tuner.search.policy.learner import Learner

        return Learner(self.axes.widths, self._settings, self._policy_random)

    def propose(self, history: History) -> Proposal | None:
        if len(history.points) >= self._random_start and history.ended.sum() >= _FEWEST_ENDED:
            self._surrogate.update(history)
            # A model that has stopped finding better trials misleads most where it is trusted most.
            # In a large space, though, no random point can compete.
            if self._surrogate.is_stalled and self._is_small and len(history.points) % 2 == 0:
                best = self.evaluate(self.random_points()).best(1)
                if len(best.points):
                    return Proposal(best.points[0], "uniform")
            if proposal := self._choose(self.candidates(history)):
                return proposal
        point = self.remaining.find(self._walk, self.random)
        return None if point is None else Proposal(point, "random")

    def candidates(self, history: History) -> Candidates:
        """Trains the policy on the surrogate, and returns everything that it wrote."""
        written = []
        for _ in range(2 if self._is_small else 1):
            episodes, candidates = self._write(self._learner.settings.trials_per_update)
            rewards = 2 * ranks(candidates.acquisition, candidates.acquisition) - 1
            diagnostics = self._learner.learn(episodes, rewards)
            _log.debug("PPO update on %d imagined trials: %s", len(rewards), diagnostics)
            written.append(candidates)
        written.append(self._write(_LAST_CANDIDATES)[1])
        if solver := self.remaining.solver:  # the policy hardly ever meets such tight constraints
            written.append(self.evaluate(solver.draw(_LAST_CANDIDATES, self.random)))
        return Candidates(*map(np.concatenate, zip(*written, strict=True)))

    def random_points(self) -> np.ndarray:
        """Candidates from the space's own distribution, as an untrained policy would write them."""
        paths = self._walk(self.remaining.feasible_weights, _UNIFORM_CANDIDATES)
        return self.axes.draw(paths, self.random)

    def evaluate(self, points: np.ndarray) -> Candidates:
        """The points with their acquisition values."""
        acquisition = self._surrogate.acquisition(points)
        return Candidates(points, np.where(self.remaining.admits(points), acquisition, -np.inf))

    def _write(self, count: int) -> tuple["Episodes", Candidates]:
        episodes = self._learner.sample(self.remaining.feasible_weights, count)
        return episodes, self.evaluate(self.axes.draw(episodes.actions.numpy(), self.random))

    def _choose(self, candidates: Candidates) -> Proposal | None:
        best = candidates.best(_REFINED)
        if not len(best.points):
            return None
        moved = refine(best.points, self.free_axes, self._surrogate)
        if len(moved):
            refined = self.evaluate(moved).best(1)
            if (refined.acquisition > best.acquisition[0]).any():
                return Proposal(refined.points[0], "refined")
        return Proposal(best.points[0], "policy")

    def _walk(self, option_weights: OptionWeights, count: int) -> np.ndarray:
        return self.axes.walk(option_weights, count, self.random)
