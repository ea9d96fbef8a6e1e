"""The public path of `PPOSampler`."""

from importlib.util import find_spec

if not find_spec("optuna"):
    raise ImportError("PPOSampler needs Optuna. Run `pip install 'optuna>=5'`.", name="optuna")

from ppo_tuner.integrations.optuna.sampler import PPOSampler

__all__ = ["PPOSampler"]
