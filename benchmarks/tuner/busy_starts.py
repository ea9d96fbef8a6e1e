"""Starts small searches one after another, beside processes that keep every core busy."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import header, row

TRIAL = "from ppo_tuner import client\nclient.report_final_result(client.get_next_parameter()['x'])"
CONFIG = {
    "searchSpace": {"x": {"_type": "uniform", "_value": [0, 1]}},
    "trialCommand": "python trial.py",
    "trialConcurrency": 2,
    "maxTrialNumber": 2,
    "tuner": {
        "className": "ppo_tuner.PPOTuner",
        "codeDirectory": ".",
        "classArgs": {"optimize_mode": "maximize"},
    },
    "trainingService": {"platform": "local"},
}


def search(folder):
    """Returns whether both trials got a score, and the seconds that the search took."""
    start, command = (
        time.monotonic(),
        [sys.executable, "-m", "ppo_tuner.cli", "run", "--out", "out"],
    )
    variables = os.environ | {"HOME": str(folder)}
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    if not (succeeded := done.returncode == 0 and done.stderr.count(" scored ") == 2):
        print(done.stderr, file=sys.stderr)
    return succeeded, time.monotonic() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=10)
    parser.add_argument("--busy", type=int, default=8)
    options = parser.parse_args()
    busy = [
        subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(options.busy)
    ]
    try:
        with tempfile.TemporaryDirectory() as name:
            Path(name, "config.yml").write_text(json.dumps(CONFIG))
            Path(name, "trial.py").write_text(TRIAL)
            successes, seconds = zip(*(search(name) for _ in range(options.starts)), strict=True)
    finally:
        for process in busy:
            process.kill()
    header("Busy processes", "Starts", "Succeeded", "Seconds for the slowest search")
    row(options.busy, options.starts, sum(successes), f"{max(seconds):.0f}")
    sys.exit(not all(successes))
