from typing import Any

from torch import nn


class RandomPolicy(nn.Module):
    """Samples `env.action_space`, whatever it is given. Seed that space to repeat its draws."""

    def __init__(self, env: Any) -> None:
        super().__init__()
        self.env = env

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.env.action_space.sample()
