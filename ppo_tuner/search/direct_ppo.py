"""The strategy without a surrogate: the policy learns from real results, a batch at a time."""

import logging

import numpy as np
import torch

from ppo_tuner.search.policy.isolation import isolated
from ppo_tuner.search.policy.learner import Learner
from ppo_tuner.search.policy.network import Episodes
from ppo_tuner.search.ranks import ranks
from ppo_tuner.search.remaining import Remaining
from ppo_tuner.search.settings import DirectSettings, PolicySettings
from ppo_tuner.search.strategy import History, Proposal
from ppo_tuner.space.axes import OptionWeights

_log = logging.getLogger(__name__)

_MOST_UPDATES = 16  # before one proposal


def rank_rewards(scores: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each score's rank, from -1 to 1. A failure, which scores minus infinity, gets -1."""
    return np.where(np.isneginf(scores), -1.0, 2 * ranks(scores, among) - 1)


class DirectPPO:
    """This strategy proposes the policy's own samples, and rewards each with its result's rank."""

    def __init__(
        self,
        remaining: Remaining,
        random: np.random.Generator,
        settings: PolicySettings | None = None,
    ) -> None:
        self._axes, self._remaining, self._random = remaining.axes, remaining, random
        self._learner = Learner(self._axes.widths, settings or DirectSettings(), random)
        self._learned: set[int] = set()  # rows of the history
        # How the policy came to a point, and how likely that was, until it has learned from it.
        self._sampled: dict[bytes, tuple[Episodes, torch.Tensor]] = {}

    @isolated()
    def propose(self, history: History) -> Proposal | None:
        self._learn(history)
        point = self._remaining.find(self._sample, self._random)
        if point is None:
            return None
        if self._remaining.solver:
            return Proposal(point, "random")
        self._sampled[point.tobytes()] = self._retrace(point[None], self._remaining.weights)
        return Proposal(point, "policy")

    def _sample(self, option_weights: OptionWeights, count: int) -> np.ndarray:
        return self._learner.sample(option_weights, count).actions.numpy()

    @torch.no_grad()
    def _retrace(
        self, points: np.ndarray, option_weights: OptionWeights
    ) -> tuple[Episodes, torch.Tensor]:
        episodes = self._learner.policy.retrace(option_weights, self._axes.paths(points))
        return episodes, self._learner.policy.score(episodes).log_prob

    def _learn(self, history: History) -> None:
        """Updates on each full batch of new results. A large import makes larger batches."""
        new = [row for row in np.flatnonzero(history.ended).tolist() if row not in self._learned]
        size = max(self._learner.settings.trials_per_update, len(new) // _MOST_UPDATES)
        for start in range(0, len(new) - size + 1, size):
            self._update(new[start : start + size], history)

    def _update(self, rows: list[int], history: History) -> None:
        own, others, parts = [], [], []
        for row in rows:
            if part := self._sampled.pop(history.points[row].tobytes(), None):
                own.append(row)
                parts.append(part)
            else:
                others.append(row)
        if others:  # as if the present policy had written them
            parts.append(self._retrace(history.points[others], self._axes.weights))
        episodes, log_probs = zip(*parts, strict=True)
        diagnostics = self._learner.learn(
            Episodes(*map(torch.cat, zip(*episodes, strict=True))),
            rank_rewards(history.scores[own + others], history.scores[history.ended]),
            torch.cat(log_probs),
        )
        _log.info("PPO update on %d trials: %s", len(rows), diagnostics)
        self._learned.update(rows)
