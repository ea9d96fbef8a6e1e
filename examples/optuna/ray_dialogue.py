"""Tune the dialogue trainer on Ray, through its `OptunaSearch`.

pip install 'ray[tune]' optuna
python examples/optuna/ray_dialogue.py [TRIALS] [TURNS]

With RAY_ADDRESS set, it joins that cluster, whose nodes all need ppo-tuner. Otherwise it starts Ray
on this machine. docs/optuna.md says what Ray then listens on.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import ray
from ray import tune
from ray.tune.search.optuna import OptunaSearch

from ppo_tuner.optuna import PPOSampler

SPACE = {
    "learning_rate": tune.loguniform(0.0005, 0.01),
    "epochs": tune.choice([1, 2, 3]),
    "gamma": tune.uniform(0.85, 0.99),
    "entropy_coef": tune.loguniform(0.001, 0.03),
    "act_cost": tune.loguniform(0.01, 0.08),
}


def train(config, turns):
    """Runs the built-in dialogue trial by hand. Its last line is the final result."""
    folder = Path(tune.get_context().get_trial_dir())
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "parameters.json")
        file.write_text(json.dumps(config))
        command = [sys.executable, "-m", "ppo_tuner.trials.dialogue", "--params", file]
        command += ["--turns", str(turns), "--out", folder / "model"]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


if __name__ == "__main__":
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 24
    turns = int(sys.argv[2]) if len(sys.argv) > 2 else 50_000
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray.init(include_dashboard=False)
    search = tune.TuneConfig(
        metric="clean_success",
        mode="max",
        search_alg=OptunaSearch(sampler=PPOSampler(seed=0)),
        num_samples=trials,
        # Otherwise Ray asks for configurations well ahead, before the results are in.
        max_concurrent_trials=int(ray.cluster_resources()["CPU"]),
    )
    trainable = tune.with_parameters(train, turns=turns)
    best = tune.Tuner(trainable, param_space=SPACE, tune_config=search).fit().get_best_result()
    print(f"Best parameters: {best.config}\nClean success: {best.metrics['clean_success']:.3f}")
    print(f"To talk to it: ppo-tuner chat {Path(best.path, 'model')}")
