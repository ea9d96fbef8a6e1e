"""torch's fused Adam, through its function.

Making any of torch's optimiser classes imports its compiler, which takes seconds of every trial
and of the tuner's start.
"""

import math
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam

MOMENTS = ("exp_avg", "exp_avg_sq", "step")


def _clipping_divisor(gradients: Sequence[Tensor], max_norm: float) -> Tensor | None:
    flat = torch.cat([gradient.reshape(-1) for gradient in gradients])
    norm = math.sqrt(flat.dot(flat))
    return None if norm <= max_norm else gradients[0].new_full((), norm / max_norm)


class Adam:
    def __init__(self, *groups: Iterable[Tensor], rate: float, eps: float = 1e-5) -> None:
        """Each group's gradient is clipped apart, and has its own entry in `rates`."""
        self.groups = [[each for each in group if each.requires_grad] for group in groups]
        self.rates, self._eps = [rate] * len(groups), eps
        self.state = {
            weights: {
                name: weights.new_zeros(() if name == "step" else weights.shape) for name in MOMENTS
            }
            for group in self.groups
            for weights in group
        }

    def set_rate(self, rate: float) -> None:
        self.rates = [rate] * len(self.groups)

    def zero_grad(self) -> None:
        for weights in self.state:
            weights.grad = None

    @torch.no_grad()
    def step(self, max_grad_norm: float | None = None) -> None:
        """A group's gradient is first scaled down to `max_grad_norm`, if it is longer."""
        for group, rate in zip(self.groups, self.rates, strict=True):
            used = [(w, w.grad, *self.state[w].values()) for w in group if w.grad is not None]
            if not used:
                continue
            weights, gradients, means, squares, steps = map(list, zip(*used, strict=True))
            divisor = _clipping_divisor(gradients, max_grad_norm) if max_grad_norm else None
            adam(
                weights, gradients, means, squares, [], steps, fused=True, grad_scale=divisor,
                amsgrad=False, beta1=0.9, beta2=0.999, lr=rate, weight_decay=0.0,
                eps=self._eps, maximize=False,
            )  # fmt: skip
