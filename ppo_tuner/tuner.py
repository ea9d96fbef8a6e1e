"""The tuner and the assessor for NNI. Configs may name `ppo_tuner.tuner.PPOTuner`."""

from ppo_tuner.config.presence import needs_nni

with needs_nni("PPOTuner", "ppo_tuner.Study is the same search without it."):
    from ppo_tuner.integrations.nni.assessor import PPOAssessor
    from ppo_tuner.integrations.nni.tuner import PPOClassArgsValidator, PPOTuner

__all__ = ["PPOAssessor", "PPOClassArgsValidator", "PPOTuner"]
