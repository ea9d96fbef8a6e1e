"""Task-oriented dialogue policies. Importing this registers the Gymnasium environments."""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

from ppo_tuner.common.defaults import REALISTIC_MISHEAR_RATE

if TYPE_CHECKING:
    from ppo_tuner.dialogue import train
    from ppo_tuner.dialogue.acts import Act
    from ppo_tuner.dialogue.convlab.agent import PPO, PPOPolicy
    from ppo_tuner.dialogue.serving.backends import Refused
    from ppo_tuner.dialogue.serving.bot import Bot

__all__ = ["PPO", "Act", "Bot", "PPOPolicy", "Refused", "train"]
_MODULES = {
    "PPO": "convlab.agent",
    "PPOPolicy": "convlab.agent",
    "Act": "acts",
    "Bot": "serving.bot",
    "Refused": "serving.backends",
}

# By name, so that nothing heavy is imported before it is used.
gymnasium.register(
    "ppo_tuner/Dialogue-v0",
    entry_point=f"{__name__}.gym:DialogueEnv",
    vector_entry_point=f"{__name__}.gym:DialogueVectorEnv",
)
gymnasium.register(
    "ppo_tuner/Dialogue-v1",
    entry_point=f"{__name__}.gym:DialogueEnv",
    vector_entry_point=f"{__name__}.gym:DialogueVectorEnv",
    kwargs={"realistic_share": 1.0, "mishear_rate": REALISTIC_MISHEAR_RATE},
)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    if name == "train":
        return importlib.import_module(f"{__name__}.train")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
