"""Clipped proximal policy optimisation (Schulman et al. 2017)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ppo_tuner.rl.adam import Adam
from ppo_tuner.rl.settings import PPOSettings

_MAX_LOG_RATIO = 20.0  # keeps exp() finite; far outside any clip range


class Scores(NamedTuple):
    """What the current policy makes of some steps."""

    log_prob: Tensor
    entropy: Tensor
    value: Tensor
    penalty: Tensor | float = 0.0  # any further loss, already averaged


class Targets(NamedTuple):
    """What was recorded of the same steps."""

    log_prob: Tensor
    advantage: Tensor
    value: Tensor  # the return that the critic should predict


class Diagnostics(NamedTuple):
    approx_kl: float
    clip_fraction: float
    entropy: float
    explained_variance: float

    def __str__(self) -> str:
        return "  ".join(f"{name} {value:.3f}" for name, value in self._asdict().items())


class _Loss(torch.autograd.Function):
    """The loss with its gradient written out. torch would take forty small operations for them."""

    @staticmethod
    @np.errstate(all="ignore")  # a trainer that diverges says so itself
    def forward(ctx: Any, settings: PPOSettings, *columns: Tensor) -> Tensor:
        log_prob, entropy, value, old_log_prob, advantage, target = (
            column.numpy(force=True) for column in columns
        )
        log_ratio, error = log_prob - old_log_prob, value - target
        ratio = np.exp(np.minimum(log_ratio, _MAX_LOG_RATIO))
        clipped = np.maximum(np.minimum(ratio, 1 + settings.clip_range), 1 - settings.clip_range)
        unclipped_gain = ratio * advantage
        gain = np.minimum(unclipped_gain, clipped * advantage)
        each = 0.5 * settings.value_coef * error**2 - gain - settings.entropy_coef * entropy

        gradients = np.empty((3, *each.shape), each.dtype)
        gradients[0] = -gain * ((gain == unclipped_gain) & (log_ratio <= _MAX_LOG_RATIO))
        gradients[1] = -settings.entropy_coef
        gradients[2] = settings.value_coef * error
        ctx.gradients = torch.as_tensor(gradients / each.size, device=columns[0].device)
        return columns[0].new_full((), float(each.sum()) / each.size)

    @staticmethod
    def backward(ctx: Any, *by_loss: Tensor) -> tuple[Tensor | None, ...]:
        return None, *(ctx.gradients * by_loss[0]).unbind(), None, None, None


def ppo_loss(scores: Scores, targets: Targets, settings: PPOSettings) -> Tensor:
    loss: Tensor = _Loss.apply(settings, *scores[:3], *targets)  # type: ignore[no-untyped-call]
    return loss + scores.penalty if scores.penalty else loss


def diagnose(scores: Scores, targets: Targets, clip_range: float) -> Diagnostics:
    with torch.no_grad():
        log_ratio = (scores.log_prob - targets.log_prob).clamp(max=_MAX_LOG_RATIO)
        unexplained = (targets.value - scores.value).var(correction=0)
        return Diagnostics(
            approx_kl=float((log_ratio.expm1() - log_ratio).mean()),
            clip_fraction=float((log_ratio.expm1().abs() > clip_range).float().mean()),
            entropy=float(scores.entropy.mean()),
            explained_variance=float(1 - unexplained / (targets.value.var(correction=0) + 1e-8)),
        )


def ppo_update(
    score: Callable[[Tensor], Scores],
    targets: Targets,
    optimizer: Adam,
    settings: PPOSettings,
    generator: torch.Generator,
    real: Tensor | None = None,
) -> Diagnostics:
    """Several passes over one batch. Returns the diagnostics of the last minibatch.

    `score(rows)` runs the policy on those rows of the batch. A row is one step, or a
    whole sequence [row, step]; then `real` is false for padding, which counts nowhere.
    The gradient of each of the optimiser's groups is clipped on its own.
    """
    advantages = targets.advantage if real is None else targets.advantage[real]
    if advantages.numel() > 1:
        scale = advantages.std(correction=0) + 1e-8
        targets = targets._replace(advantage=(targets.advantage - advantages.mean()) / scale)
    for _ in range(settings.epochs):
        order = torch.randperm(len(targets.advantage), generator=generator)
        order = order.to(targets.advantage.device)
        shuffled = order, *(column.index_select(0, order) for column in targets)
        minibatches = (column.split(settings.minibatch_size) for column in shuffled)
        for rows, *columns in zip(*minibatches, strict=True):
            scores, wanted = score(rows), Targets(*columns)
            if real is not None:
                steps = real[rows].flatten().nonzero()[:, 0]  # once, where a mask would each time
                log_prob, entropy, value = (c.flatten().index_select(0, steps) for c in scores[:3])
                scores = Scores(log_prob, entropy, value, scores.penalty)
                wanted = Targets(*(column.take(steps) for column in wanted))
            optimizer.zero_grad()
            ppo_loss(scores, wanted, settings).backward()
            optimizer.step(settings.max_grad_norm)
    return diagnose(scores, wanted, settings.clip_range)
