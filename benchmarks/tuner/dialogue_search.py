"""Tuners on the shipped job's space, at equal turns of training, judged on fresh seeds.

python -m benchmarks.tuner.dialogue_search [--data MULTIWOZ] [--contenders NAME...]

None is given the defaults to try first. Every trial has its own seed, and the finals count against
the budget. Searches and trainings are kept in --store, so a second call goes on from there.
"""

import os

os.environ["OMP_NUM_THREADS"] = "1"  # before NumPy loads; the searches run side by side

import argparse
import functools
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.harness import header, row, with_margin
from benchmarks.tuner.parts.ablations import WITH_RELATED
from benchmarks.tuner.parts.contenders import OURS
from benchmarks.tuner.parts.dialogue_job import PLAIN_SPACE, SPACE, TURNS, Job
from benchmarks.tuner.parts.noisy_search import Plan, search_with_peer, search_with_study
from benchmarks.tuner.parts.runs import Results

DEFAULTS, WHOLE = "The defaults", f"{OURS}, not pruning"
PEERS = "Optuna random", "Optuna TPE", "Optuna GP"
RELATED = next(iter(WITH_RELATED))
FIRST_FRESH_SEED, SEEDS_APART = 100, 1000


def budget(options, name):
    return options.related_trainings if name in WITH_RELATED else options.trainings


def search(options, job, name, nth):
    def train(parameters, number, report):
        seed = SEEDS_APART * (nth + 1) + number
        return -job.train(parameters, seed, lambda value, step: report(-value, step))

    trainings = budget(options, name)
    if name in PEERS:
        return search_with_peer(name, PLAIN_SPACE, nth, train, Plan(trainings, has_finals=True))
    given = WITH_RELATED[name](["builtin:dialogue"], SPACE) if name in WITH_RELATED else {}
    plan = Plan(trainings, prunes=name != WHOLE, has_finals=not given)
    return search_with_study(SPACE, nth, train, plan, is_seeded=True, **given)


def play(options, key):
    """Return a winner's test score on fresh seeds, which every tuner's `nth` search shares."""
    (name, nth, *_), job = key, Job(options.data, options.turns, options.store)
    found = None if name == DEFAULTS else search(options, job, name, nth)
    winner, first = found.picks[-1] if found else {}, FIRST_FRESH_SEED + nth * options.fresh_seeds
    tests = [job.train(winner, first + k, test=True) for k in range(options.fresh_seeds)]
    return {"test": np.mean(tests), "trials": len(found.tried) if found else 0, "winner": winner}


def main(options):
    store, job = Results(options.store), (options.turns, options.fresh_seeds, str(options.data))
    keys = [
        (name, nth, budget(options, name), *job)
        for nth in range(options.searches)  # so an interrupted run has some pairs
        for name in options.contenders
    ]
    missing = [key for key in keys if key not in store]
    with ProcessPoolExecutor(options.jobs) as pool:
        # Optuna's samplers start with the same trials, which one worker trains only once.
        together = len(options.contenders)
        searches = pool.map(functools.partial(play, options), missing, chunksize=together)
        for key, found in zip(missing, searches, strict=True):
            store[key] = found
            print(*key[:2], f"{found['test']:.3f}", file=sys.stderr)

    def column(name, figure):
        return np.array([store[key][figure] for key in keys if key[0] == name])

    first = options.contenders[0]
    header("Winner of", "Trainings", "Trials", "On fresh seeds", "Worst", f"Lead of {first}")
    for name in options.contenders:
        scores = column(name, "test")
        cost = (
            ("", "") if name == DEFAULTS else (budget(options, name), column(name, "trials").mean())
        )
        lead = "" if name == first else with_margin(column(first, "test") - scores)
        row(name, *(c and round(c) for c in cost), with_margin(scores), f"{scores.min():.3f}", lead)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument(
        "--contenders",
        nargs="+",
        choices=[OURS, WHOLE, *WITH_RELATED, *PEERS, DEFAULTS],
        default=[OURS, RELATED, *PEERS, DEFAULTS],
    )
    parser.add_argument("--turns", type=int, default=TURNS, help="of one full training")
    parser.add_argument("--trainings", type=int, default=32, help="a search's budget")
    parser.add_argument("--related-trainings", type=int, default=12, help="with related searches")
    parser.add_argument("--fresh-seeds", type=int, default=3, help="for each winner")
    parser.add_argument("--searches", type=int, default=16)
    parser.add_argument("--store", type=Path, default=Path("runs/dialogue-search"))
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    main(parser.parse_args())
