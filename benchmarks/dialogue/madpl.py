"""Every system against every user, before and after joint training, as means over seeds.

python -m benchmarks.dialogue.madpl --data MULTIWOZ
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.harness import AGENDA, header, mean_and_range, row, train
from ppo_tuner.common.defaults import DEFAULT_DIALOGUES, DEFAULT_TURNS
from ppo_tuner.dialogue.environment import SYSTEM, USER
from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.worlds import open_world

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--turns", type=int, default=DEFAULT_TURNS)
    parser.add_argument("--dialogues", type=int, default=DEFAULT_DIALOGUES)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    world, budget = open_world(options.data), ("--turns", options.turns)
    runs = {
        "MADPL": (budget, {}),  # first, so that its time includes the cloning
        "Cloned": (["--clone-only"], {}),
        "Without role rewards": (budget, {"role_weight": 0}),
    }
    scores, seconds = defaultdict(list), []
    for seed in range(options.seeds):
        systems, users = {"Scripted": world.scripted_system()}, {"Scripted": None}
        for name, (flags, parameters) in runs.items():
            with tempfile.TemporaryDirectory() as folder:
                flags = *AGENDA, "--algo", "madpl", "--seed", seed, *flags
                seconds.append(train(options.data, folder, *flags, **parameters)[1])
                systems[name] = load_model(Path(folder), SYSTEM).policy.act
                users[name] = load_model(Path(folder), USER).policy.act
        for system, act in systems.items():
            for name, user in users.items():
                verdicts = play(world, act, world.final_split, options.dialogues, user=user)
                scores[system, name].append(
                    [verdicts[m].mean() for m in ("success", "clean_success")]
                )
    for nth, metric in enumerate(("Success", "Clean success")):
        header(f"{metric}: system, by user", *users)
        for system in systems:
            row(system, *(mean_and_range(np.array(scores[system, u])[:, nth]) for u in users))
        print()
    print(f"A whole MADPL training took at most {max(seconds[:: len(runs)]):.0f} CPU seconds.")
