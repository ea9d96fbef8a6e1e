"""Does ten times the training with the agenda user lower success, or take more memory?

python -m benchmarks.dialogue.long_training [--data MULTIWOZ]
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.harness import AGENDA, header, row, train
from ppo_tuner.common.defaults import DEFAULT_TURNS
from ppo_tuner.common.summaries import with_interval

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--turns", type=int, default=DEFAULT_TURNS)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    header("Seed", "Turns", "Success", "Clean success", "CPU seconds", "Peak MB")
    with tempfile.TemporaryDirectory() as folder:
        train(
            arguments.data, folder, *AGENDA, "--turns", 1, realistic_share=0
        )  # compiles the kernels
        for seed in range(arguments.seeds):
            for turns in arguments.turns, 10 * arguments.turns:
                flags = *AGENDA, "--seed", seed, "--turns", turns
                scores, seconds, peak = train(arguments.data, folder, *flags, realistic_share=0)
                rates = (with_interval(scores, name) for name in ("success", "clean_success"))
                row(seed, f"{turns:,}", *rates, f"{seconds:.0f}", f"{peak:.0f}")
