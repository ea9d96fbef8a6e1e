"""How far one driver scales: to many workers, and to many trials.

python -m benchmarks.tuner.driver_load workers [--jobs 64] [--seconds 30] [--rounds 6]
python -m benchmarks.tuner.driver_load reports [--trials 10000]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import ROOT, header, row
from ppo_tuner import Study

SPACE = ROOT / "search_spaces/joint.json"
STEPS = 10
# It only sleeps, and notes when it began and ended. Its curves are alike, so none is pruned.
SCRIPT = """
date +%s.%N > "$1/span"
for step in $(seq "$2"); do sleep "$3"; echo "reward=$step"; done
echo "reward=1$4"; date +%s.%N >> "$1/span"
"""


def busy_share(spans, jobs):
    """Of all workers' time, from the first trial's start to the last one's."""
    starts, ends = np.array(spans).T
    return (np.minimum(ends, starts.max()) - starts).sum() / (jobs * np.ptp(starts))


def workers(options, folder):
    """All of `ppo-tuner tune`, with its proposals, on trials that end in step at first."""
    trials = options.jobs * options.rounds
    words = ["--space", SPACE, "--maximize", "reward", "--trials", trials, "--jobs", options.jobs]
    words += ["--out", folder, "--", "sh", "-c", SCRIPT, "sh", "{folder}", STEPS]
    words += [options.seconds / STEPS, "{learning_rate}"]
    command = [sys.executable, "-m", "ppo_tuner.cli", "tune", *map(str, words)]
    subprocess.run(command, check=True, capture_output=True)
    spans = [list(map(float, f.read_text().split())) for f in folder.glob("local/*/trials/*/span")]
    header("Workers", "Seconds a trial", "Trials", "Busy")
    row(options.jobs, options.seconds, len(spans), f"{busy_share(spans, options.jobs):.1%}")


def reports(options, folder):
    """A stored study with noisy curves, half of them pruned, gets further trials."""
    random, space = np.random.default_rng(0), {"x": {"_type": "uniform", "_value": [0, 1]}}
    core = Study(space, "maximize", storage=folder).core

    def curve(x):
        return enumerate(x * np.log1p(np.arange(1, STEPS + 1)) + random.normal(0, 0.1, STEPS), 1)

    with core.transaction():
        for number, x in enumerate(random.random(options.trials).tolist()):
            trial = core.start({"x": x}, "random")
            for step, value in list(curve(x))[: STEPS // (1 + number % 2)]:
                trial.report(value, step)
            core.prune(trial) if number % 2 else core.tell(trial, value)
    seconds = []
    for x in random.random(20).tolist():
        trial = core.start({"x": x}, "random")
        for step, value in curve(x):
            start = time.process_time()
            trial.report(value, step)
            trial.should_prune()
            seconds.append(time.process_time() - start)
        core.tell(trial, value)
    header("Trials", "Calls", "Mean CPU ms", "95th percentile")
    figures = np.mean(seconds), np.quantile(seconds, 0.95)
    row(options.trials, len(seconds), *(f"{1000 * each:.1f}" for each in figures))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["workers", "reports"])
    parser.add_argument("--jobs", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=30, help="of one trial")
    parser.add_argument("--rounds", type=int, default=6, help="trials for each worker")
    parser.add_argument("--trials", type=int, default=10_000, help="that the study has already")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        {"workers": workers, "reports": reports}[given.part](given, Path(scratch))
