"""Policies from `ppo-tuner train`, judged by ConvLab-2's own user and evaluator.

python benchmarks/convlab_judge.py    (see peer.py for ConvLab-2)
"""

import argparse
import os
from pathlib import Path

import peer
import torch
from harness import header, row, train

from ppo_tuner.common.summaries import with_interval
from ppo_tuner.dialogue import PPO
from ppo_tuner.dialogue.evaluation import play, summarise
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.worlds import open_world

# The three splits, in the proportions in which they divide all goals.
ALL_GOALS = {"train": 5000, "dev": 1000, "test": 1000}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dialogues", type=int, default=1000)
    parser.add_argument("--weak-dialogues", type=int, default=5000, help="its score varies more")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    data = peer.start()
    peer.memoise_queries()
    os.environ["PPO_TUNER_DATA"] = str(data)
    world = open_world(data)
    train(data, "warm", "--turns", 1)

    runs = {f"Default, seed {seed}": (["--seed", seed], arguments.dialogues) for seed in range(3)}
    runs["Weak: 60,000 turns"] = ["--turns", 60_000], arguments.weak_dialogues
    runs["Weak: cloning alone"] = ["--algo", "clone"], arguments.weak_dialogues
    header(
        "Policy", "CPU s", "Success", "Clean success", "Inform F1", "Acts a turn", "Success in ours"
    )
    for name, (options, dialogues) in runs.items():
        _, seconds, _ = train(data, "model", *options)
        policy = PPO()
        policy.load("model")
        theirs = summarise(peer.judge(policy, dialogues), world.group_names)
        act = load_model(Path("model")).policy.act
        successes = sum(play(world, act, *part)["success"].sum() for part in ALL_GOALS.items())
        row(
            name,
            f"{seconds:.0f}",
            with_interval(theirs, "success"),
            f"{theirs['clean_success']:.3f}",
            f"{theirs['inform_f1']:.3f}",
            f"{theirs['acts_per_turn']:.2f}",
            f"{successes / sum(ALL_GOALS.values()):.3f}",
        )
