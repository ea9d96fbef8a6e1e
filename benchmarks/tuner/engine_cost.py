"""What the local engine adds to a trial that does no work, proposals apart, beside Optuna."""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import optuna
import psutil
from optuna.storages.journal import JournalFileBackend, JournalStorage

from benchmarks.harness import ROOT, header, row
from benchmarks.tuner.toy_trial import ToyTrial
from ppo_tuner.config.budget import Budget
from ppo_tuner.experiment.engine import Options
from ppo_tuner.experiment.run import run_experiment
from ppo_tuner.trials.command.script import Script

WARM_UP = 10  # trials that are not counted, as the worker starts


class Stopwatch:
    """Notes the time at each trial's end, and the CPU time of all processes at two of them."""

    def __init__(self, trials):
        self.trials, self.ends, self.cpu = trials, [], []

    def lap(self):
        self.ends.append(time.perf_counter())
        if len(self.ends) in (WARM_UP, WARM_UP + self.trials):
            processes = psutil.Process(), *psutil.Process().children()
            self.cpu.append(sum(sum(each.cpu_times()[:2]) for each in processes))

    def milliseconds(self):
        gaps = np.diff(self.ends[WARM_UP:])
        seconds = (self.cpu[1] - self.cpu[0]) / self.trials, statistics.median(gaps), gaps.mean()
        return [f"{1000 * each:.1f}" for each in seconds]


def as_command(folder, trials, reports, watch):
    """As `tune` runs a script. Its own time is not counted. It sleeps between reports."""
    lines = f"for n in $(seq {reports}); do sleep 0.1; echo reward=$n; done; echo reward={{x}}"
    ours(
        folder, trials, reports, watch, Script(("sh", "-c", lines), ("reward",)).as_trial_command()
    )


def ours(folder, trials, reports, watch, command=None):
    """The whole of `ppo-tuner run --engine local`. Listed configurations stand in for proposals."""
    listed = [{"x": x} for x in np.random.default_rng(0).random(WARM_UP + trials).tolist()]
    arguments = {"optimize_mode": "maximize", "try_first": listed}
    config = {
        "searchSpace": {"x": {"_type": "uniform", "_value": [0, 1]}},
        "trialCommand": command or f"python -m {ToyTrial.module} --reports {reports}",
        "trialCodeDirectory": str(ROOT),
        "trialConcurrency": 1,
        "tuner": {"className": "ppo_tuner.PPOTuner", "classArgs": arguments},
        "assessor": {"className": "ppo_tuner.PPOAssessor"},
        "trainingService": {"platform": "local"},
    }
    (folder / "config.json").write_text(json.dumps(config))

    def say(line):
        if line.startswith("["):
            watch.lap()

    options = Options(folder / "out", Budget(WARM_UP + trials, finalists=0), None, False, say)
    run_experiment(folder / "config.json", None, "local", options)


def theirs(folder, trials, reports, watch):
    """Optuna runs its trials in its own process, and keeps no output or model."""

    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        for step in range(reports):
            trial.report(step, step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return x

    sampler = optuna.samplers.RandomSampler(0)
    storage = JournalStorage(JournalFileBackend(str(folder / "journal")))
    study = optuna.create_study(storage=storage, sampler=sampler, direction="maximize")
    study.optimize(objective, WARM_UP + trials, callbacks=[lambda *_: watch.lap()])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    trials = parser.parse_args().trials
    ToyTrial.register()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    header("Runner", "Reports a trial", "CPU ms a trial", "Median ms", "Mean ms")
    runners = {
        "A built-in trial": ours,
        "A script": as_command,
        "Optuna with a journal file": theirs,
    }
    for reports in 0, 10:
        for name, run in runners.items():
            with tempfile.TemporaryDirectory() as folder:
                run(Path(folder), trials, reports, watch := Stopwatch(trials))
            row(name, reports, *watch.milliseconds())


if __name__ == "__main__":
    main()
