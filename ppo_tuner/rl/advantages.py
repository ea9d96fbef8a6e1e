"""Generalised advantage estimation (Schulman et al. 2016)."""

import torch
from torch import Tensor


def gae(
    *,
    rewards: Tensor,
    values: Tensor,
    terminated: Tensor,
    last_value: Tensor,
    gamma: float,
    gae_lambda: float,
) -> Tensor:
    """Advantages as discounted sums of TD errors. Add `values` for the critic's targets.

    `rewards`, `values` and `terminated` are [time, ...]; `terminated` is true on the
    last step of an episode. `last_value` [...] values the state after the last step,
    for episodes that are still going.
    """
    discounts = gamma * (~terminated).to(values.dtype)
    next_values = torch.cat([values[1:], last_value.unsqueeze(0)])
    advantages = rewards + discounts * next_values - values
    carried, at = (gae_lambda * discounts).unbind(), advantages.unbind()
    for time in reversed(range(len(rewards) - 1)):
        at[time].addcmul_(carried[time], at[time + 1])
    return advantages
