"""Trains the controller by PPO on episodes that each end in one reward."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ppo_tuner.rl.advantages import gae
from ppo_tuner.rl.ppo import Diagnostics, PPOSettings, Scores, Targets, ppo_update
from ppo_tuner.rl.seeding import seeded
from ppo_tuner.search.controller import Controller, Episodes
from ppo_tuner.search.settings import SearchSettings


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
        self._settings = settings
        self.generator = torch.Generator().manual_seed(seed)
        with seeded(seed):
            self.controller = Controller(widths)
        self._optimizer = torch.optim.Adam(
            self.controller.parameters(), lr=settings.learning_rate, eps=1e-5
        )
        self._ppo = PPOSettings(
            epochs=settings.epochs,
            minibatch_size=settings.minibatch_size,
            clip_range=settings.clip_range,
            value_coef=settings.value_coef,
            entropy_coef=settings.entropy_coef,
            max_grad_norm=settings.max_grad_norm,
        )

    def learn(self, episodes: Episodes, log_prob: Tensor, rewards: Tensor) -> Diagnostics | None:
        """`log_prob` is from when the episodes were sampled. None if they held no choice."""
        useful = episodes.real.any(1)
        if not useful.any():
            return None
        batch = Episodes(*(column[useful] for column in episodes))
        with torch.no_grad():
            values = self.controller.score(batch).value
        advantage = final_reward_advantages(
            rewards=rewards[useful],
            values=values,
            real=batch.real,
            gamma=self._settings.gamma,
            gae_lambda=self._settings.gae_lambda,
        )

        def score(rows: Tensor) -> Scores:
            return self.controller.score(Episodes(batch.actions[rows], batch.weights[rows]))

        targets = Targets(log_prob[useful], advantage, advantage + values)
        return ppo_update(score, targets, self._optimizer, self._ppo, self.generator, batch.real)
