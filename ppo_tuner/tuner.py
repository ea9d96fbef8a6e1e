"""The tuner for NNI. Configs may name it as `ppo_tuner.tuner.PPOTuner`."""

from ppo_tuner.integrations.nni.presence import needs_nni

with needs_nni("PPOTuner", "ppo_tuner.Study is the same search without it."):
    from ppo_tuner.integrations.nni.tuner import PPOClassArgsValidator, PPOTuner

__all__ = ["PPOClassArgsValidator", "PPOTuner"]
