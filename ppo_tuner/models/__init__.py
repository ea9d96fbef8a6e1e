"""Networks that trials choose from, with the names and arguments of `cherry.models`."""

from ppo_tuner.models import atari, robotics, tabular
from ppo_tuner.models._polyak import polyak_average
from ppo_tuner.models._random import RandomPolicy

__all__ = ["RandomPolicy", "atari", "polyak_average", "robotics", "tabular"]
