"""Trained policies, judged by ConvLab-2's own user and evaluator.

python -m benchmarks.dialogue.convlab_judge MODEL...    (see peer.py for ConvLab-2)
"""

import argparse
import os
from pathlib import Path

import torch

from benchmarks.dialogue import peer
from benchmarks.harness import header, row, train
from ppo_tuner.common.summaries import with_interval
from ppo_tuner.dialogue import PPO
from ppo_tuner.dialogue.evaluation import play, summarise
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.worlds import open_world

# The three splits, in the proportions in which they divide all goals.
ALL_GOALS = {"train": 5000, "dev": 1000, "test": 1000}


def show(name, folder, world, dialogues):
    policy = PPO()
    policy.load(folder)
    theirs = summarise(peer.judge(policy, dialogues), world.group_names)
    own = load_model(folder).policy
    world = world.with_users(0, own.layout)
    successes = sum(play(world, own.act, *part)["success"].sum() for part in ALL_GOALS.items())
    row(
        name,
        with_interval(theirs, "success"),
        f"{theirs['clean_success']:.3f}",
        f"{theirs['inform_f1']:.3f}",
        f"{theirs['acts_per_turn']:.2f}",
        f"{successes / sum(ALL_GOALS.values()):.3f}",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=lambda text: Path(text).resolve())
    parser.add_argument("--dialogues", type=int, default=1000)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    data = peer.start()
    peer.memoise_queries()
    os.environ["PPO_TUNER_DATA"] = str(data)
    world = open_world(data)
    header("Policy", "Success", "Clean success", "Inform F1", "Acts a turn", "Success in ours")
    for folder in arguments.models:
        show(folder.name, folder, world, arguments.dialogues)
    # A weak policy shows that the two simulators agree, and not just that both can be satisfied.
    train(data, "clone", "--algo", "clone")
    show("Cloning alone", Path("clone"), world, arguments.dialogues)
