"""PPO's settings, which the tuner and every trainer share. Importing them loads no torch."""

from collections.abc import Mapping
from typing import ClassVar

from ppo_tuner.common.settings import Settings, number, positive, whole


class PPOSettings(Settings):
    """The settings of PPO with GAE. A subclass gives them the defaults that suit its task."""

    learning_rate: float = positive(1e-3)  # Adam's
    minibatch_size: int = whole(128, 1)  # rows of the batch in one gradient step
    epochs: int = whole(10, 1)  # passes over a batch
    clip_range: float = positive(0.2)
    gamma: float = number(0.99, 0, 1)  # the discount
    gae_lambda: float = number(0.95, 0, 1)
    entropy_coef: float = number(0.01, 0)  # weight of the entropy bonus
    value_coef: float = number(0.5, 0)  # weight of the value loss
    max_grad_norm: float = positive(0.5)


class TrialPPOSettings(PPOSettings):
    """PPO's settings as a search space may set them, where a wild value is most likely a slip."""

    limits: ClassVar[Mapping[str, tuple[float, float]]] = {
        "learning_rate": (1e-8, 10),
        "minibatch_size": (1, 1_048_576),
        "epochs": (1, 100),
        "clip_range": (1e-3, 10),
        "entropy_coef": (0, 10),
        "value_coef": (0, 100),
        "max_grad_norm": (1e-6, 1e6),
    }
