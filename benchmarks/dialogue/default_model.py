"""Train one policy on the built-in town and SGD together, and have it serve tables it never saw.

python -m benchmarks.dialogue.default_model train --data SGD [--out runs/default-model]
python -m benchmarks.dialogue.default_model compare [--model default] [--seeds 3]

The shipped model `default` is a result of `train`, whose settings default_settings.py found.
`compare` sets a model against those of the default training on each example folder, which it keeps
in --own.
"""

import argparse
import dataclasses
import json
from pathlib import Path

import numpy as np
import torch

from benchmarks.dialogue.services import DOMAINS, EXAMPLES, MISHEAR_RATE
from benchmarks.harness import header, mean_and_range, row, train, with_margin
from ppo_tuner.dialogue.environment import Observation, Step
from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.training.algorithms import read_settings
from ppo_tuner.dialogue.training.ppo import Trainer
from ppo_tuner.dialogue.worlds import open_world

TUNED = Path(__file__).with_name("tuned_settings.json")


class Joined:
    """Some environments as one, each with a part of its dialogues."""

    def __init__(self, environments, parts):
        self.environments, self.parts = environments, parts

    def observe(self, keep=None):
        pairs = zip(self.environments, self.parts, strict=True)
        seen = [own.observe(None if keep is None else keep[part]) for own, part in pairs]
        return Observation(*map(np.concatenate, zip(*seen, strict=True)))

    def step(self, chosen):
        pairs = zip(self.environments, self.parts, strict=True)
        steps = [own.step(chosen[part]) for own, part in pairs]
        return Step(*map(np.concatenate, zip(*steps, strict=True)))


class Together:
    """As much of a `World` as a trainer needs, made of the town and SGD."""

    def __init__(self, sgd):
        self.layout, self.training_fingerprint = sgd.layout, sgd.training_fingerprint
        self.worlds = open_world(None).with_users(1), sgd
        names = " and ".join(world.origin.data for world in self.worlds)
        self.origin = dataclasses.replace(self.worlds[0].origin, data=names)

    def with_users(self, realistic_share, layout=None):
        return self

    def with_mishearing(self, mishearing):
        self.worlds = [world.with_mishearing(mishearing) for world in self.worlds]
        return self

    def environment(self, split, seeds, rates):
        parts = np.array_split(np.arange(len(seeds)), len(self.worlds))
        pairs = zip(self.worlds, parts, strict=True)
        return Joined([own.environment(split, seeds[at], rates[at]) for own, at in pairs], parts)


def train_together(options):
    sgd = open_world(options.data).with_users(1)
    together = Together(sgd)
    hearing = {"mishear_rate": options.mishear_rate, "mishearing": options.mishearing}
    settings = read_settings("ppo", sgd, json.loads(TUNED.read_text()) | hearing)
    trainer = Trainer(together, settings, options.seed, options.turns)
    list(trainer.run_into(options.out))
    header("Dev goals, 15% misheard", "Clean success", "The rule policy's")
    for world in together.worlds:
        systems = trainer.policy.act, world.scripted_system()
        played = (play(world, system, "dev", options.dialogues, 0.15) for system in systems)
        row(world.origin.data, *(f"{verdicts['clean_success'].mean():.3f}" for verdicts in played))


def compare(options):
    header("Folder", options.model, "Trained on it", "Lead", "Over the rules", "Wrong bookings")
    for name in options.domains:
        world = open_world(EXAMPLES / name)
        folders = [options.own / f"{name}-{seed}" for seed in range(options.seeds)]
        for seed, folder in enumerate(folders):
            if not (folder / "policy.safetensors").exists():
                train(EXAMPLES / name, folder, "--seed", seed)
        systems = [load_model(Path(model)).policy.act for model in (options.model, *folders)]
        played = [
            play(world, system, "test", options.dialogues, MISHEAR_RATE)
            for system in (world.scripted_system(), *systems)
        ]
        rules, ours, *own = (verdicts["clean_success"].astype(float) for verdicts in played)
        row(
            name,
            f"{ours.mean():.3f}",
            mean_and_range([each.mean() for each in own]),
            with_margin(ours - np.mean(own, 0)),
            with_margin(ours - rules),
            played[1]["wrong_booking"].sum(),
        )


if __name__ == "__main__":
    parts = {"train": train_together, "compare": compare}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", type=Path, help="SGD")
    parser.add_argument("--out", type=Path, default=Path("runs/default-model"))
    parser.add_argument("--mishear-rate", type=float, default=0.3, help="in training")
    parser.add_argument("--mishearing", default="measured", help="its shape")
    parser.add_argument("--turns", type=int, default=8_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", default="default")
    parser.add_argument("--domains", nargs="+", choices=DOMAINS, default=DOMAINS)
    parser.add_argument("--seeds", type=int, default=3, help="of the trainings on each folder")
    parser.add_argument("--own", type=Path, default=Path("runs/own-models"))
    parser.add_argument("--dialogues", type=int, default=5000)
    torch.set_num_threads(1)
    options = parser.parse_args()
    parts[options.part](options)
