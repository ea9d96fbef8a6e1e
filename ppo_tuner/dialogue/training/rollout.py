"""Samples turns from a policy."""

from typing import NamedTuple

import torch
from torch import Tensor

from ppo_tuner.dialogue.environment import Environment
from ppo_tuner.dialogue.policy import Policy
from ppo_tuner.dialogue.rewards import reward
from ppo_tuner.rl.distributions import MaskedBernoulli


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
    turns = []
    # With batches this small, the cost of each torch call outweighs its arithmetic.
    with torch.inference_mode():
        for _ in range(steps):
            features, mask = map(policy.tensor, environment.observe())
            acts, value = policy(features, mask)
            chosen = acts.sample(generator)
            said = chosen.cpu().numpy()
            step = environment.step(said)
            paid, ended = map(policy.tensor, (reward(step, said, policy.settings), step.ended))
            turns.append((features, mask, chosen, acts.logits, value, paid, ended))
    features, mask, chosen, logits, value, paid, ended = map(torch.stack, zip(*turns, strict=True))
    log_prob = MaskedBernoulli(logits, mask).log_prob(chosen)
    _, last_value = policy(*map(policy.tensor, environment.observe()))
    return Rollout(features, mask, chosen, log_prob, value, paid, ended), last_value
