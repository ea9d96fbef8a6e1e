"""Activations and blocks by name. Every block keeps the width of its input."""

from collections.abc import Callable

from torch import Tensor, nn

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
}


def dense(width: int, activation: nn.Module) -> nn.Module:
    return nn.Sequential(nn.Linear(width, width), activation)


def normed(width: int, activation: nn.Module) -> nn.Module:
    return nn.Sequential(nn.Linear(width, width), nn.LayerNorm(width), activation)


class Residual(nn.Module):
    """A dense layer whose output is added to its input."""

    def __init__(self, width: int, activation: nn.Module) -> None:
        super().__init__()
        self.branch = dense(width, activation)

    def forward(self, inputs: Tensor) -> Tensor:
        change: Tensor = self.branch(inputs)
        return inputs + change


class Gated(nn.Module):
    """A gated linear unit (Dauphin et al. 2017), with the activation as its gate."""

    def __init__(self, width: int, activation: nn.Module) -> None:
        super().__init__()
        self.gate = dense(width, activation)
        self.content = nn.Linear(width, width)

    def forward(self, inputs: Tensor) -> Tensor:
        gated: Tensor = self.gate(inputs) * self.content(inputs)
        return gated


BLOCKS: dict[str, Callable[[int, nn.Module], nn.Module]] = {
    "dense": dense,
    "normed": normed,
    "residual": Residual,
    "gated": Gated,
}
