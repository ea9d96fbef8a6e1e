"""Differentiable tables over one-hot states."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

__all__ = ["ActionValueFunction", "StateValueFunction"]

Init = float | Callable[[Tensor], Any] | None


def _table(rows: int, columns: int, init: Init) -> nn.Parameter:
    values = torch.zeros(rows, columns)
    if not callable(init):
        return nn.Parameter(values.fill_(init or 0))
    made = init(values)
    return nn.Parameter(values.copy_(made) if isinstance(made, Tensor) else values)


def _rows(one_hot: Tensor, size: int, name: str) -> Tensor:
    if one_hot.shape[-1:] != (size,):
        raise ValueError(f"{name} is {tuple(one_hot.shape)}. Give one-hot rows of {size}.")
    return one_hot.reshape(-1, size)


class StateValueFunction(nn.Module):
    """One value a state.

    `init` is a number, or a function that fills the table or returns it. The default is 0.
    """

    def __init__(self, state_size: int, init: Init = None) -> None:
        super().__init__()
        self.state_size, self.values = state_size, _table(state_size, 1, init)

    def forward(self, state: Tensor) -> Tensor:
        """Return the value of each one-hot state, as [batch, 1]."""
        return _rows(state, self.state_size, "state").to(self.values) @ self.values


class ActionValueFunction(nn.Module):
    """One value for each state and action. `init` is as for `StateValueFunction`."""

    def __init__(self, state_size: int, action_size: int, init: Init = None) -> None:
        super().__init__()
        self.state_size, self.action_size = state_size, action_size
        self.values = _table(state_size, action_size, init)

    def forward(self, state: Tensor, action: Tensor | None = None) -> Tensor:
        """Return all values, [batch, action_size], or those of one-hot `action`s, [batch, 1]."""
        values = _rows(state, self.state_size, "state").to(self.values) @ self.values
        if action is None:
            return values
        return (values * _rows(action, self.action_size, "action")).sum(1, keepdim=True)
