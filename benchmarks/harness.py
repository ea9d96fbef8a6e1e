"""What the benchmarks share: running a command for its cost, and printing tables."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from scipy import stats

ROOT = Path(__file__).resolve().parents[1]
AGENDA = "--users", "agenda"


def measured(*arguments):
    """Run Python. Returns the JSON of its last line, its CPU seconds and its peak MB."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)], stdout=out, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        out.seek(0)
        errors.seek(0)
        if status:
            sys.exit(errors.read().decode())
        printed = json.loads(out.read().splitlines()[-1])
    return printed, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def train(data, out, *options, **parameters):
    """`ppo-tuner train`, as a user runs it."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "parameters.json")
        file.write_text(json.dumps(parameters))
        where = ["--data", data] if data else []
        command = "-m", "ppo_tuner.cli", "train", "--json", "--out", out, "--params", file
        return measured(*command, *where, *options)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names):
    row(*names)
    row(*["---"] * len(names))


def mean_and_range(values):
    return f"{statistics.mean(values):.3f} ({min(values):.3f} to {max(values):.3f})"


def with_margin(values):
    """The mean of an array, with its 95% interval if it has several values."""
    if len(values) < 2:
        return "".join(f"{value:.3f}" for value in values)
    return f"{values.mean():.3f} ± {stats.sem(values) * stats.t.ppf(0.975, len(values) - 1):.3f}"
