"""Tune a scikit-learn model from Python, through `nni.Experiment`.

pip install scikit-learn
python examples/scikit_learn/search.py [TRIALS] [PORT]
"""

import shlex
import sys
import time
from pathlib import Path

from nni.experiment import CustomAlgorithmConfig, Experiment

trials = int(sys.argv[1]) if len(sys.argv) > 1 else 30
port = int(sys.argv[2]) if len(sys.argv) > 2 else 8080

experiment = Experiment("local")
config = experiment.config
config.experiment_name = "digits"
config.search_space = {
    "C": {"_type": "loguniform", "_value": [0.01, 100]},
    "kernel": {
        "_type": "choice",
        "_value": [
            {"_name": "linear"},
            {"_name": "rbf", "gamma": {"_type": "loguniform", "_value": [0.001, 3]}},
            {"_name": "poly", "degree": {"_type": "randint", "_value": [2, 6]}},
        ],
    },
}
config.trial_command = f"{shlex.quote(sys.executable)} trial.py"
config.trial_code_directory = Path(__file__).parent
config.trial_concurrency, config.max_trial_number = 2, trials
config.tuner = CustomAlgorithmConfig(
    class_name="ppo_tuner.PPOTuner", code_directory=".", class_args={"optimize_mode": "maximize"}
)

try:
    experiment.start(port)
    while experiment.get_status() not in ("DONE", "ERROR", "STOPPED"):
        time.sleep(1)
    best = max(experiment.export_data(), key=lambda result: result.value)
    print(f"For a report: ppo-tuner report {experiment.id}")
    print(f"Best parameters: {best.parameter}\nAccuracy: {best.value:.4f}")
finally:
    experiment.stop()
