"""A two-layer ReLU network that is applied to each slot of a state, as one compiled operation.

In torch it takes a dozen passes over [slots, width], and half of a training's time.
"""

from typing import Any

import numpy as np
import torch
from numba.extending import register_jitable
from torch import Tensor

from ppo_tuner.rl.compiled import compiled


@register_jitable(forceinline=True)
def _true(bits: np.ndarray, columns: np.ndarray, room: np.ndarray) -> np.ndarray:
    """List which of the columns are true, without a branch for each."""
    count = np.uint64(0)
    for nth in range(len(columns)):
        room[count] = nth
        count += np.uint64(bits[np.uint64(columns[nth])])
    return room[:count]


@register_jitable(forceinline=True, _nrt=False)
def _hidden(true: np.ndarray, weight: np.ndarray, start: np.ndarray, out: np.ndarray) -> None:
    for unit in range(len(out)):
        out[unit] = start[unit]
    for nth in true:
        for unit in range(len(out)):
            out[unit] += weight[nth, unit]
    for unit in range(len(out)):
        out[unit] = max(out[unit], np.float32(0))


@compiled
def _score_slots(
    bits: np.ndarray,
    columns: np.ndarray,
    context: np.ndarray,
    weight: np.ndarray,
    heads: np.ndarray,
) -> np.ndarray:
    scores = np.zeros((*bits.shape[:2], len(heads)), np.float32)
    hidden, room = np.empty(context.shape[1], np.float32), np.empty(len(columns), np.uint32)
    for row, slot in np.ndindex(bits.shape[:2]):
        if bits[row, slot, 0]:
            _hidden(_true(bits[row, slot], columns, room), weight, context[row], hidden)
            for head in range(len(heads)):
                total = np.float32(0)
                for unit in range(len(hidden)):
                    total += heads[head, unit] * hidden[unit]
                scores[row, slot, head] = total
    return scores


@compiled
def _slot_gradients(
    bits: np.ndarray,
    columns: np.ndarray,
    context: np.ndarray,
    weight: np.ndarray,
    heads: np.ndarray,
    by_score: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    by_context, by_weight = np.zeros_like(context), np.zeros_like(weight)
    by_heads, width = np.zeros_like(heads), context.shape[1]
    hidden, by_hidden = np.empty(width, np.float32), np.empty(width, np.float32)
    room = np.empty(len(columns), np.uint32)
    for row, slot in np.ndindex(bits.shape[:2]):
        if not bits[row, slot, 0]:
            continue
        true = _true(bits[row, slot], columns, room)
        _hidden(true, weight, context[row], hidden)
        by_hidden[:] = 0
        for head in range(len(heads)):
            gradient = by_score[row, slot, head]
            if gradient != 0:  # it is 0 for a masked act
                for unit in range(width):
                    by_heads[head, unit] += gradient * hidden[unit]
                    by_hidden[unit] += gradient * heads[head, unit]
        for unit in range(width):
            by_hidden[unit] = by_hidden[unit] if hidden[unit] > 0 else np.float32(0)
            by_context[row, unit] += by_hidden[unit]
        for nth in true:
            for unit in range(width):
                by_weight[nth, unit] += by_hidden[unit]
    return by_context, by_weight, by_heads


class _SlotLayer(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        ctx.arrays = [each.detach().contiguous().numpy() for each in inputs]
        return torch.from_numpy(_score_slots(*ctx.arrays))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        arrays = *ctx.arrays, gradients[0].contiguous().numpy()
        found = _slot_gradients(*arrays)
        return None, None, *map(torch.from_numpy, found)


def slot_layer(
    bits: Tensor, *, columns: Tensor, context: Tensor, weight: Tensor, heads: Tensor
) -> Tensor:
    """Return `relu(bits[..., columns] @ weight + context) @ heads.T`, on the CPU.

    Args:
        bits: [row, slot, bit] of booleans. A slot whose first bit is false scores 0.
        columns: The bits that are read.
        context: [row, width], the same for each of a row's slots.
        weight: [column, width].
        heads: [head, width].
    """
    scores: Tensor = _SlotLayer.apply(bits, columns, context, weight, heads)  # type: ignore[no-untyped-call]
    return scores
