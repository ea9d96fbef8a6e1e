"""PPO on a surrogate: the policy practises on imagined trials (Angermueller et al. 2020)."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ppo_tuner.search.policy.learner import Learner
from ppo_tuner.search.policy.network import Episodes
from ppo_tuner.search.remaining import Remaining
from ppo_tuner.search.strategy import Proposal, Trial
from ppo_tuner.search.surrogate.acquisition import History, Surrogate, ranks
from ppo_tuner.search.surrogate.features import Features
from ppo_tuner.search.surrogate.refine import refine
from ppo_tuner.space.axes import Axes, Weigher

_log = logging.getLogger(__name__)

_RANDOM_START = 10  # trials
_FEWEST_ENDED = 3
_SHORT_EPISODE = 20  # decisions; longer ones cost too much for two PPO updates a proposal
_LAST_CANDIDATES = 128  # written after the updates
_REFINED = 4


class Candidates(NamedTuple):
    points: np.ndarray
    promise: np.ndarray  # -inf for a point that has been seen or breaks a constraint

    def best(self, count: int) -> "Candidates":
        rows = np.argsort(-self.promise, kind="stable")[:count]
        rows = rows[np.isfinite(self.promise[rows])]
        return Candidates(self.points[rows], self.promise[rows])


class GuidedSearch:
    def __init__(
        self, axes: Axes, remaining: Remaining, learner: Learner, random: np.random.Generator
    ) -> None:
        self._axes, self._remaining, self._learner, self._random = axes, remaining, learner, random
        typical = axes.draw(self._walk(axes.weights, 64), random)
        self._surrogate = Surrogate(Features(axes, typical))

    def propose(self, trials: Sequence[Trial]) -> Proposal | None:
        scores = np.array([trial.score for trial in trials], float)
        if len(trials) >= _RANDOM_START and (~np.isnan(scores)).sum() >= _FEWEST_ENDED:
            self._surrogate.update(History(np.array([trial.point for trial in trials]), scores))
            if proposal := self._choose(self._candidates()):
                return proposal
        point = self._remaining.find(self._walk, self._random)
        return None if point is None else Proposal(point, "random")

    def _candidates(self) -> Candidates:
        """Train the policy on the surrogate, and keep everything that it wrote."""
        written = []
        for _ in range(2 if len(self._axes.widths) <= _SHORT_EPISODE else 1):
            episodes, candidates = self._write(self._learner.settings.trials_per_update)
            rewards = 2 * ranks(candidates.promise, candidates.promise) - 1
            diagnostics = self._learner.learn(episodes, rewards)
            _log.debug("PPO update on %d imagined trials: %s", len(rewards), diagnostics)
            written.append(candidates)
        written.append(self._write(_LAST_CANDIDATES)[1])
        if solver := self._remaining.solver:  # the policy hardly ever meets such tight constraints
            written.append(self._judge(solver.draw(_LAST_CANDIDATES, self._random)))
        return Candidates(*map(np.concatenate, zip(*written, strict=True)))

    def _write(self, count: int) -> tuple[Episodes, Candidates]:
        episodes = self._learner.sample(self._remaining.lawful_weights, count)
        return episodes, self._judge(self._axes.draw(episodes.actions.numpy(), self._random))

    def _choose(self, candidates: Candidates) -> Proposal | None:
        best = candidates.best(_REFINED)
        if not len(best.points):
            return None
        moved = refine(best.points, self._axes, self._surrogate)
        if len(moved):
            refined = self._judge(moved).best(1)
            if (refined.promise > best.promise[0]).any():
                return Proposal(refined.points[0], "refined")
        return Proposal(best.points[0], "policy")

    def _judge(self, points: np.ndarray) -> Candidates:
        promise = self._surrogate.promise(points)
        return Candidates(points, np.where(self._remaining.admits(points), promise, -np.inf))

    def _walk(self, weigh: Weigher, count: int) -> np.ndarray:
        return self._axes.walk(weigh, count, self._random)
