from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class SearchSettings:
    """docs/tuner.md explains each, under the names of `PPOTuner`'s arguments."""

    maximize: bool
    trials_per_update: int
    epochs: int
    minibatch_size: int  # in trials
    entropy_coef: float | None  # None adapts it
    learning_rate: float
    value_coef: float
    max_grad_norm: float
    gamma: float
    gae_lambda: float
    clip_range: float
    seed: int | None
    surrogate: bool
    try_first: list[dict[str, Any]]
    constraints: list[str]
