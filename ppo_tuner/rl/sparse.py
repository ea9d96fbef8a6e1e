"""A linear layer for inputs that are bits, nearly all of them zero."""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn


@numba.njit(cache=True)
def gather_rows(indices: np.ndarray, weight: np.ndarray, outputs: np.ndarray) -> None:
    for index in indices:
        source, target = weight[index % len(weight)], outputs[index // len(weight)]
        for column in range(len(target)):
            target[column] += source[column]


@numba.njit(cache=True)
def scatter_rows(indices: np.ndarray, outputs: np.ndarray, weight: np.ndarray) -> None:
    for index in indices:
        source, target = outputs[index // len(weight)], weight[index % len(weight)]
        for column in range(len(target)):
            target[column] += source[column]


def _affine(indices: np.ndarray, rows: int, weight: Tensor, bias: Tensor) -> Tensor:
    outputs = np.repeat(bias.detach().numpy()[None], rows, 0)
    gather_rows(indices, weight.detach().numpy(), outputs)
    return torch.from_numpy(outputs)


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, indices: np.ndarray, rows: int, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.indices, ctx.shape = indices, weight.shape
        return _affine(indices, rows, weight, bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, None, Tensor, Tensor]:
        by_weight = gradients[0].new_zeros(ctx.shape)
        scatter_rows(ctx.indices, gradients[0].contiguous().numpy(), by_weight.numpy())
        return None, None, by_weight, gradients[0].sum(0)


class BitLinear(nn.Module):
    """Adds up one row of weights for each true input, so zeros cost nothing."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5  # as nn.Linear starts
        self.weight = nn.Parameter(torch.empty(inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound))

    def forward(self, bits: Tensor) -> Tensor:
        """Apply the layer to `bits`, which is [..., inputs] of booleans."""
        # The kernels check no bounds.
        if bits.shape[-1] != len(self.weight):
            raise ValueError(f"The layer takes {len(self.weight)} bits, not {bits.shape[-1]}.")
        if not self.weight.is_cpu:
            return bits.to(self.weight.dtype) @ self.weight + self.bias
        affine = _Affine.apply if torch.is_grad_enabled() else _affine
        rows = bits.numel() // len(self.weight)
        outputs: Tensor = affine(np.flatnonzero(bits.numpy()), rows, self.weight, self.bias)
        return outputs.reshape(*bits.shape[:-1], len(self.bias))
