"""Trains the controller by PPO on episodes that each end in one reward."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ppo_tuner.rl.adam import Adam
from ppo_tuner.rl.advantages import gae
from ppo_tuner.rl.ppo import Diagnostics, Scores, Targets, ppo_update
from ppo_tuner.rl.seeding import seeded
from ppo_tuner.rl.settings import PPOSettings
from ppo_tuner.search.policy.network import Controller, Episodes
from ppo_tuner.search.settings import SearchSettings
from ppo_tuner.space.axes import Weigher

_ENTROPY_SHARE = 0.5  # of the most possible, where an adaptive bonus holds it
_FIRST_ENTROPY_COEF = 0.1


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
        last_value=torch.zeros(len(real)),
        gamma=gamma,
        gae_lambda=gae_lambda,
    )
    return torch.zeros_like(values).scatter(1, order, packed.T) * real


class Learner:
    def __init__(self, widths: Sequence[int], settings: SearchSettings, seed: int) -> None:
        self.settings = settings
        self._random = np.random.default_rng(seed)
        self._generator = torch.Generator().manual_seed(seed)
        with seeded(seed):
            self.controller = Controller(widths)
        self._optimizer = Adam(self.controller.parameters(), rate=settings.learning_rate)
        self._ppo = PPOSettings(
            epochs=settings.epochs,
            minibatch_size=settings.minibatch_size,
            clip_range=settings.clip_range,
            value_coef=settings.value_coef,
            entropy_coef=_FIRST_ENTROPY_COEF
            if settings.entropy_coef is None
            else settings.entropy_coef,
            max_grad_norm=settings.max_grad_norm,
        )

    def sample(self, weigh: Weigher, count: int) -> Episodes:
        return self.controller.sample(weigh, count, self._random)

    def learn(
        self, episodes: Episodes, rewards: np.ndarray, log_prob: Tensor | None = None
    ) -> Diagnostics | None:
        """None if the episodes held no choice.

        `log_prob` is from when they were sampled, if the policy has changed since.
        """
        real = episodes.real
        useful = real.any(1)
        if not useful.any():
            return None
        batch, real = Episodes(*(column[useful] for column in episodes)), real[useful]
        with torch.no_grad():
            now = self.controller.score(batch)
        advantage = final_reward_advantages(
            rewards=torch.tensor(rewards, dtype=torch.float32)[useful],
            values=now.value,
            real=real,
            gamma=self.settings.gamma,
            gae_lambda=self.settings.gae_lambda,
        )
        if self.settings.entropy_coef is None:
            most = batch.allowed.log().sum()
            self._steer_entropy(float(now.entropy.sum() / most))

        def score(rows: Tensor) -> Scores:
            return self.controller.score(Episodes(*(column[rows] for column in batch)))

        then = now.log_prob if log_prob is None else log_prob[useful]
        targets = Targets(then, advantage, advantage + now.value)
        return ppo_update(score, targets, self._optimizer, self._ppo, self._generator, real)

    def _steer_entropy(self, share: float) -> None:
        """With a fixed bonus the policy collapses, and cannot follow the surrogate."""
        coef = self._ppo.entropy_coef * math.exp(_ENTROPY_SHARE - share)
        self._ppo = self._ppo.model_copy(update={"entropy_coef": min(max(coef, 1e-3), 3)})
