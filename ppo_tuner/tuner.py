"""The tuner for NNI. Configs may name it as `ppo_tuner.tuner.PPOTuner`."""

from ppo_tuner.integrations.nni.tuner import PPOClassArgsValidator, PPOTuner

__all__ = ["PPOClassArgsValidator", "PPOTuner"]
