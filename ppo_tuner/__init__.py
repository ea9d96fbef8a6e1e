"""A tuner trained by PPO, and a dialogue trainer for it to tune."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ppo_tuner.study.study import Study
    from ppo_tuner.study.trial import TrialPruned
    from ppo_tuner.tuner import PPOAssessor, PPOClassArgsValidator, PPOTuner

__all__ = ["PPOAssessor", "PPOClassArgsValidator", "PPOTuner", "Study", "TrialPruned"]

_MODULES = {
    "PPOAssessor": "tuner",
    "PPOClassArgsValidator": "tuner",
    "PPOTuner": "tuner",
    "Study": "study.study",
    "TrialPruned": "study.trial",
}


def __getattr__(name: str) -> Any:
    # Lazy, because importing NNI takes seconds, and neither trials nor studies need it.
    if name in _MODULES:
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
