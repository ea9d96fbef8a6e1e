"""Offline training beside cloning from the same logs, both judged by the agenda user.

python -m benchmarks.dialogue.offline --data MULTIWOZ_OR_SGD [--ablations]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import AGENDA, header, mean_and_range, row, train
from ppo_tuner.common.defaults import DEFAULT_TURNS

ABLATIONS = {
    "Without the disagreement cost": {"disagreement_cost": 0},
    "Without the anchor": {"anchor_coef": 0},
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--turns", type=int, default=DEFAULT_TURNS)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--ablations", action="store_true")
    options = parser.parse_args()
    offline = "--algo", "offline", "--turns", options.turns
    runs = {"Offline": (offline, {}), "Cloning": (("--algo", "clone"), {})}
    runs |= {name: (offline, change) for name, change in ABLATIONS.items() if options.ablations}
    header("Training", "Success", "Clean success", "Police and hospital", "Most CPU seconds")
    for name, (flags, parameters) in runs.items():
        with tempfile.TemporaryDirectory() as folder:
            done = [
                train(options.data, folder, *AGENDA, *flags, "--seed", seed, **parameters)
                for seed in range(options.seeds)
            ]
        rates = ([each[0][metric] for each in done] for metric in ("success", "clean_success"))
        groups = [
            each[0]["by_group"].get(group) for each in done for group in ("police", "hospital")
        ]
        unlogged = f"{np.mean([each['success'] for each in groups]):.3f}" if all(groups) else ""
        row(name, *map(mean_and_range, rates), unlogged, f"{max(each[1] for each in done):.0f}")
