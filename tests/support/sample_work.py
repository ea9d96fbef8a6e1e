"""A little of each kind of compiled work. As a script, it prints the results."""

import json
import zlib

import numpy as np
from paths import ROOT

from ppo_tuner.dialogue import Bot
from ppo_tuner.dialogue.environment import dialogue_seeds
from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.training.algorithms import read_settings
from ppo_tuner.dialogue.training.ppo import Trainer
from ppo_tuner.dialogue.worlds import open_world


def _random_play(world):
    """Random acts reach the branches that count mistakes."""
    environment, draw = (
        world.environment("train", dialogue_seeds(1, 4), 0.2),
        np.random.default_rng(0),
    )
    checksum = 0
    for _ in range(15):
        obs = environment.observe()
        step = environment.step((draw.random(obs.mask.shape) < 0.15) & obs.mask)
        for array in *obs, step.progress, step.mistakes, step.ended:
            checksum = zlib.crc32(array.tobytes(), checksum)
    return checksum


def results():
    found = {"entropies": [], "agenda": _random_play(open_world(None).with_users(0))}
    for data in None, ROOT / "examples/services/clinics":
        world, bot = open_world(data), Bot.load("scripted", data)
        realistic = world.with_users(1)
        verdicts = play(realistic, realistic.scripted_system(), "dev", 4, 0.15)
        reply = bot.session().respond(bot.ontology().example)
        found[bot.data] = [_random_play(realistic), repr(verdicts.tolist()), reply.text]
        settings = read_settings("ppo", world, {"epochs": 1, "hidden_size": 8, "batch_turns": 64})
        *_, last = Trainer(world, settings, 0, 64).run()
        found["entropies"].append(last.diagnostics.entropy)
    return found


if __name__ == "__main__":
    print(json.dumps(results()))
