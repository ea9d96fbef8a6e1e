"""Compiles kernels ahead of the tests: python tests/support/warm_up.py simulation|convlab"""

import os
import sys
import tempfile
from pathlib import Path

import library

from ppo_tuner.dialogue import Bot
from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.training.algorithms import warm_up
from ppo_tuner.dialogue.worlds import open_world

with tempfile.TemporaryDirectory() as folder:
    os.environ["PPO_TUNER_CACHE"] = folder
    if sys.argv[1] == "simulation":
        warm_up("madpl", open_world(library.write(Path(folder))))
    else:
        town = open_world(None)
        Bot.load("scripted")
        for world in town, town.with_users(0.5):
            for user in None, lambda obs: obs.mask:
                play(world, world.scripted_system(), "dev", 1, user=user)
