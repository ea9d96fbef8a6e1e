"""What the commands and the trial share, importable without torch or numba."""

DATA_VARIABLE = "PPO_TUNER_DATA"
DEFAULT_TURNS = 400_000
DEFAULT_DIALOGUES = 1000
MAX_SEED = 2**32 - 1
ALGORITHM_NAMES = ("ppo", "clone", "madpl", "offline")
