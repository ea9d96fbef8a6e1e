"""CPU seconds and peak memory of whole trials, start-up included, with the kernels cached.

python benchmarks/trial_cost.py [--data D]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from ppo_tuner.dialogue.defaults import DEFAULT_TURNS

# The corner of search_spaces/joint.json that does the most arithmetic and the most steps.
SLOWEST = {
    "batch_turns": 1024,
    "minibatch_size": 256,
    "epochs": 3,
    "hidden_size": 128,
    "activation": "gelu",
    "block_1": "gated",
    "block_2": "gated",
    "skips": ["input", "stem"],
}
# The real trial, with these parameters where NNI's would come.
TRIAL = """
import json, sys
from ppo_tuner.trials import client, dialogue
client._ByHand.parameters = lambda self, given=json.loads(sys.argv.pop(1)): given
dialogue.main()
"""


def measure(parameters, options):
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as out:
        command = [sys.executable, "-c", TRIAL, json.dumps(parameters), "--out", folder, *options]
        process = subprocess.Popen(command, stdout=out, stderr=out)
        _, status, usage = os.wait4(process.pid, 0)
        out.seek(0)
        last_line = out.read().decode().splitlines()[-1]
    if status:
        sys.exit(last_line)
    return {
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_mb": round(usage.ru_maxrss / 1024),
        "clean_success": json.loads(last_line)["clean_success"],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--turns", type=int, default=DEFAULT_TURNS)
    arguments = parser.parse_args()
    data = ["--data", str(arguments.data)] if arguments.data else []
    measure({}, ["--turns", "1", *data])  # compiles the kernels
    for name, parameters in ("default", {}), ("slowest", SLOWEST):
        print(name, measure(parameters, ["--turns", str(arguments.turns), *data]), flush=True)
