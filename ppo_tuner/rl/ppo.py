"""Clipped proximal policy optimisation (Schulman et al. 2017)."""

from collections.abc import Callable
from typing import NamedTuple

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


def ppo_loss(scores: Scores, targets: Targets, settings: PPOSettings) -> Tensor:
    ratio = (scores.log_prob - targets.log_prob).clamp(max=_MAX_LOG_RATIO).exp()
    clipped = ratio.clamp(1 - settings.clip_range, 1 + settings.clip_range)
    gain = torch.minimum(ratio * targets.advantage, clipped * targets.advantage)
    value_error = 0.5 * (scores.value - targets.value).square()
    each = settings.value_coef * value_error - gain - settings.entropy_coef * scores.entropy
    return each.mean() + scores.penalty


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
        for rows in order.to(targets.advantage.device).split(settings.minibatch_size):
            scores = score(rows)
            wanted = Targets(*(column.index_select(0, rows) for column in targets))
            if real is not None:
                steps = real[rows].flatten().nonzero()[:, 0]  # once, where a mask would each time
                log_prob, entropy, value = (c.flatten().index_select(0, steps) for c in scores[:3])
                scores = Scores(log_prob, entropy, value, scores.penalty)
                wanted = Targets(*(column.take(steps) for column in wanted))
            optimizer.zero_grad()
            ppo_loss(scores, wanted, settings).backward()
            optimizer.step(settings.max_grad_norm)
    return diagnose(scores, wanted, settings.clip_range)
