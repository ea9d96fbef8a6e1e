"""Samples turns from a policy."""

from typing import NamedTuple

import torch
from torch import Tensor

from ppo_tuner.dialogue.environment import Environment
from ppo_tuner.dialogue.policy import Policy
from ppo_tuner.dialogue.rewards import reward


class Rollout(NamedTuple):
    """Each is [time, dialogue, ...]."""

    features: Tensor
    mask: Tensor
    chosen: Tensor
    log_prob: Tensor
    value: Tensor
    reward: Tensor
    terminated: Tensor


@torch.no_grad()
def collect(
    environment: Environment, policy: Policy, steps: int, generator: torch.Generator
) -> tuple[Rollout, Tensor]:
    """Play `steps` turns in every dialogue. Also returns the value of where each stopped."""
    turns: list[Rollout] = []
    while True:
        features, mask = map(policy.tensor, environment.observe())
        acts, value = policy(features, mask)
        if len(turns) == steps:
            return Rollout(*map(torch.stack, zip(*turns, strict=True))), value
        chosen = acts.sample(generator)
        said = chosen.cpu().numpy()
        step = environment.step(said)
        paid, ended = map(policy.tensor, (reward(step, said, policy.settings), step.ended))
        turns.append(Rollout(features, mask, chosen, acts.log_prob(chosen), value, paid, ended))
