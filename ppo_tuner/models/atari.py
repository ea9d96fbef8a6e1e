"""The network of DQN (Mnih et al. 2015), as a body and two heads."""

from torch import nn

from ppo_tuner.models._start import orthogonal

__all__ = ["NatureActor", "NatureCritic", "NatureFeatures"]


class NatureFeatures(nn.Sequential):
    """Three convolutions and a linear layer, from [batch, channel, height, width].

    Args:
        input_size: Channels.
        output_size: Features.
        hidden_size: Outputs of the convolutions: 3136 for 84 by 84 pixels, 64 for 36 by 36.
    """

    def __init__(
        self, input_size: int = 4, output_size: int = 512, hidden_size: int = 3136
    ) -> None:
        super().__init__(
            orthogonal(nn.Conv2d(input_size, 32, 8, stride=4)),
            nn.ReLU(),
            orthogonal(nn.Conv2d(32, 64, 4, stride=2)),
            nn.ReLU(),
            orthogonal(nn.Conv2d(64, 64, 3, stride=1)),
            nn.ReLU(),
            nn.Flatten(-3),
            orthogonal(nn.Linear(hidden_size, output_size)),
            nn.ReLU(),
        )


class NatureActor(nn.Linear):
    """Logits from the features. They start near zero, so every action is tried."""

    def __init__(self, input_size: int, output_size: int) -> None:
        super().__init__(input_size, output_size)
        orthogonal(self, gain=0.01)


class NatureCritic(nn.Linear):
    """Values from the features."""

    def __init__(self, input_size: int, output_size: int = 1) -> None:
        super().__init__(input_size, output_size)
        orthogonal(self, gain=1.0)
