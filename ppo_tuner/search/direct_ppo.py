"""Plain PPO: the policy learns from the real results alone, a batch at a time."""

import logging
from collections.abc import Sequence

import numpy as np
import torch

from ppo_tuner.search.policy.learner import Learner
from ppo_tuner.search.policy.network import Episodes
from ppo_tuner.search.remaining import Remaining
from ppo_tuner.search.strategy import Proposal, Trial
from ppo_tuner.search.surrogate.acquisition import ranks
from ppo_tuner.space.axes import Axes, Weigher

_log = logging.getLogger(__name__)

_MOST_UPDATES = 16  # before one proposal


def rank_rewards(scores: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each score's rank, from -1 to 1, so that the metric's scale and outliers do not matter."""
    return np.where(np.isneginf(scores), -1.0, 2 * ranks(scores, among) - 1)


class PlainSearch:
    def __init__(
        self, axes: Axes, remaining: Remaining, learner: Learner, random: np.random.Generator
    ) -> None:
        self._axes, self._remaining, self._learner, self._random = axes, remaining, learner, random
        self._learned: set[Trial] = set()
        # How the policy came to a point, and how likely that was, until it has learned from it.
        self._sampled: dict[bytes, tuple[Episodes, torch.Tensor]] = {}

    def propose(self, trials: Sequence[Trial]) -> Proposal | None:
        self._learn([trial for trial in trials if trial.score is not None])
        point = self._remaining.find(self._sample, self._random)
        if point is None:
            return None
        if self._remaining.solver:
            return Proposal(point, "random")
        self._sampled[point.tobytes()] = self._retrace(point[None], self._remaining.weights)
        return Proposal(point, "policy")

    def _sample(self, weigh: Weigher, count: int) -> np.ndarray:
        return self._learner.sample(weigh, count).actions.numpy()

    @torch.no_grad()
    def _retrace(self, points: np.ndarray, weigh: Weigher) -> tuple[Episodes, torch.Tensor]:
        episodes = self._learner.controller.retrace(weigh, self._axes.paths(points))
        return episodes, self._learner.controller.score(episodes).log_prob

    def _learn(self, ended: list[Trial]) -> None:
        """Update on each full batch of results. A large import makes larger batches."""
        new = [trial for trial in ended if trial not in self._learned]
        size = max(self._learner.settings.trials_per_update, len(new) // _MOST_UPDATES)
        for start in range(0, len(new) - size + 1, size):
            self._update(new[start : start + size], np.array([trial.score for trial in ended]))

    def _update(self, batch: list[Trial], scores: np.ndarray) -> None:
        own = [trial for trial in batch if trial.point.tobytes() in self._sampled]
        parts = [self._sampled.pop(trial.point.tobytes()) for trial in own]
        if others := [trial for trial in batch if trial not in own]:
            # As if the present policy had written them.
            parts.append(self._retrace(np.array([t.point for t in others]), self._axes.weights))
        episodes, log_probs = zip(*parts, strict=True)
        diagnostics = self._learner.learn(
            Episodes(*map(torch.cat, zip(*episodes, strict=True))),
            rank_rewards(np.array([trial.score for trial in own + others]), scores),
            torch.cat(log_probs),
        )
        _log.info("PPO update on %d trials: %s", len(batch), diagnostics)
        self._learned.update(batch)
