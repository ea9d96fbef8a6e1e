"""Tune the dialogue trainer on Ray, through its `OptunaSearch`.

pip install 'ray[tune]' optuna
RAY_ADDRESS=HOST:PORT python examples/optuna/ray_dialogue.py [TRIALS] [TURNS]

It joins the cluster that RAY_ADDRESS names, whose nodes all need ppo-tuner. It never starts one, as
a cluster lets whoever can reach it run code.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from ppo_tuner.optuna import PPOSampler

NO_CLUSTER = (
    "Set RAY_ADDRESS to the HOST:PORT of a running Ray cluster. This example starts none, as a "
    "cluster listens on the network. On one machine, `ppo-tuner run config.yml` needs no Ray."
)


def train(config, turns):
    """Runs the built-in dialogue trial by hand. Its last line is the final result."""
    from ray import tune

    folder = Path(tune.get_context().get_trial_dir())
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "parameters.json")
        file.write_text(json.dumps(config))
        command = [sys.executable, "-m", "ppo_tuner.trials.dialogue", "--params", file]
        command += ["--turns", str(turns), "--out", folder / "model"]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def main(address, trials=24, turns=50_000):
    import ray
    from ray import tune
    from ray.tune.search.optuna import OptunaSearch

    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray.init(address=address)
    space = {
        "learning_rate": tune.loguniform(0.0005, 0.01),
        "epochs": tune.choice([1, 2, 3]),
        "gamma": tune.uniform(0.85, 0.99),
        "entropy_coef": tune.loguniform(0.001, 0.03),
        "act_cost": tune.loguniform(0.01, 0.08),
    }
    search = tune.TuneConfig(
        metric="clean_success",
        mode="max",
        search_alg=OptunaSearch(sampler=PPOSampler(seed=0)),
        num_samples=trials,
        # Otherwise Ray asks for configurations well ahead, before the results are in.
        max_concurrent_trials=int(ray.cluster_resources()["CPU"]),
    )
    trainable = tune.with_parameters(train, turns=turns)
    best = tune.Tuner(trainable, param_space=space, tune_config=search).fit().get_best_result()
    print(f"Best parameters: {best.config}\nClean success: {best.metrics['clean_success']:.3f}")
    print(f"To talk to it: ppo-tuner chat {Path(best.path, 'model')}")


if __name__ == "__main__":
    cluster = os.environ.get("RAY_ADDRESS", "").strip()
    if cluster in ("", "local"):  # for either, Ray would start a cluster
        sys.exit(NO_CLUSTER)
    main(cluster, *map(int, sys.argv[1:3]))
