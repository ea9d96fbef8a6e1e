"""The settings of the two PPO strategies. docs/nni.md explains each."""

from collections.abc import Mapping
from typing import Any, ClassVar

from ppo_tuner.common.settings import flag, whole
from ppo_tuner.rl.settings import PPOSettings


class PolicySettings(PPOSettings):
    """How the policy learns from the surrogate's cheap, imagined trials. A row is one trial."""

    defaults: ClassVar[Mapping[str, Any]] = {
        "learning_rate": 0.01,
        "minibatch_size": 64,
        "epochs": 2,
        "gamma": 1.0,
        "entropy_coef": 0.1,
    }

    trials_per_update: int = whole(64, 1)
    adapt_entropy: bool = flag(True)  # entropy_coef is then only where the bonus starts


class DirectSettings(PolicySettings):
    """How the policy learns from real trials alone, which are few."""

    defaults: ClassVar[Mapping[str, Any]] = {
        "learning_rate": 0.005,
        "minibatch_size": 4,
        "epochs": 4,
        "gamma": 1.0,
        "trials_per_update": 8,
        "adapt_entropy": False,
    }
