"""A training script that knows nothing of the tuner. Its reward rises to x, in ten steps."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--x", type=float, required=True)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--dir", type=Path, default=Path())
parser.add_argument("--fate", default="ends")
given = parser.parse_args()

with (given.dir / "starts").open("a") as starts:
    facts = {"seed": given.seed, "gpus": os.getenv("CUDA_VISIBLE_DEVICES"), "pid": os.getpid()}
    print(json.dumps(facts), file=starts)
if given.fate == "crashes":
    print("reward=1")
    raise ZeroDivisionError("as planned")
if given.fate in ("lags", "strays"):
    sleeper = [sys.executable, "-c", "import time; time.sleep(600)"]
    subprocess.Popen(sleeper, start_new_session=True)
    subprocess.Popen(sleeper, env={"HOME": os.environ["HOME"]})
for step in range(1, 11):
    print(f"step {step}: loss=0.5 reward={given.x * step / 10}")
    if given.fate == "lags" and step == 8:
        time.sleep(600)
    while given.fate == "waits" and step == 2 and not Path("go").exists():
        (given.dir / "waiting").touch()
        time.sleep(0.1)
