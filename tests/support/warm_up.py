"""Compiles one world's kernels ahead of the tests: python tests/support/warm_up.py multiwoz|sgd"""

import os
import sys
import tempfile
from pathlib import Path

import library

from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.training.algorithms import warm_up
from ppo_tuner.dialogue.worlds import open_world

with tempfile.TemporaryDirectory() as folder:
    os.environ["PPO_TUNER_CACHE"] = folder
    if sys.argv[1] == "sgd":
        world = open_world(library.write(Path(folder)))
        warm_up("madpl", world)
        warm_up("ppo", world)
        world.responder(world.scripted_system(), "train", None)
    else:
        town = open_world(None)
        for user in None, lambda obs: obs.mask:
            play(town, town.scripted_system(), "dev", 1, user=user)
        full = town.with_users(0.5)
        for world in full, town.with_users(1, town.layout()):
            play(world, world.scripted_system(), "dev", 1)
        for world in town, full:
            world.responder(world.scripted_system(), "dev", None)
