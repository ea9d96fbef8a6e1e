"""Everything that a search space or a parameter file can set for a dialogue trial."""

from collections.abc import Mapping
from typing import Any, ClassVar

from ppo_tuner.common.settings import number, one_of, some_of, whole
from ppo_tuner.rl.blocks import ACTIVATIONS, BLOCKS
from ppo_tuner.rl.settings import TrialPPOSettings

FEATURE_GROUPS = ("user_acts", "system_acts", "belief", "database", "history")
SKIP_SOURCES = ("input", "stem")
NO_BLOCK = "none"
NETWORK_SETTINGS = ("hidden_size", "activation", "block_1", "block_2", "skips", "features")


class Settings(TrialPPOSettings):
    """docs/dialogue.md explains each."""

    defaults: ClassVar[Mapping[str, Any]] = {
        "learning_rate": 3e-3,
        "minibatch_size": 512,
        "epochs": 2,
        "gamma": 0.95,
        "gae_lambda": 0.6,
    }
    limits: ClassVar[Mapping[str, tuple[float, float]]] = {
        **TrialPPOSettings.limits,
        "learning_rate": (1e-8, 1),
        "minibatch_size": (1, 131_072),
    }

    batch_turns: int = whole(2048, 16, 131_072)
    initial_act_prob: float = number(0.06, 1e-4, 0.99)

    # What it trains on
    cloning_epochs: int = whole(0, 0, 1000)
    cloning_weight: float = number(3.0, 0.01, 100)
    anchor_coef: float = number(0.0, 0, 100)
    mishear_rate: float = number(0.0, 0, 1)

    # Reward, beside the 1 that is paid once for success
    clean_bonus: float = number(1.0, 0, 100)
    progress_bonus: float = number(0.5, 0, 100)
    slip_cost: float = number(0.2, 0, 100)
    turn_cost: float = number(0.05, 0, 100)
    act_cost: float = number(0.03, 0, 100)

    # Network
    hidden_size: int = whole(64, 1, 2048)
    activation: str = one_of("relu", *ACTIVATIONS)
    block_1: str = one_of("normed", *BLOCKS)
    block_2: str = one_of(NO_BLOCK, NO_BLOCK, *BLOCKS)
    skips: tuple[str, ...] = some_of(("input",), SKIP_SOURCES, fewest=0)
    features: tuple[str, ...] = some_of(FEATURE_GROUPS, FEATURE_GROUPS, fewest=1)

    # MADPL
    role_weight: float = number(1.0, 0, 100)
    target_decay: float = number(0.5, 0, 0.9999)
    user_cloning_weight: float = number(4.0, 0.01, 100)
    user_anchor_coef: float = number(0.1, 0, 100)

    # Offline
    ensemble_size: int = whole(5, 2, 32)
    disagreement_cost: float = number(0.02, 0, 100)
