"""Tunes the default settings with our own tuner, at the default budget of a training.

python -m benchmarks.dialogue.default_settings --data MULTIWOZ

The search starts from the present defaults. It leaves the network alone, which cloning, MADPL and
offline training share, and takes no more gradient steps than they do. It is kept in --store.
The shipped models are trained with its winner, which tuned_settings.json holds.
"""

import os

os.environ["OMP_NUM_THREADS"] = "1"  # before NumPy loads

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.harness import header, row, with_margin
from benchmarks.tuner.parts.dialogue_job import SPACE
from benchmarks.tuner.parts.problems import uniform
from ppo_tuner import Study
from ppo_tuner.common.defaults import DEFAULT_TURNS
from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.settings import NetworkSettings, Settings
from ppo_tuner.dialogue.training.algorithms import read_settings
from ppo_tuner.dialogue.training.ppo import Trainer
from ppo_tuner.dialogue.worlds import open_world

LEARNING = {name: each for name, each in SPACE.items() if name not in NetworkSettings.names()} | {
    "learning_rate": uniform(0.003, 0.03, "loguniform"),
    "act_cost": uniform(0.0001, 0.01, "loguniform"),
}
MISHEAR_RATES = 0.15, 0.3  # at the first alone, good settings differ by too little


def score(options, world, parameters, seed, split):
    trainer = Trainer(world, read_settings("ppo", world, parameters), seed, options.turns)
    list(trainer.run())
    users, dialogues = world.with_users(1), options.dialogues
    played = (play(users, trainer.policy.act, split, dialogues, rate) for rate in MISHEAR_RATES)
    return np.mean([verdicts["clean_success"].mean() for verdicts in played])


def main(options):
    world, usual = open_world(options.data), Settings().to_parameters()
    study = Study(
        LEARNING,
        "maximize",
        seed=0,
        storage=options.store,
        try_first=[{name: usual[name] for name in LEARNING}],
        constraints=[f"epochs * {usual['minibatch_size']} <= {usual['epochs']} * minibatch_size"],
    )

    def objective(trial):
        return score(options, world, trial.params, trial.seed, "dev")

    done = sum(trial.value is not None for trial in study.trials)
    study.optimize(objective, max(options.trials - done, 0))
    winner = study.finals(objective).params
    print(json.dumps(winner, indent=2))

    header("Settings", "Clean success on the test goals, over fresh seeds")
    for name, parameters in {"The winner": winner, "The defaults": {}}.items():
        seeds = range(options.fresh_seeds)
        scores = [score(options, world, parameters, seed, "test") for seed in seeds]
        row(name, with_margin(np.array(scores)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--turns", type=int, default=DEFAULT_TURNS)
    parser.add_argument("--trials", type=int, default=32)
    parser.add_argument("--fresh-seeds", type=int, default=4)
    parser.add_argument("--dialogues", type=int, default=3000, help="at each rate")
    parser.add_argument("--store", type=Path, default=Path("runs/default-settings"))
    main(parser.parse_args())
