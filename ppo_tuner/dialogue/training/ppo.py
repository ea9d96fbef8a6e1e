"""Trains a dialogue policy from scratch by PPO: collect, estimate advantages, update."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from ppo_tuner.dialogue.environment import World, dialogue_seeds
from ppo_tuner.dialogue.model_file import Model
from ppo_tuner.dialogue.policy import Policy
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.dialogue.training.rollout import Rollout, collect
from ppo_tuner.errors import InputError
from ppo_tuner.rl.advantages import gae
from ppo_tuner.rl.ppo import Diagnostics, PPOSettings, Scores, Targets, ppo_update
from ppo_tuner.rl.seeding import seeded

_HORIZON = 8  # turns of each dialogue in a batch


class Progress(NamedTuple):
    turns: int
    diagnostics: Diagnostics

    def __str__(self) -> str:
        figures = (f"{name} {value:.3f}" for name, value in self.diagnostics._asdict().items())
        return f"{self.turns:>9,} turns  {'  '.join(figures)}"


class Trainer:
    def __init__(self, world: World, settings: Settings, seed: int, budget: int) -> None:
        """`budget` is in turns. It is spent exactly, and sets how the learning rate falls."""
        self.settings, self.budget, self.turns = settings, budget, 0
        self._world, self._seed = world, seed
        with seeded(seed):
            self.policy = Policy(settings, world.feature_names, world.act_names)
        self._places = min(settings.batch_turns // _HORIZON, budget)
        self._environment = world.environment("train", dialogue_seeds(seed, self._places))
        self._generator = torch.Generator().manual_seed(seed)
        self._optimizer = torch.optim.Adam(self.policy.parameters(), eps=1e-5, fused=True)
        self._ppo = PPOSettings(
            epochs=settings.epochs,
            minibatch_size=settings.minibatch_size,
            clip_range=settings.clip_range,
            value_coef=settings.value_coef,
            entropy_coef=settings.entropy_coef,
            max_grad_norm=settings.max_grad_norm,
        )

    def run(self, reports: int) -> Iterator[Progress]:
        """Spend the budget, pausing `reports` times at even marks; the last is the end."""
        for mark in range(1, reports + 1):
            while self.turns < self.budget * mark / reports:
                diagnostics = self._learn_from_a_batch()
            yield Progress(self.turns, diagnostics)

    def model(self) -> Model:
        return Model(self.policy, self._world.origin, self._seed, self.turns)

    def _learn_from_a_batch(self) -> Diagnostics:
        for group in self._optimizer.param_groups:
            group["lr"] = self.settings.learning_rate * (1 - self.turns / self.budget)
        left = self.budget - self.turns
        if left < self._places:
            # One narrower step spends the last few turns.
            self._environment, self._places = (
                self._world.environment("train", dialogue_seeds(self._seed + 1, left)),
                left,
            )
        steps = min(_HORIZON, left // self._places)
        rollout, last_value = collect(self._environment, self.policy, steps, self._generator)
        self.turns += steps * self._places
        diagnostics = self._update(rollout, last_value)
        if not all(weights.isfinite().all() for weights in self.policy.parameters()):
            raise InputError("Training diverged. Lower learning_rate.")
        return diagnostics

    def _update(self, rollout: Rollout, last_value: Tensor) -> Diagnostics:
        advantage = gae(
            rewards=rollout.reward,
            values=rollout.value,
            terminated=rollout.terminated,
            last_value=last_value,
            gamma=self.settings.gamma,
            gae_lambda=self.settings.gae_lambda,
        ).flatten()
        batch = Rollout(*(column.flatten(0, 1) for column in rollout))

        def score(rows: Tensor) -> Scores:
            features, mask, chosen = (
                column.index_select(0, rows)
                for column in (batch.features, batch.mask, batch.chosen)
            )
            acts, value = self.policy(features, mask)
            return Scores(acts.log_prob(chosen), acts.entropy(), value)

        targets = Targets(batch.log_prob, advantage, advantage + batch.value)
        return ppo_update(score, targets, self._optimizer, self._ppo, self._generator)
