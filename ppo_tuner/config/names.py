"""The names by which a config asks for our tuner and our assessor."""

NAME = "TorchPPO"  # NNI reserves PPO and PPOTuner
CLASS_NAME = "ppo_tuner.PPOTuner"


def is_our_tuner(name: object) -> bool:
    """Takes a class's name, or the one that `ppo-tuner register` gives it."""
    return name in (CLASS_NAME, "ppo_tuner.tuner.PPOTuner") or str(name).lower() == NAME.lower()


def is_our_assessor(name: object) -> bool:
    return name in ("ppo_tuner.PPOAssessor", "ppo_tuner.tuner.PPOAssessor")
