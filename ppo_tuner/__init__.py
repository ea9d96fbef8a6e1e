"""An NNI tuner trained by PPO, and a dialogue trainer for it to tune."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ppo_tuner.tuner import PPOClassArgsValidator, PPOTuner

__all__ = ["PPOClassArgsValidator", "PPOTuner"]


def __getattr__(name: str) -> Any:
    # Lazy, because importing NNI takes seconds and trials do not need it.
    if name in __all__:
        from ppo_tuner import tuner

        return getattr(tuner, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
