"""Trains the policy by PPO on episodes that each end in one reward."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ppo_tuner.rl.adam import Adam
from ppo_tuner.rl.advantages import gae
from ppo_tuner.rl.ppo import Diagnostics, Scores, Targets, ppo_update
from ppo_tuner.search.policy.isolation import isolated
from ppo_tuner.search.policy.network import Episodes, LstmPolicy
from ppo_tuner.search.settings import PolicySettings
from ppo_tuner.space.axes import OptionWeights


def final_reward_advantages(
    *, rewards: Tensor, values: Tensor, real: Tensor, gamma: float, gae_lambda: float
) -> Tensor:
    """GAE [episode, step] over the real steps, with each reward paid at the last of them."""
    last = real & (real.cumsum(1) == real.sum(1, keepdim=True))
    # Moving the real steps to the front lets all episodes share one pass.
    order = (~real).to(torch.int8).argsort(dim=1, stable=True)
    packed = gae(
        rewards=(rewards[:, None] * last).gather(1, order).T,
        values=values.gather(1, order).T,
        terminated=last.gather(1, order).T,
        last_value=values.new_zeros(len(real)),
        gamma=gamma,
        gae_lambda=gae_lambda,
    )
    return torch.zeros_like(values).scatter(1, order, packed.T) * real


class Learner:
    """A learner owns a policy and its optimiser, samples from it, and updates it by PPO."""

    @isolated()
    def __init__(
        self, widths: Sequence[int], settings: PolicySettings, random: np.random.Generator
    ) -> None:
        self.settings, seed = settings, int(random.integers(2**63))
        self._random = np.random.default_rng(seed)
        self._generator = torch.Generator().manual_seed(seed)
        self.policy = LstmPolicy(widths, torch.Generator().manual_seed(seed))
        self._optimizer = Adam(self.policy.parameters(), rate=settings.learning_rate)

    @isolated()
    def sample(self, option_weights: OptionWeights, count: int) -> Episodes:
        return self.policy.sample(option_weights, count, self._random)

    @isolated()
    def learn(
        self,
        episodes: Episodes,
        rewards: np.ndarray,
        log_prob: Tensor | None = None,
        entropy_share: float = 0.5,
    ) -> Diagnostics | None:
        """Makes one PPO update. Returns None if the episodes held no choice.

        `log_prob` is from when they were sampled, if the policy has changed since. An adaptive
        bonus holds the entropy against the prior near `entropy_share` of the most possible.
        """
        real = episodes.real
        useful = real.any(1)
        if not useful.any():
            return None
        batch, real = Episodes(*(column[useful] for column in episodes)), real[useful]
        unused = [self.policy.score(batch)]  # the first gradient step needs no pass of its own
        now = Scores(*(column.detach() for column in unused[0][:3]))
        advantage = final_reward_advantages(
            rewards=torch.tensor(rewards, dtype=torch.float32)[useful],
            values=now.value,
            real=real,
            gamma=self.settings.gamma,
            gae_lambda=self.settings.gae_lambda,
        )
        if self.settings.adapt_entropy:
            most = batch.allowed.float().log().sum()
            self._steer_entropy(entropy_share - float(now.entropy.sum() / most))

        def score(rows: Tensor) -> Scores:
            if unused:
                return Scores(*(c.index_select(0, rows) for c in unused.pop()[:3]))
            return self.policy.score(Episodes(*(c.index_select(0, rows) for c in batch)))

        then = now.log_prob if log_prob is None else log_prob[useful]
        targets = Targets(then, advantage, advantage + now.value)
        return ppo_update(score, targets, self._optimizer, self.settings, self._generator, real)

    def _steer_entropy(self, shortfall: float) -> None:
        """With a fixed bonus the policy collapses, and cannot follow the surrogate."""
        coef = self.settings.entropy_coef * math.exp(shortfall)
        self.settings = self.settings.model_copy(update={"entropy_coef": min(max(coef, 1e-3), 3)})
