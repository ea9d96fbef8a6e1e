"""The default network as one operation on the CPU, with its gradient written out.

At these sizes, torch spends more time between its operations than in them. The network is

    first = bits @ inputs + input_bias
    stem, direct = relu(first[:, :width]), first[:, width:]
    mixed = stem @ block.T + block_bias
    hidden = relu(normalised(mixed) * gain + shift)
    logits, value = hidden @ heads.T + head_bias + direct    # the value is the last column

torch multiplies the matrices, and kernels do what lies between. `by_x` is the gradient by `x`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ppo_tuner.rl.compiled import compiled
from ppo_tuner.rl.sparse import SparseBits

_ZERO, _ONE, _NORM_EPS = np.float32(0), np.float32(1), np.float32(1e-5)  # as nn.LayerNorm's


class _Weights(NamedTuple):
    inputs: np.ndarray
    input_bias: np.ndarray
    block: np.ndarray
    block_bias: np.ndarray
    gain: np.ndarray
    shift: np.ndarray
    heads: np.ndarray
    head_bias: np.ndarray


@compiled
def _split(
    products: np.ndarray, input_bias: np.ndarray, head_bias: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the stem, and the logits and the value without the hidden layer's part."""
    rows, acts, width = len(products), len(head_bias) - 1, len(input_bias) - len(head_bias)
    stem, logits = np.empty((rows, width), np.float32), np.empty((rows, acts), np.float32)
    biases = input_bias[width:] + head_bias
    for row in range(rows):
        direct = products[row, width:]
        for unit in range(width):
            stem[row, unit] = np.maximum(products[row, unit] + input_bias[unit], _ZERO)
        for act in range(acts):
            logits[row, act] = direct[act] + biases[act]
    return stem, logits, products[:, -1] + biases[-1]


