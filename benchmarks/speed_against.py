"""Training's speed beside another checkout's, in the basic layout with the agenda user.

mkdir OLD && git archive 768e051 | tar -x -C OLD
python benchmarks/speed_against.py OLD [--data MULTIWOZ]

The two take turns, so that both meet the same load. A training's own cost is that of the whole
command, less that of the same command with next to no turns.
"""

import argparse
import contextlib
import os
import statistics
import tempfile
from pathlib import Path

from harness import header, row, train

from ppo_tuner.common.defaults import DEFAULT_TURNS


@contextlib.contextmanager
def importing_from(checkout):
    """`python -m` looks in the working folder first."""
    before = Path.cwd()
    os.chdir(checkout)
    try:
        yield
    finally:
        os.chdir(before)


def seconds(checkout, data, turns):
    # A checkout from before realistic users has no such parameter.
    has_them = any(checkout.glob("ppo_tuner/dialogue/worlds/*/realistic"))
    parameters = {"realistic_share": 0} if has_them else {}
    with importing_from(checkout), tempfile.TemporaryDirectory() as folder:
        return train(data, folder, "--turns", turns, **parameters)[1]


def main(options):
    data, turns = options.data and options.data.resolve(), options.turns
    checkouts = options.other.resolve(), Path(__file__).resolve().parents[1]
    for checkout in checkouts:
        seconds(checkout, data, 1)  # compiles the kernels
    rounds = [
        [[seconds(checkout, data, budget) for budget in (1, turns)] for checkout in checkouts]
        for _ in range(options.rounds)
    ]
    parts = {
        "Training": lambda fixed, whole: whole - fixed,
        "Start-up and final scoring": lambda fixed, whole: fixed,
        "The whole command": lambda fixed, whole: whole,
    }
    header("Median CPU seconds", "Theirs", "Ours", "Times as fast", "In single rounds")
    for name, cost in parts.items():
        pairs = [[cost(*each) for each in both] for both in rounds]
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
