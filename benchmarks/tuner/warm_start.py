"""What 40 earlier results are worth to a new search on Hartmann's function, as the task changes."""

import argparse
import logging
import tempfile

import numpy as np
from scipy import stats

from benchmarks.harness import header, row
from benchmarks.tuner.parts import problems
from ppo_tuner import Study

EARLIER, SHOWN = 40, (5, 15, 30)
PROBLEM = problems.load("hartmann6", 0)
WHOLE = PROBLEM.space
FIRST = next(iter(WHOLE))
FEWER = {name: entry for name, entry in WHOLE.items() if name != FIRST}
NARROW = dict.fromkeys(WHOLE, problems.uniform(0, 0.5))

# The earlier space, the new space, what is added to the new results, and the noise in all.
CHANGES = {
    "Nothing": (WHOLE, WHOLE, 0, 0),
    "Nothing, with noise of 0.3": (WHOLE, WHOLE, 0, 0.3),
    "Ranges twice as wide": (NARROW, WHOLE, 0, 0),
    "A parameter added": (FEWER, WHOLE, 0, 0),
    "A parameter removed": (WHOLE, FEWER, 0, 0),
    "Every result worse by 1": (WHOLE, WHOLE, 1, 0),
}


def truth(trial):
    """A parameter that is not searched stands at 0.3."""
    return PROBLEM.truth({FIRST: 0.3} | trial.params)


def search(space, seed, trials, noise, offset=0, **options):
    """The best true value after each trial."""
    study, random = Study(space, seed=seed, **options), np.random.default_rng(seed)
    study.optimize(
        lambda trial: truth(trial) + random.normal(offset, noise), trials, show_progress_bar=False
    )
    return np.minimum.accumulate([truth(trial) for trial in study.trials])


def cell(values):
    half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{np.mean(values):.2f} ± {half:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=6)
    seeds = range(parser.parse_args().seeds)
    logging.getLogger("ppo_tuner").setLevel(logging.ERROR)
    header("Change", "Earlier best", *(f"Warm, {n}" for n in SHOWN), f"Cold, {SHOWN[-1]}")
    with tempfile.TemporaryDirectory() as folder:
        known = {}

        def plain(space, seed, noise):
            if (key := f"{folder}/{id(space)}-{seed}-{noise}") not in known:
                known[key] = search(space, seed, EARLIER, noise, storage=key)
            return key, known[key]

        for name, (old, new, offset, noise) in CHANGES.items():
            rows = []
            for seed in seeds:
                storage, earlier = plain(old, seed, noise)
                warm = search(new, 100 + seed, SHOWN[-1], noise, offset, warm_start=storage)
                cold = plain(new, seed, noise)[1][SHOWN[-1] - 1]
                rows.append([earlier[-1], *warm[np.subtract(SHOWN, 1)], cold])
            row(name, *map(cell, np.transpose(rows) - PROBLEM.optimum))


if __name__ == "__main__":
    main()
