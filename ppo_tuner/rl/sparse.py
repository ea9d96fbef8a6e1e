"""A linear layer for inputs that are bits, nearly all of them zero."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ppo_tuner.rl.compiled import compiled


@compiled
def _true_columns(bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns of the true bits, row after row, and where each row starts and ends."""
    columns, starts = np.empty(bits.size + 1, np.int32), np.zeros(len(bits) + 1, np.int32)
    count = np.uint64(0)
    for row in range(len(bits)):
        for column in range(bits.shape[1]):
            columns[count] = column  # kept only if the bit is true; a branch would be slower
            count += np.uint64(bits[row, column])
        starts[row + 1] = count
    return columns[:count], starts


@compiled
def _transposed(
    columns: np.ndarray, starts: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the same lists for the transposed bits, by a counting sort."""
    rows, ends = np.empty_like(columns), np.zeros(width + 2, np.int32)
    for column in columns:
        ends[column + 2] += 1
    for column in range(width):
        ends[column + 2] += ends[column + 1]
    for row in range(len(starts) - 1):
        for column in columns[starts[row] : starts[row + 1]]:
            rows[ends[column + 1]] = row
            ends[column + 1] += 1
    return rows, ends[:-1]


def _sum_rows(table: Tensor, indices: np.ndarray, starts: np.ndarray) -> Tensor:
    lists = torch.from_numpy(indices), torch.from_numpy(starts)
    return torch.embedding_bag(table.detach(), *lists, include_last_offset=True)[0]


class SparseBits:
    """A matrix of bits on the CPU, whose products take time only for the true ones."""

    def __init__(self, bits: Tensor) -> None:
        self._lists, self._width = _true_columns(bits.contiguous().numpy()), bits.shape[1]

    def times(self, matrix: Tensor) -> Tensor:
        """Return `bits @ matrix`."""
        if self._width != len(matrix):
            raise ValueError(f"The layer takes {len(matrix)} bits, not {self._width}.")
        return _sum_rows(matrix, *self._lists)

    def transposed_times(self, matrix: Tensor) -> Tensor:
        """Return `bits.T @ matrix`."""
        return _sum_rows(matrix.contiguous(), *_transposed(*self._lists, self._width))


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, bits: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.bits = sparse = SparseBits(bits)
        return sparse.times(weight).add_(bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, Tensor, Tensor]:
        return None, ctx.bits.transposed_times(gradients[0]), gradients[0].sum(0)


class BitLinear(nn.Module):
    """Adds up one row of weights for each true input, so zeros cost nothing."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5  # as nn.Linear starts
        self.weight = nn.Parameter(torch.empty(inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound))

    def forward(self, bits: Tensor) -> Tensor:
        """Apply the layer to `bits`, which is [..., inputs] of booleans."""
        if not self.weight.is_cpu:
            return bits.to(self.weight.dtype) @ self.weight + self.bias
        outputs: Tensor = _Affine.apply(bits.reshape(-1, bits.shape[-1]), self.weight, self.bias)  # type: ignore[no-untyped-call]
        return outputs.view(*bits.shape[:-1], len(self.bias))
