"""Networks for observations that are vectors."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from ppo_tuner.models._start import orthogonal

__all__ = ["LinearValue", "RoboticsActor", "RoboticsMLP"]


class RoboticsMLP(nn.Module):
    """Hidden layers of `layer_sizes` with tanh, 64 and 64 by default, then a linear one."""

    def __init__(
        self, input_size: int, output_size: int, layer_sizes: Sequence[int] | None = None
    ) -> None:
        super().__init__()
        sizes = input_size, *((64, 64) if layer_sizes is None else layer_sizes), output_size
        linear = [orthogonal(nn.Linear(*pair)) for pair in pairwise(sizes)]
        hidden = [part for layer in linear[:-1] for part in (layer, nn.Tanh())]
        self.layers = nn.Sequential(*hidden, linear[-1])

    def forward(self, x: Tensor) -> Tensor:
        outputs: Tensor = self.layers(x)
        return outputs


class RoboticsActor(RoboticsMLP):
    """A `RoboticsMLP` with a gain of 1 in the last layer."""

    def __init__(
        self, input_size: int, output_size: int, layer_sizes: Sequence[int] | None = None
    ) -> None:
        super().__init__(input_size, output_size, layer_sizes)
        orthogonal(self.layers[-1], gain=1.0)  # type: ignore[type-var]


class LinearValue(nn.Module):
    """A value function fitted by ridge regression (Duan et al. 2016).

    Its features are the state, its square, the row's number over 100 to the powers 1 to 3,
    and a constant. So give it `states` [step, input_size] in the order of time.
    """

    def __init__(self, input_size: int, reg: float = 1e-5) -> None:
        super().__init__()
        self.linear = nn.Linear(2 * input_size + 4, 1, bias=False)
        nn.init.zeros_(self.linear.weight)
        self.input_size, self.reg = input_size, reg

    def _features(self, states: Tensor) -> Tensor:
        if states.shape[1:] != (self.input_size,):
            raise ValueError(f"states is {tuple(states.shape)}. Give (steps, {self.input_size}).")
        time = torch.arange(len(states)).to(states)[:, None] / 100
        return torch.cat([states, states**2, time, time**2, time**3, torch.ones_like(time)], 1)

    @torch.no_grad()
    def fit(self, states: Tensor, returns: Tensor) -> None:
        """Set the weights by ridge regression. `returns` is [step] or [step, 1]."""
        if returns.numel() != len(states):
            raise ValueError(f"There are {len(states)} states and {returns.numel()} returns.")
        # As one least-squares problem, in doubles: the normal equations lose too many digits.
        features = self._features(states.cpu().double())
        width = features.shape[1]
        rows = torch.cat([features, self.reg**0.5 * torch.eye(width, dtype=torch.float64)])
        targets = torch.cat([returns.cpu().double().reshape(-1, 1), rows.new_zeros(width, 1)])
        self.linear.weight.copy_(torch.linalg.lstsq(rows, targets, driver="gelsd").solution.T)

    def forward(self, states: Tensor) -> Tensor:
        values: Tensor = self.linear(self._features(states.to(self.linear.weight)))
        return values
