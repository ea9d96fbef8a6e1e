"""What PPO needs of a masked Bernoulli distribution, as one compiled operation.

Most choices are masked. torch would pass over them all, some thirty times with the gradient.
"""

import math
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

# Beyond this, a choice is too rarely sampled the other way for the policy to change its mind.
SATURATED_LOGIT = 4.0


# The arrays hold the allowed choices alone, and `ends` says where each row's end among them.
_compiled = numba.njit(cache=True, error_model="numpy")


@_compiled
def sum_rows(
    ends: np.ndarray, logits: np.ndarray, odds: np.ndarray, surprises: np.ndarray
) -> np.ndarray:
    sums, start = np.empty((3, len(ends)), np.float32), 0
    for row, end in enumerate(ends):
        normaliser, log_prob, entropy, saturation = 1.0, 0.0, 0.0, 0.0
        for at in range(start, end):
            size = abs(logits[at])
            normaliser *= 1 + odds[at]  # so that a row needs one logarithm
            log_prob -= size * surprises[at]
            entropy += size * odds[at] / (1 + odds[at])
            saturation += max(size - SATURATED_LOGIT, 0) ** 2
        log_normaliser, start = math.log(normaliser), end
        sums[:, row] = log_prob - log_normaliser, entropy + log_normaliser, saturation
    return sums


@_compiled
def sum_gradients(
    ends: np.ndarray, logits: np.ndarray, odds: np.ndarray, surprises: np.ndarray, by: np.ndarray
) -> np.ndarray:
    gradients, start = np.empty_like(logits), 0
    for row, end in enumerate(ends):
        for at in range(start, end):
            size, rare = abs(logits[at]), odds[at] / (1 + odds[at])
            by_size = (
                by[0, row] * (rare - surprises[at])
                - by[1, row] * size * rare * (1 - rare)
                + by[2, row] * 2 * max(size - SATURATED_LOGIT, 0)
            )
            gradients[at] = by_size if logits[at] > 0 else -by_size
        start = end
    return gradients


class _Sums(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        every_logit, mask, chosen = (each.detach().numpy() for each in inputs)
        ctx.places, ctx.shape = np.flatnonzero(mask), mask.shape
        logits = every_logit.ravel().take(ctx.places)
        ends = ctx.places.searchsorted(np.arange(1, len(mask) + 1) * mask.shape[1])
        # Of each choice's less likely outcome. The limit keeps them from underflowing.
        odds = np.exp(-np.abs(logits).clip(max=80))
        surprises = (logits > 0) != chosen.ravel().take(ctx.places)  # where that came about
        ctx.arrays = ends, logits, odds, surprises
        return torch.from_numpy(sum_rows(*ctx.arrays))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        by_logit = np.zeros(ctx.shape, np.float32)
        arrays = *ctx.arrays, gradients[0].numpy()
        by_logit.ravel()[ctx.places] = sum_gradients(*arrays)
        return torch.from_numpy(by_logit), None, None


def bernoulli_sums(logits: Tensor, *, mask: Tensor, chosen: Tensor) -> tuple[Tensor, ...]:
    """Return each row's log probability of `chosen`, its entropy, and its saturation.

    The saturation is the sum of the squares by which logits exceed `SATURATED_LOGIT` in size. All
    three count only where `mask` is true. The arguments are [row, choice].
    """
    sums: Tensor = _Sums.apply(logits.cpu(), mask.cpu(), chosen.cpu())  # type: ignore[no-untyped-call]
    return sums.to(logits.device).unbind()
