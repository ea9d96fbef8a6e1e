"""What the commands and the trial share, importable without torch or numba."""

from enum import Enum

DATA_VARIABLE = "PPO_TUNER_DATA"
DEFAULT_TURNS = 400_000
DEFAULT_DIALOGUES = 1000
REALISTIC_MISHEAR_RATE = 0.15  # by default; with the agenda user it is 0
MAX_SEED = 2**32 - 1


class Algorithm(str, Enum):
    PPO = "ppo"
    CLONE = "clone"
    MADPL = "madpl"
    OFFLINE = "offline"
