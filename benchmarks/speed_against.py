"""Training's speed beside another checkout's, in the basic layout with the agenda user.

mkdir OLD && git archive 768e051 | tar -x -C OLD
python benchmarks/speed_against.py OLD [--data MULTIWOZ]

The two run at once on one core, so that both meet the same load. A training's own cost is that of
the whole command, less that of the same command with next to no turns.
"""

import argparse
import os
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness import header, row, train

from ppo_tuner.common.defaults import DEFAULT_TURNS


def seconds(checkout, data, turns):
    # A checkout from before realistic users has no such parameter.
    has_them = any(checkout.glob("ppo_tuner/dialogue/worlds/*/realistic"))
    parameters = {"realistic_share": 0} if has_them else {}
    os.chdir(checkout)  # `python -m` looks in the working folder first
    with tempfile.TemporaryDirectory() as folder:
        return train(data, folder, "--turns", turns, **parameters)[1]


def main(options):
    data, turns = options.data and options.data.resolve(), options.turns
    checkouts = options.other.resolve(), Path(__file__).resolve().parents[1]
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with ProcessPoolExecutor(2) as pool:

        def both(budget):
            return list(pool.map(seconds, checkouts, [data] * 2, [budget] * 2))

        both(1)  # compiles the kernels
        rounds = [list(zip(both(1), both(turns), strict=True)) for _ in range(options.rounds)]
    parts = {
        "Training": lambda fixed, whole: whole - fixed,
        "Start-up and final scoring": lambda fixed, whole: fixed,
        "The whole command": lambda fixed, whole: whole,
    }
    header("Median CPU seconds", "Theirs", "Ours", "Times as fast", "In single rounds")
    for name, cost in parts.items():
        pairs = [[cost(*each) for each in pair] for pair in rounds]
        theirs, ours = map(statistics.median, zip(*pairs, strict=True))
        ratios = [first / second for first, second in pairs]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        row(name, f"{theirs:.1f}", f"{ours:.1f}", f"{theirs / ours:.2f}", spread)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the other checkout")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--turns", type=int, default=DEFAULT_TURNS)
    parser.add_argument("--rounds", type=int, default=5)
    main(parser.parse_args())
