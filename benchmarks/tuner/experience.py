"""Runs the searches that ship as `related: builtin:dialogue` and `builtin:gym`, and writes them.

python -m benchmarks.tuner.experience dialogue --multiwoz MULTIWOZ --sgd SGD
python -m benchmarks.tuner.experience gym

The built-in town is left out, as the tuner is measured on it. Searches are kept in --store.
"""

import os

os.environ["OMP_NUM_THREADS"] = "1"  # before NumPy loads

import argparse
import contextlib
import csv
import io
import itertools
from pathlib import Path

from benchmarks.harness import ROOT
from benchmarks.tuner.parts.dialogue_job import SPACE, TURNS
from benchmarks.tuner.parts.problems import choice, uniform
from ppo_tuner import Study, TrialPruned
from ppo_tuner.study.related import read_related
from ppo_tuner.study.table import as_cell
from ppo_tuner.trials.dialogue import DialogueTrial
from ppo_tuner.trials.gym import GymTrial

GYM_SPACE = {
    "learning_rate": uniform(1e-4, 0.02, "loguniform"),
    "batch_steps": choice([256, 512, 1024, 2048]),
    "epochs": choice([2, 4, 8]),
    "gamma": uniform(0.85, 0.999),
    "gae_lambda": uniform(0.7, 0.99),
    "entropy_coef": uniform(1e-4, 0.1, "loguniform"),
    "hidden_size": choice([16, 32, 64]),
}


def tasks(options):
    """Return each task's trial, space, flags and number of trials."""
    if options.trial == "gym":
        steps = {"CartPole-v1": 20_000, "Acrobot-v1": 30_000, "Pendulum-v1": 60_000}
        return {
            env.partition("-")[0].lower(): (GymTrial, GYM_SPACE, ["--env", env, "--steps", n], 24)
            for env, n in steps.items()
        }
    places = {
        "multiwoz": (options.multiwoz, 48),
        "travel": (ROOT / "examples/services/travel", 32),
        "sgd": (options.sgd, 32),
    }
    return {
        name: (DialogueTrial, SPACE, ["--data", data, "--turns", TURNS], trials)
        for name, (data, trials) in places.items()
    }


def search(kind, space, flags, trials, storage):
    builtin = kind([*map(str, flags)], Path(), None)

    def objective(trial):
        steps = itertools.count(1)

        def report(metrics):
            trial.report(metrics["default"], next(steps))
            if trial.should_prune():
                raise TrialPruned

        builtin.options.seed, builtin.options.out = trial.seed, trial.folder
        with contextlib.redirect_stderr(io.StringIO()):
            return builtin(trial.params, report)["default"]

    study = Study(space, "maximize", seed=0, storage=storage)
    done = sum(not trial.interrupted for trial in study.trials)
    study.optimize(objective, max(trials - done, 0))


def write_table(storage, file):
    (task,) = read_related([str(storage)])["tasks"]
    file.parent.mkdir(exist_ok=True)
    with file.open("w", newline="") as table:
        writer = csv.writer(table, lineterminator="\n")
        writer.writerow(["score", *(f"parameter.{n}" for n in task["results"][0]["parameters"])])
        for result in task["results"]:
            cells = result["score"], *result["parameters"].values()
            writer.writerow(f"{c:.4g}" if isinstance(c, float) else as_cell(c) for c in cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=["dialogue", "gym"])
    parser.add_argument("--multiwoz", type=Path)
    parser.add_argument("--sgd", type=Path)
    parser.add_argument("--store", type=Path, default=Path("runs/experience"))
    parser.add_argument("--out", type=Path, default=ROOT / "ppo_tuner/study/experience")
    options = parser.parse_args()
    if options.trial == "dialogue" and not (options.multiwoz and options.sgd):
        parser.error("dialogue needs --multiwoz and --sgd")
    for name, task in tasks(options).items():
        search(*task, storage := options.store / name)
        write_table(storage, options.out / options.trial / f"{name}.csv")
