"""MADPL's hybrid value network (Takanobu, Liang and Huang 2020)."""

import torch
from torch import Tensor, nn

from ppo_tuner.rl.sparse import BitLinear


def _encoder(features: int, width: int) -> nn.Module:
    return nn.Sequential(BitLinear(features, width), nn.ReLU(), nn.Linear(width, width), nn.Tanh())


def _head(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, 1))


class HybridCritic(nn.Module):
    """Values each side's own reward from its state, and the shared reward from both."""

    def __init__(self, system_features: int, user_features: int, width: int) -> None:
        super().__init__()
        self.system_encoder = _encoder(system_features, width)
        self.user_encoder = _encoder(user_features, width)
        self.system_head, self.user_head = _head(width, width), _head(width, width)
        self.global_head = _head(2 * width, width)

    def forward(self, system: Tensor, user: Tensor, system_before: Tensor) -> Tensor:
        """Return [..., 3]: the system's value, the user's and the global one.

        The global head gets the system's state from before the user spoke. The later one
        holds the user's acts, and a baseline that knows them would cancel their advantage.
        """
        now, before = self.system_encoder(torch.stack([system, system_before]))
        users = self.user_encoder(user)
        both = torch.cat([before, users], -1)
        return torch.cat([self.system_head(now), self.user_head(users), self.global_head(both)], -1)
