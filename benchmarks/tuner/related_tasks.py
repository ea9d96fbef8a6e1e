"""What the policy carries over from related tasks, in a large space of interacting choices.

A family's tasks share 64% of their variance. Six have had a random search each, and the seventh is
searched now. Regret is 0 at its optimum, and 1 at the mean of its configurations.
"""

import os

os.environ["OMP_NUM_THREADS"] = "1"  # before NumPy loads

import argparse
import csv
import pkgutil
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import header, row, with_margin
from benchmarks.tuner.parts.ablations import WITH_RELATED
from benchmarks.tuner.parts.problems import Interacting, sample
from ppo_tuner import Study
from ppo_tuner.study.core import StudyCore

TASKS, EARLIER_TRIALS, SHOWN = 6, 64, (4, 12, 24)
SHARED = 0.8
FIRST_SEED = 100  # lower ones had a part in the tuner's design
CONTENDERS = WITH_RELATED | {"No earlier searches": lambda related, space: {}}


def write_search(task, file, random):
    with file.open("w", newline="") as table:
        (writer := csv.writer(table)).writerow(["score", *(f"parameter.{n}" for n in task.space)])
        for parameters in (sample(task.space, random) for _ in range(EARLIER_TRIALS)):
            writer.writerow([task.truth(parameters), *parameters.values()])
    return file


def regrets(task, seed, strategy=None, **given):
    study = Study(task.space, "minimize", seed, **given)
    if strategy:
        study.core = StudyCore(task.space, study.core.settings, pkgutil.resolve_name(strategy))
    study.optimize(lambda trial: task.truth(trial.params), SHOWN[-1], show_progress_bar=False)
    best = np.minimum.accumulate([trial.value for trial in study.trials])[np.subtract(SHOWN, 1)]
    return (best - task.optimum) / (task.population().mean() - task.optimum)


def play(seed, size):
    """Each contender's regrets on one family."""
    random = np.random.default_rng(seed)
    task, *others = (Interacting(seed, size).relative(SHARED, random) for _ in range(1 + TASKS))
    with tempfile.TemporaryDirectory() as folder:
        files = [write_search(t, Path(folder, f"{n}.csv"), random) for n, t in enumerate(others)]
        return [regrets(task, seed, **use(files, task.space)) for use in CONTENDERS.values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", type=int, default=16)
    parser.add_argument("--choices", type=int, default=24, help="in the space")
    options = parser.parse_args()
    played = [play(FIRST_SEED + n, options.choices) for n in range(options.families)]
    found = np.transpose(played, (1, 2, 0))  # contender, trials, family
    header("Regret", *SHOWN, *(f"The first less this, at {count}" for count in SHOWN))
    for name, own in zip(CONTENDERS, found, strict=True):
        row(name, *(f"{each.mean():.3f}" for each in own), *map(with_margin, found[0] - own))


if __name__ == "__main__":
    main()
