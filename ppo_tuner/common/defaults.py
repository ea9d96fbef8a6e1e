"""What the commands and the trial share, importable without torch or numba."""

from enum import Enum

DATA_VARIABLE = "PPO_TUNER_DATA"
SCRIPTED = "scripted"  # in place of a model, it names the rule policy
DEFAULT_MODEL = "default"  # and this the shipped model, which serves any services
DEFAULT_TURNS = 1_000_000
DEFAULT_DIALOGUES = 1000
REALISTIC_MISHEAR_RATE = 0.15  # by default; with the agenda user it is 0
MAX_SEED = 2**32 - 1


class Users(str, Enum):
    """The kinds of scripted user that scoring can face."""

    AGENDA = "agenda"
    REALISTIC = "realistic"

    @property
    def share(self) -> float:
        """The share of realistic users."""
        return float(self is Users.REALISTIC)

    def mishear_rate(self, given: float | None = None) -> float:
        """Return the given rate, or else the one that is usual with these users."""
        return self.share * REALISTIC_MISHEAR_RATE if given is None else given


class Algorithm(str, Enum):
    PPO = "ppo"
    CLONE = "clone"
    MADPL = "madpl"
    OFFLINE = "offline"
