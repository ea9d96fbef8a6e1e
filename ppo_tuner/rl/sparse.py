"""A linear layer for inputs that are bits, nearly all of them zero."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn

_Spans = list[tuple[int, int]]  # the first output of each part, and its end


# In both kernels, `places` holds the true bits' flat indices in a batch, in rising order.
@numba.njit(cache=True)
def gather_rows(
    places: np.ndarray, weight: np.ndarray, bias: np.ndarray, first: int, outputs: np.ndarray
) -> None:
    nth = 0
    for row in range(len(outputs)):
        start, target, source = row * len(weight), outputs[row], bias[first:]
        for column in range(len(target)):
            target[column] = source[column]
        while nth < len(places) and places[nth] < start + len(weight):
            source = weight[places[nth] - start, first:]
            for column in range(len(target)):
                target[column] += source[column]
            nth += 1


@numba.njit(cache=True)
def scatter_rows(
    places: np.ndarray, outputs: np.ndarray, first: int, weight: np.ndarray, bias: np.ndarray
) -> None:
    nth = 0
    for row in range(len(outputs)):
        start, source, target = row * len(weight), outputs[row], bias[first:]
        for column in range(len(source)):
            target[column] += source[column]
        while nth < len(places) and places[nth] < start + len(weight):
            target = weight[places[nth] - start, first:]
            for column in range(len(source)):
                target[column] += source[column]
            nth += 1


def _affine(
    places: np.ndarray, rows: int, spans: _Spans, weight: Tensor, bias: Tensor
) -> tuple[Tensor, ...]:
    weights, biases = weight.detach().numpy(), bias.detach().numpy()
    parts = [np.empty((rows, end - first), np.float32) for first, end in spans]
    for (first, _), outputs in zip(spans, parts, strict=True):
        gather_rows(places, weights, biases, first, outputs)
    return tuple(map(torch.from_numpy, parts))


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, places: np.ndarray, rows: int, spans: _Spans, weight: Tensor, bias: Tensor
    ) -> tuple[Tensor, ...]:
        ctx.places, ctx.spans, ctx.shape = places, spans, weight.shape
        return _affine(places, rows, spans, weight, bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, None, None, Tensor, Tensor]:
        by_weight, by_bias = np.zeros(ctx.shape, np.float32), np.zeros(ctx.shape[1], np.float32)
        for (first, _), gradient in zip(ctx.spans, gradients, strict=True):
            scatter_rows(ctx.places, gradient.contiguous().numpy(), first, by_weight, by_bias)
        return None, None, None, torch.from_numpy(by_weight), torch.from_numpy(by_bias)


class BitLinear(nn.Module):
    """Adds up one row of weights for each true input, so zeros cost nothing."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5  # as nn.Linear starts
        self.weight = nn.Parameter(torch.empty(inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound))

    def forward(self, bits: Tensor) -> Tensor:
        """Apply the layer to `bits`, which is [..., inputs] of booleans."""
        (outputs,) = self.in_parts(bits.reshape(-1, bits.shape[-1]), [len(self.bias)])
        return outputs.view(*bits.shape[:-1], len(self.bias))

    def in_parts(self, bits: Tensor, widths: Sequence[int]) -> tuple[Tensor, ...]:
        """Apply it to [row, inputs], and split the outputs. Each part is contiguous."""
        # The kernels check no bounds.
        if bits.shape[-1] != len(self.weight):
            raise ValueError(f"The layer takes {len(self.weight)} bits, not {bits.shape[-1]}.")
        if not self.weight.is_cpu:
            return (bits.to(self.weight.dtype) @ self.weight + self.bias).split_with_sizes(
                widths, 1
            )
        places = np.flatnonzero(bits.numpy())
        affine = _Affine.apply if torch.is_grad_enabled() else _affine
        spans = list(pairwise(accumulate(widths, initial=0)))
        parts: tuple[Tensor, ...] = affine(places, len(bits), spans, self.weight, self.bias)
        return parts
