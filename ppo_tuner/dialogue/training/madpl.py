"""Trains a system and a user together (Takanobu, Liang and Huang 2020).

Each follows the advantage of its own reward plus that of the shared one.
"""

import copy
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ppo_tuner.dialogue.environment import USER, TwoAgentEnvironment
from ppo_tuner.dialogue.pairing import whole_exchange
from ppo_tuner.dialogue.policy import Policy
from ppo_tuner.dialogue.training.act_sampling import random_streams
from ppo_tuner.dialogue.training.critic import HybridCritic
from ppo_tuner.dialogue.training.ppo import Trainer, TrainingBatch
from ppo_tuner.dialogue.training.rewards import Reward, role_reward
from ppo_tuner.dialogue.training.rollout import Sampler, Turns, join, sample_turn
from ppo_tuner.dialogue.training.side import Anchor, new_policy, scorer
from ppo_tuner.models._polyak import polyak_average
from ppo_tuner.rl.ppo import Scores, Targets


class Exchanges(NamedTuple):
    """The user speaks, and unless it has left, the system replies."""

    system: Turns
    user: Turns
    system_before: np.ndarray  # its features before the user spoke
    rewards: np.ndarray  # [..., 3]: the system's, the user's and the global one
    terminated: np.ndarray


class SelfPlay:
    """The `Sampler` of MADPL. It returns one extra exchange, whose states the critic needs.

    That one opens the next batch.
    """

    def __init__(
        self,
        sides: TwoAgentEnvironment,
        system: Policy,
        user: Policy,
        reward: Reward,
        role_weight: float,
        seeds: np.ndarray,
    ) -> None:
        self._reward, self._role_weight = reward, role_weight
        self._sides, self._system, self._user = sides, system, user
        self._streams = random_streams(seeds, 0), random_streams(seeds, 1)
        self._ahead: list[Exchanges] = []

    @torch.inference_mode()
    def __call__(self, steps: int) -> Exchanges:
        played = self._ahead + [self._exchange() for _ in range(steps + 1 - len(self._ahead))]
        self._ahead = played[-1:]
        joined: Exchanges = join(played, np.array)
        return joined

    def _exchange(self) -> Exchanges:
        sides = self._sides
        user, _ = sample_turn(self._user, sides.user.observe(), self._streams[1])
        before = sides.system.observe().features
        by_user = sides.user.step(user.chosen)
        system, _ = sample_turn(self._system, sides.system.observe(), self._streams[0])
        by_system = sides.system.step(system.chosen)

        ended, verdicts = by_user.ended, by_user.verdicts
        own = partial(role_reward, ended=ended)
        roles = (
            own(
                role_errors=by_system.role_errors,
                silent=(system.chosen.sum(1) == 0) & ~ended,
                fulfilled=verdicts["voiced_met"],
            ),
            own(
                role_errors=by_user.role_errors,
                silent=user.chosen.sum(1) == 0,
                fulfilled=verdicts["goal_voiced"],
            ),
        )
        shared = self._reward(system.features, system.chosen, whole_exchange(by_system, by_user))
        rewards = np.stack([*(self._role_weight * each for each in roles), shared], -1)
        return Exchanges(system, user, before, rewards, ended)


class MadplTrainer(Trainer):
    """Trains a system and a user against each other, with one hybrid critic for both."""

    algorithm = "madpl"

    def _add_networks(self) -> list[nn.Module]:
        self.user = new_policy(self._world, self.settings.policy, USER)
        sizes = len(self.policy.layout.feature_names), len(self.user.layout.feature_names)
        self._critic = HybridCritic(*sizes, self.settings.policy.hidden_size)
        self._target = copy.deepcopy(self._critic).requires_grad_(False)
        self._others.update({USER: self.user, "critic": self._critic, "target": self._target})
        self._others.to(self._device)
        return [self.user, self._critic]

    def _prepare(self) -> None:
        super()._prepare()
        self._pretrain(self.user, USER, self.settings.madpl.user_cloning_weight)
        self._user_anchor = Anchor.at(self.user, self.settings.madpl.user_anchor_coef)

    def _sampler(self, seeds: np.ndarray) -> Sampler[Exchanges]:
        sides = self._world.two_agent_environment("train", seeds, self.settings.mishear_rate)
        role_weight = self.settings.madpl.role_weight
        return SelfPlay(sides, self.policy, self.user, self._reward, role_weight, seeds)

    def _training_batch(self, rollout: Exchanges) -> TrainingBatch:
        polyak_average(self._target, self._critic, self.settings.madpl.target_decay)
        obs = rollout.system.features, rollout.user.features, rollout.system_before
        states = [self.policy.tensor(features) for features in obs]
        with torch.no_grad():
            values = self._target(*states)
        batch: Exchanges = join([rollout], lambda parts: parts[0][:-1])
        advantages = self._advantages(batch.rewards, batch.terminated[..., None], values)
        returns, advantages = (advantages + values[:-1]).flatten(0, 1), advantages.flatten(0, 1)
        states = [features[:-1].flatten(0, 1) for features in states]
        sides = (
            scorer(self.policy, self._anchor, batch.system, self._saturation_coef),
            scorer(self.user, self._user_anchor, batch.user, self._saturation_coef),
        )

        def score(rows: Tensor) -> Scores:
            """A row has two columns, the system's and the user's."""
            system, user = (side(rows) for side in sides)
            value = self._critic(*(features.index_select(0, rows) for features in states))
            global_error = 0.5 * (value[:, 2] - returns[rows, 2]).square().mean()
            penalties = system.penalty + user.penalty + self.settings.ppo.value_coef * global_error
            return Scores(
                log_prob=torch.stack([system.log_prob, user.log_prob], 1),
                entropy=torch.stack([system.entropy, user.entropy], 1),
                value=value[:, :2],
                penalty=penalties / 2,  # as the loss is a mean over both columns
            )

        log_prob = np.stack([batch.system.log_prob, batch.user.log_prob], -1).reshape(-1, 2)
        followed = advantages[:, :2] + advantages[:, 2:]
        return score, Targets(self.policy.tensor(log_prob), followed, returns[:, :2])
