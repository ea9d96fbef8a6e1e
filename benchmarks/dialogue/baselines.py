"""Simple policies, cloning and PPO on the same test goals, with 95% intervals.

python -m benchmarks.dialogue.baselines --data MULTIWOZ
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.dialogue import simple_policies as simple
from benchmarks.harness import AGENDA, header, row, train
from ppo_tuner.common.defaults import DEFAULT_DIALOGUES, DEFAULT_TURNS
from ppo_tuner.common.summaries import with_interval
from ppo_tuner.dialogue.evaluation import evaluate
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.worlds import open_world

COLUMNS = {
    "success": "Success",
    "clean_success": "Clean success",
    "inform_f1": "Inform F1",
    "acts_per_turn": "Acts a turn",
}


def trained(data, *options, **parameters):
    with tempfile.TemporaryDirectory() as folder:
        train(data, folder, *AGENDA, *options, **parameters)
        return load_model(Path(folder)).policy.act


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--turns", type=int, default=DEFAULT_TURNS)
    parser.add_argument("--dialogues", type=int, default=DEFAULT_DIALOGUES)
    arguments = parser.parse_args()
    data, budget = arguments.data, ("--turns", arguments.turns)
    world = open_world(data)
    policies = {
        "Silence": simple.silence,
        "Random acts under the masks": simple.random_acts(seed=0),
        "Reciting everything": simple.Recite(),
        "Scripted": world.scripted_system(),
        "Cloning": trained(data, "--algo", "clone"),
        "PPO, with the agenda user alone": trained(data, *budget, realistic_share=0),
        "Cloning, then PPO": trained(data, *budget, cloning_epochs=16),
    }
    header("Policy", *COLUMNS.values())
    for name, act in policies.items():
        summary = evaluate(world, act, "test", arguments.dialogues)
        row(name, *(with_interval(summary, column) for column in COLUMNS))
