"""Samples turns from a policy, and prices them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ppo_tuner.dialogue.environment import Environment, Step
from ppo_tuner.dialogue.policy import Policy
from ppo_tuner.dialogue.settings import Settings


class Rollout(NamedTuple):
    """Each is [time, dialogue, ...]."""

    features: Tensor
    mask: Tensor
    chosen: Tensor
    log_prob: Tensor
    value: Tensor
    reward: Tensor
    terminated: Tensor


def reward(step: Step, chosen: np.ndarray, settings: Settings) -> np.ndarray:
    """Verdicts come only when a dialogue ends, so stalling after success earns nothing."""
    verdicts = step.verdicts
    total: np.ndarray = (
        (verdicts["success"] & verdicts["complete"])
        + settings.clean_bonus * verdicts["clean_success"]
        + settings.progress_bonus * step.progress
        - settings.slip_cost * step.slips
        - settings.act_cost * chosen.sum(-1)
        - settings.turn_cost
    )
    return total.astype(np.float32)


@torch.no_grad()
def collect(
    environment: Environment, policy: Policy, steps: int, generator: torch.Generator
) -> tuple[Rollout, Tensor]:
    """Play `steps` turns in every dialogue. Also returns the value of where each stopped."""
    turns: list[Rollout] = []
    while True:
        features, mask = map(torch.from_numpy, environment.observe())
        acts, value = policy(features, mask)
        if len(turns) == steps:
            return Rollout(*map(torch.stack, zip(*turns, strict=True))), value
        chosen = acts.sample(generator)
        step = environment.step(chosen.numpy())
        paid = torch.from_numpy(reward(step, chosen.numpy(), policy.settings))
        ended = torch.from_numpy(step.ended)
        turns.append(Rollout(features, mask, chosen, acts.log_prob(chosen), value, paid, ended))
