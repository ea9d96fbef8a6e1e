"""Trains a system and a user together (Takanobu, Liang and Huang 2020).

Each follows the advantage of its own reward plus that of the shared one.
"""

import copy
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ppo_tuner.dialogue.environment import USER, Duet
from ppo_tuner.dialogue.pairing import whole_exchange
from ppo_tuner.dialogue.policy import Policy
from ppo_tuner.dialogue.rewards import reward, role_reward
from ppo_tuner.dialogue.training.critic import HybridCritic
from ppo_tuner.dialogue.training.ppo import Lesson, Trainer
from ppo_tuner.dialogue.training.rollout import Sampler, Turns, join, random_streams, speak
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
    """A `Sampler`. It returns one exchange more than asked for, whose states the critic needs.

    That one opens the next batch.
    """

    def __init__(self, duet: Duet, system: Policy, user: Policy, seeds: np.ndarray) -> None:
        self._duet, self._system, self._user = duet, system, user
        self._streams = random_streams(seeds, 0), random_streams(seeds, 1)
        self._ahead: list[Exchanges] = []

    @torch.inference_mode()
    def __call__(self, steps: int) -> Exchanges:
        played = self._ahead + [self._exchange() for _ in range(steps + 1 - len(self._ahead))]
        self._ahead = played[-1:]
        joined: Exchanges = join(played, np.array)
        return joined

    def _exchange(self) -> Exchanges:
        duet, settings = self._duet, self._system.settings
        user, _ = speak(self._user, duet.user.observe(), self._streams[1])
        before = duet.system.observe().features
        by_user = duet.user.step(user.chosen)
        system, _ = speak(self._system, duet.system.observe(), self._streams[0])
        by_system = duet.system.step(system.chosen)

        ended, verdicts = by_user.ended, by_user.verdicts
        own = partial(role_reward, ended=ended)
        roles = (
            own(
                lapses=by_system.lapses,
                silent=(system.chosen.sum(1) == 0) & ~ended,
                fulfilled=verdicts["voiced_met"],
            ),
            own(
                lapses=by_user.lapses,
                silent=user.chosen.sum(1) == 0,
                fulfilled=verdicts["goal_voiced"],
            ),
        )
        shared = reward(whole_exchange(by_system, by_user), system.chosen, settings)
        rewards = np.stack([*(settings.role_weight * each for each in roles), shared], -1)
        return Exchanges(system, user, before, rewards, ended)


class MadplTrainer(Trainer):
    algorithm = "madpl"

    def _add_networks(self) -> list[nn.Module]:
        self.user = new_policy(self._world, self.settings, USER)
        sizes = len(self.policy.feature_names), len(self.user.feature_names)
        self._critic = HybridCritic(*sizes, self.settings.hidden_size)
        self._target = copy.deepcopy(self._critic).requires_grad_(False)
        self._others.update({USER: self.user, "critic": self._critic, "target": self._target})
        self._others.to(self._device)
        return [self.user, self._critic]

    def _prepare(self) -> None:
        super()._prepare()
        self._pretrain(self.user, USER, self.settings.user_cloning_weight)
        self._user_anchor = Anchor.at(self.user, self.settings.user_anchor_coef)

    def _sampler(self, seeds: np.ndarray) -> Sampler[Exchanges]:
        duet = self._world.duet("train", seeds, self.settings.mishear_rate)
        return SelfPlay(duet, self.policy, self.user, seeds)

    def _lesson(self, rollout: Exchanges) -> Lesson:
        polyak_average(self._target, self._critic, self.settings.target_decay)
        seen = rollout.system.features, rollout.user.features, rollout.system_before
        states = [self.policy.tensor(features) for features in seen]
        with torch.no_grad():
            values = self._target(*states)
        batch: Exchanges = join([rollout], lambda parts: parts[0][:-1])
        advantages = self._advantages(batch.rewards, batch.terminated[..., None], values)
        returns, advantages = (advantages + values[:-1]).flatten(0, 1), advantages.flatten(0, 1)
        states = [features[:-1].flatten(0, 1) for features in states]
        sides = (
            scorer(self.policy, self._anchor, batch.system),
            scorer(self.user, self._user_anchor, batch.user),
        )

        def score(rows: Tensor) -> Scores:
            """A row has two columns, the system's and the user's."""
            system, user = (side(rows) for side in sides)
            value = self._critic(*(features.index_select(0, rows) for features in states))
            global_error = 0.5 * (value[:, 2] - returns[rows, 2]).square().mean()
            penalties = system.penalty + user.penalty + self.settings.value_coef * global_error
            return Scores(
                log_prob=torch.stack([system.log_prob, user.log_prob], 1),
                entropy=torch.stack([system.entropy, user.entropy], 1),
                value=value[:, :2],
                penalty=penalties / 2,  # as the loss is a mean over both columns
            )

        log_prob = np.stack([batch.system.log_prob, batch.user.log_prob], -1).reshape(-1, 2)
        followed = advantages[:, :2] + advantages[:, 2:]
        return score, Targets(self.policy.tensor(log_prob), followed, returns[:, :2])