@compiled
def _split_gradients(
    stem: np.ndarray, by_stem: np.ndarray, by_logits: np.ndarray, by_value: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    (rows, width), acts = stem.shape, by_logits.shape[1]
    by_first = np.empty((rows, width + acts + 1), np.float32)
    by_input_bias = np.zeros(width + acts + 1, np.float32)
    for row in range(rows):
        by_direct = by_first[row, width:]
        for unit in range(width):
            by_first[row, unit] = by_stem[row, unit] * np.float32(stem[row, unit] > 0)
        for act in range(acts):
            by_direct[act] = by_logits[row, act]
        by_direct[acts] = by_value[row]
        for column in range(len(by_input_bias)):
            by_input_bias[column] += by_first[row, column]
    return by_first, by_input_bias


@compiled
def _normalise(
    mixed: np.ndarray,
    bias: np.ndarray,
    gain: np.ndarray,
    shift: np.ndarray,
    value_head: np.ndarray,
    value: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Finish `mixed`, normalised, and `value` in place. Return `hidden` and each row's scale."""
    hidden, scales = np.empty_like(mixed), np.empty(len(mixed), np.float32)
    width, share = len(bias), _ONE / np.float32(len(bias))
    for row in range(len(mixed)):
        mean = variance = worth = _ZERO
        for unit in range(width):
            mean += (mixed[row, unit] + bias[unit]) * share
        for unit in range(width):
            mixed[row, unit] = centred = mixed[row, unit] + bias[unit] - mean
            variance += centred * centred * share
        scales[row] = scale = _ONE / np.sqrt(variance + _NORM_EPS)
        for unit in range(width):
            mixed[row, unit] = normed = mixed[row, unit] * scale
            hidden[row, unit] = active = np.maximum(normed * gain[unit] + shift[unit], _ZERO)
            worth += active * value_head[unit]
        value[row] += worth
    return hidden, scales


@compiled
def _normalise_gradients(
    by: np.ndarray,
    by_value: np.ndarray,
    hidden: np.ndarray,
    normed: np.ndarray,
    scales: np.ndarray,
    gain: np.ndarray,
    value_head: np.ndarray,
) -> np.ndarray:
    """Turn `by` from the gradient by `hidden` into that by `mixed`.

    Return those by the bias, the gain, the shift and the value's head.
    """
    width, share = len(gain), _ONE / np.float32(len(gain))
    sums = np.zeros((4, width), np.float32)
    by_bias, by_gain, by_shift, by_head = sums[0], sums[1], sums[2], sums[3]
    for row in range(len(by)):
        mean, along, scale, by_worth = _ZERO, _ZERO, scales[row], by_value[row]
        for unit in range(width):
            passed = by[row, unit] + by_worth * value_head[unit]
            by[row, unit] = passed = passed * np.float32(hidden[row, unit] > 0)
            mean += passed * gain[unit] * share
            along += passed * gain[unit] * normed[row, unit] * share
        for unit in range(width):
            by_head[unit] += by_worth * hidden[row, unit]
            by_shift[unit] += by[row, unit]
            by_gain[unit] += by[row, unit] * normed[row, unit]
        for unit in range(width):
            by[row, unit] = (by[row, unit] * gain[unit] - mean - along * normed[row, unit]) * scale
            by_bias[unit] += by[row, unit]
    return sums


def _product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """NumPy's own product would not keep to torch's number of threads."""
    return torch.from_numpy(left).mm(torch.from_numpy(right)).numpy()


def _array(gradient: Tensor | None, *shape: int) -> np.ndarray:
    """An output that the loss does not use has no gradient."""
    return np.zeros(shape, np.float32) if gradient is None else gradient.contiguous().numpy()


def _forward(bits: Tensor, weights: Sequence[Tensor]) -> tuple[tuple[Tensor, ...], Any]:
    """Return the outputs, and what the gradient needs."""
    w, sparse = _Weights(*(each.numpy(force=True) for each in weights)), SparseBits(bits)
    stem, logits, value = _split(sparse.times(weights[0]).numpy(), w.input_bias, w.head_bias)
    normed = _product(stem, w.block.T)
    hidden, scales = _normalise(normed, w.block_bias, w.gain, w.shift, w.heads[-1], value)
    outputs = tuple(map(torch.from_numpy, (hidden, logits, value)))
    outputs[1].addmm_(outputs[0], torch.from_numpy(w.heads[:-1].T))
    return outputs, (w, sparse, stem, normed, hidden, scales)


class _Network(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, bits: Tensor, *weights: Tensor) -> tuple[Tensor, ...]:
        ctx.set_materialize_grads(False)
        outputs, ctx.kept = _forward(bits, weights)
        return outputs

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        w, sparse, stem, normed, hidden, scales = ctx.kept
        by_logits = _array(gradients[1], len(stem), len(w.heads) - 1)
        by_value = _array(gradients[2], len(stem))
        by = _product(by_logits, w.heads[:-1])
        if gradients[0] is not None:
            by += gradients[0].numpy()
        sums = _normalise_gradients(by, by_value, hidden, normed, scales, w.gain, w.heads[-1])
        by_first, by_bias = _split_gradients(stem, _product(by, w.block), by_logits, by_value)
        by_heads = np.concatenate([_product(by_logits.T, hidden), sums[3:]])
        by_head_bias = by_bias[len(w.block) :].copy()
        rest = by_bias, _product(by.T, stem), *sums[:3], by_heads, by_head_bias
        by_inputs = sparse.transposed_times(torch.from_numpy(by_first))
        return None, by_inputs, *map(torch.from_numpy, rest)


def fused_network(bits: Tensor, weights: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """Return `hidden`, the logits and the value.

    Args:
        bits: [row, input] of booleans.
        weights: The network's eight, in the order in which this module's formula names them.
    """
    if not torch.is_grad_enabled():
        return _forward(bits, weights)[0]
    outputs: tuple[Tensor, ...] = _Network.apply(bits, *weights)  # type: ignore[no-untyped-call]
    return outputs
