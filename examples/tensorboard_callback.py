"""Logs each trial of a study for TensorBoard: its curve, and its parameters beside its score.

pip install tensorboard
python examples/tensorboard_callback.py logs && tensorboard --logdir logs
"""

import random
import sys
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from ppo_tuner import Study, TrialPruned

SPACE = {
    "rate": {"_type": "loguniform", "_value": [1e-3, 1]},
    "momentum": {"_type": "choice", "_value": [0, 0.5, 0.9]},
}


def descend(trial):
    """Noisy gradient descent on a parabola."""
    noise, place, speed = random.Random(trial.seed), 5.0, 0.0
    for step in range(1, 21):
        slope = 2 * place + noise.gauss(0, 1)
        speed = trial.params["momentum"] * speed - trial.params["rate"] * slope
        place += speed
        trial.report(place**2, step)
        if trial.should_prune():
            raise TrialPruned
    return place**2


def log_into(folder):
    def log(study, trial):
        with SummaryWriter(folder / f"trial-{trial.number}") as writer:
            for step, value in trial.intermediate_values.items():
                writer.add_scalar("loss", value, step)
            score = {} if trial.value is None else {"score": trial.value}
            writer.add_hparams(trial.params | {"state": trial.state.value}, score, run_name=".")

    return log


if __name__ == "__main__":
    study = Study(SPACE, direction="minimize", seed=0)
    study.optimize(descend, n_trials=12, callbacks=[log_into(Path(*sys.argv[1:2] or ["logs"]))])
    print(study.recommend().params)
