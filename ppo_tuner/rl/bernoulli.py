"""What PPO needs of a masked Bernoulli distribution, as one compiled operation.

torch would pass over the choices some thirty times with the gradient.
"""

import math
from typing import Any

import numpy as np
import torch
from numba.extending import register_jitable
from torch import Tensor

from ppo_tuner.rl.compiled import compiled

# Beyond this, a choice is too rarely sampled the other way for the policy to change its mind.
SATURATED_LOGIT = 4.0

# Single precision lets the loops run on vectors.
_ZERO, _ONE, _SATURATED = np.float32(0), np.float32(1), np.float32(SATURATED_LOGIT)
_LEAST_PROB = np.float32(1e-20)  # smaller ones lead to subnormal numbers, which are slow


@register_jitable(forceinline=True)
def _choice(logit: Any, prob: Any, allowed: Any, chosen: Any) -> tuple[Any, Any, Any, Any]:
    """Return a logit's size and excess, its rarer outcome's chance, and whether that came about."""
    size = abs(logit) if allowed else _ZERO
    rare = max(min(prob, _ONE - prob), _LEAST_PROB) if allowed else _ZERO
    return size, max(size - _SATURATED, _ZERO), rare, np.float32((logit > 0) != chosen)


@compiled
def _sum_rows(
    logits: np.ndarray, probs: np.ndarray, mask: np.ndarray, chosen: np.ndarray
) -> np.ndarray:
    sums = np.empty((3, len(logits)), np.float32)
    for row in range(len(logits)):
        mode_prob, log_prob, entropy, saturation = 1.0, _ZERO, _ZERO, _ZERO
        for at in range(logits.shape[1]):
            size, excess, rare, surprise = _choice(
                logits[row, at], probs[row, at], mask[row, at], chosen[row, at]
            )
            mode_prob *= 1.0 - np.float64(rare)  # so that a row needs one logarithm
            log_prob -= size * surprise
            entropy += size * rare
            saturation += excess * excess
        log_mode = math.log(mode_prob)
        sums[0, row], sums[1, row] = log_prob + log_mode, entropy - log_mode
        sums[2, row] = saturation
    return sums


@compiled
def _sum_gradients(
    logits: np.ndarray, probs: np.ndarray, mask: np.ndarray, chosen: np.ndarray, by: np.ndarray
) -> np.ndarray:
    gradients = np.empty_like(logits)
    for row in range(len(logits)):
        by_log_prob, by_entropy, by_saturation = by[0, row], by[1, row], by[2, row]
        for at in range(logits.shape[1]):
            logit, allowed = logits[row, at], mask[row, at]
            size, excess, rare, surprise = _choice(logit, probs[row, at], allowed, chosen[row, at])
            by_size = (
                by_log_prob * (rare - surprise)
                - by_entropy * size * rare * (_ONE - rare)
                + by_saturation * (excess + excess)
            )
            gradients[row, at] = (by_size if logit > 0 else -by_size) if allowed else _ZERO
    return gradients


class _Sums(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, mask: Tensor, chosen: Tensor) -> tuple[Tensor, ...]:
        logits = logits.detach().contiguous()
        ctx.arrays = [each.numpy() for each in (logits, logits.sigmoid(), mask, chosen)]
        return tuple(map(torch.from_numpy, _sum_rows(*ctx.arrays)))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        arrays = *ctx.arrays, np.array([each.numpy() for each in gradients])
        return torch.from_numpy(_sum_gradients(*arrays)), None, None


def bernoulli_sums(logits: Tensor, *, mask: Tensor, chosen: Tensor) -> tuple[Tensor, ...]:
    """Return each row's log probability of `chosen`, its entropy, and its saturation.

    The saturation is the sum of the squares by which logits exceed `SATURATED_LOGIT` in size. All
    three count only where `mask` is true. The arguments are [row, choice].
    """
    sums = _Sums.apply(logits.cpu(), mask.cpu(), chosen.cpu())  # type: ignore[no-untyped-call]
    return tuple(each.to(logits.device) for each in sums)
