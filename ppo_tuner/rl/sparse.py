"""A linear layer for inputs that are bits, nearly all of them zero."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor, nn

_Spans = list[tuple[int, int]]  # the first output of each part, and its end


@numba.njit(cache=True)
def gather_rows(
    rows: np.ndarray, bits: np.ndarray, weight: np.ndarray, first: int, outputs: np.ndarray
) -> None:
    for nth in range(len(rows)):
        source, target = weight[bits[nth], first:], outputs[rows[nth]]
        for column in range(len(target)):
            target[column] += source[column]


@numba.njit(cache=True)
def scatter_rows(
    rows: np.ndarray, bits: np.ndarray, outputs: np.ndarray, first: int, weight: np.ndarray
) -> None:
    for nth in range(len(rows)):
        source, target = outputs[rows[nth]], weight[bits[nth], first:]
        for column in range(len(source)):
            target[column] += source[column]


class _TrueBits(NamedTuple):
    """The places of the true bits in a batch."""

    rows: np.ndarray
    bits: np.ndarray
    batch_size: int


def _affine(true: _TrueBits, spans: _Spans, weight: Tensor, bias: Tensor) -> tuple[Tensor, ...]:
    weights, biases, parts = weight.detach().numpy(), bias.detach().numpy(), []
    for first, end in spans:
        outputs = np.repeat(biases[None, first:end], true.batch_size, 0)
        gather_rows(true.rows, true.bits, weights, first, outputs)
        parts.append(torch.from_numpy(outputs))
    return tuple(parts)


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, true: _TrueBits, spans: _Spans, weight: Tensor, bias: Tensor
    ) -> tuple[Tensor, ...]:
        ctx.true, ctx.spans, ctx.shape = true, spans, weight.shape
        return _affine(true, spans, weight, bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, None, Tensor, Tensor]:
        by_weight, (rows, bits, _) = np.zeros(ctx.shape, np.float32), ctx.true
        for (first, _), gradient in zip(ctx.spans, gradients, strict=True):
            scatter_rows(rows, bits, gradient.contiguous().numpy(), first, by_weight)
        by_bias = torch.cat([gradient.sum(0) for gradient in gradients])
        return None, None, torch.from_numpy(by_weight), by_bias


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
        rows = places // len(self.weight)
        true = _TrueBits(rows, places - rows * len(self.weight), len(bits))
        affine = _Affine.apply if torch.is_grad_enabled() else _affine
        spans = list(pairwise(accumulate(widths, initial=0)))
        parts: tuple[Tensor, ...] = affine(true, spans, self.weight, self.bias)
        return parts
