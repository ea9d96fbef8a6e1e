"""Schema-Guided Dialogue: costs, the judge on real dialogues, and policies on the dev goals.

python -m benchmarks.dialogue.sgd --data SGD
"""

import argparse
import os
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.dialogue import simple_policies as simple
from benchmarks.harness import AGENDA, header, measured, row, train
from ppo_tuner.common.defaults import DEFAULT_DIALOGUES, DEFAULT_TURNS
from ppo_tuner.common.summaries import with_interval
from ppo_tuner.dialogue.environment import dialogue_seeds
from ppo_tuner.dialogue.evaluation import evaluate, fault
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.worlds import open_world

PREPARE = """
import pathlib, sys
from ppo_tuner.dialogue.worlds import open_world
world = open_world(pathlib.Path(sys.argv[1]))
print([len(world.dataset.prepared(split)[0].goals) for split in ("train", "dev")])
"""


def turns_a_second(world, steps):
    """Replays the scripted system's turns, so that no policy is timed."""
    seeds, turns = dialogue_seeds(0, 256), []
    environment = world.environment("train", seeds)
    for _ in range(steps):
        turns.append(world.scripted_system()(environment.observe()))
        environment.step(turns[-1])
    environment, start = world.environment("train", seeds), time.process_time()
    for chosen in turns:
        environment.observe()
        environment.step(chosen)
    return steps * len(seeds) / (time.process_time() - start)


def judge_real_dialogues(world):
    _, names = world.dataset.prepared("dev")
    verdicts = world.replay("dev").verdicts
    outcomes = Counter(f"No goal: {reason}" for reason in names.unusable.values())
    outcomes["Accepted"] = verdicts["success"].sum()
    outcomes.update(map(fault, verdicts[~verdicts["success"]]))
    header("Real dev dialogues", "Count")
    for outcome, count in outcomes.most_common():
        row(outcome, count)


def policies(world, options):
    yield "Silence", simple.silence, ""
    yield "Saying everything", simple.everything, ""
    yield "Random acts under the masks", simple.random_acts(seed=0), ""
    yield "Scripted", world.scripted_system(), ""
    budget = "--turns", options.turns
    runs = {f"PPO, seed {seed}": ("--seed", seed, *budget) for seed in range(options.seeds)}
    runs["Cloning"] = "--algo", "clone"
    for seed in range(options.seeds):
        runs[f"MADPL, seed {seed}"] = "--algo", "madpl", "--seed", seed, *budget
    for name, flags in runs.items():
        with tempfile.TemporaryDirectory() as folder:
            seconds = train(options.data, folder, *AGENDA, *flags)[1]
            yield name, load_model(Path(folder)).policy.act, f"{seconds:.0f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--turns", type=int, default=DEFAULT_TURNS)
    parser.add_argument("--dialogues", type=int, default=2 * DEFAULT_DIALOGUES)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as os.environ["PPO_TUNER_CACHE"]:
        _, seconds, peak = measured("-c", PREPARE, options.data)
        world = open_world(options.data).with_users(0)
        header("Cost", "Figure")
        row("Preparing train and dev", f"{seconds:.0f} CPU seconds, {peak:.0f} MB")
        row("Simulation", f"{turns_a_second(world, options.turns // 256):,.0f} turns a CPU second")
        print()
        judge_real_dialogues(world)
        print()
        header(
            "Policy", "Success, seen", "Success, unseen", "Clean success", "Acts a turn", "CPU s"
        )
        for name, act, seconds in policies(world, options):
            summary = evaluate(world, act, "dev", options.dialogues)
            groups = (summary["by_group"].get(group, {}) for group in ("seen", "unseen"))
            rates = (f"{group.get('success', np.nan):.3f}" for group in groups)
            clean = with_interval(summary, "clean_success")
            row(name, *rates, clean, f"{summary['acts_per_turn']:.2f}", seconds)
