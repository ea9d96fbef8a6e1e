"""CPU seconds and peak memory of shipped trials, start-up included, with the kernels cached.

python -m benchmarks.dialogue.trial_cost [--data D]
"""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.harness import header, measured, row
from ppo_tuner.common.defaults import DEFAULT_TURNS

# The corner of search_spaces/policy.json that does the most arithmetic and the most steps.
SLOWEST = {
    "batch_turns": 1024,
    "minibatch_size": 256,
    "epochs": 2,
    "hidden_size": 64,
    "block_1": "gated",
    "block_2": "residual",
    "skips": ["input", "stem"],
}


def measure(parameters, *options):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "parameters.json")
        file.write_text(json.dumps(parameters))
        trial = "-m", "ppo_tuner.trials.dialogue", "--params", file, "--out", folder
        return measured(*trial, *options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--turns", type=int, default=DEFAULT_TURNS)
    arguments = parser.parse_args()
    data = ["--data", str(arguments.data)] if arguments.data else []
    measure({}, "--turns", 1, *data)  # compiles the kernels
    header("Configuration", "CPU seconds", "Peak MB", "Clean success (dev)")
    for name, parameters in ("Default", {}), ("Slowest of the shipped space", SLOWEST):
        metrics, seconds, peak = measure(parameters, "--turns", arguments.turns, *data)
        row(name, f"{seconds:.0f}", f"{peak:.0f}", f"{metrics['clean_success']:.3f}")
