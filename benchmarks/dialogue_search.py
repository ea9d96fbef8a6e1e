"""PPOTuner and random search on the dialogue job, beside ConvLab-2's published settings.

Each search's best configuration is retrained on fresh seeds and scored on the test goals.
Finished trainings are kept in --store, so a second call goes on where the first stopped.
"""

import argparse
import functools
import json
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from harness import header, row
from scipy import stats
from tuning.runs import Results

from ppo_tuner import PPOTuner
from ppo_tuner.dialogue.evaluation import evaluate
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.dialogue.training.ppo import Trainer
from ppo_tuner.dialogue.worlds import open_world

SPACE = json.loads((Path(__file__).parent.parent / "search_spaces" / "joint.json").read_text())
IN_FLIGHT = 2  # as in config.yml
FIRST_FRESH_SEED = 100


class Job(NamedTuple):
    turns: int
    mishear_rate: float
    trials: int
    searches: int


JOBS = {
    "shipped": Job(turns=400_000, mishear_rate=0.0, trials=24, searches=2),
    # Fixed before any tuner ran on it.
    "harder": Job(turns=100_000, mishear_rate=0.2, trials=40, searches=4),
}
# Its optimiser, reward and separate value network have no counterpart here, so ours stay.
CONVLAB = {
    "learning_rate": 1e-4,
    "batch_turns": 1024,
    "minibatch_size": 32,
    "epochs": 5,
    "gamma": 0.99,
    "gae_lambda": 0.95,
    "clip_range": 0.2,
    "entropy_coef": 0,
    "max_grad_norm": 10,
    "hidden_size": 100,
    "block_1": "dense",
    "skips": [],
}


def clean_success(options, job, parameters, seed, split):
    """What the dialogue trial does, without a process of its own."""
    key = options.job, str(options.data), job.turns, json.dumps(parameters), seed, split
    results = Results(options.store)
    if key not in results:
        torch.set_num_threads(1)
        world = open_world(options.data)
        settings = Settings.from_parameters({"mishear_rate": job.mishear_rate, **parameters})
        trainer = Trainer(world, settings, seed, job.turns)
        for _ in trainer.run():
            pass
        found = evaluate(world, trainer.policy.act, split, mishear_rate=job.mishear_rate)
        results[key] = found["clean_success"]
    return results[key]


def retrained(options, job, parameters, nth):
    seeds = FIRST_FRESH_SEED + options.retrainings * nth + np.arange(options.retrainings)
    return np.mean([clean_success(options, job, parameters, s, "test") for s in seeds.tolist()])


def best_of_search(options, job, seed, learns):
    """Told nothing, the tuner is random search. So both begin with the same ten trials."""
    tuner, sent, scores = PPOTuner("maximize", seed=seed), [], []
    tuner.update_search_space(SPACE)
    for number in range(job.trials):
        while len(sent) < min(number + IN_FLIGHT, job.trials):
            sent.append(tuner.generate_parameters(len(sent)))
        scores.append(clean_success(options, job, sent[number], 0, "dev"))
        if learns:
            tuner.receive_trial_result(number, sent[number], scores[-1])
    return sent[np.argmax(scores)]


def one_round(options, job, nth):
    contenders = {
        "PPOTuner's best": best_of_search(options, job, nth, learns=True),
        "Random search's best": best_of_search(options, job, nth, learns=False),
        "Our defaults": {},
    }
    found = {name: retrained(options, job, chosen, nth) for name, chosen in contenders.items()}
    # It clones first, where there are human dialogues. One seed: its minibatches make it slow.
    published = CONVLAB | {"cloning_epochs": 16 if options.data else 0}
    seed = FIRST_FRESH_SEED + nth
    found["ConvLab-2's settings"] = clean_success(options, job, published, seed, "test")
    return found


def with_margin(values):
    if len(values) < 2:
        return f"{values[0]:.3f}"
    return f"{np.mean(values):.3f} ± {stats.sem(values) * stats.t.ppf(0.975, len(values) - 1):.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--job", choices=JOBS, default="shipped")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--store", type=Path, default=Path("runs/dialogue-search"))
    parser.add_argument("--retrainings", type=int, default=2, help="seeds for each search's best")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    sizes = "turns", "trials", "searches"
    for name in sizes:
        parser.add_argument(f"--{name}", type=int, help="in place of the job's")
    options = parser.parse_args()
    job = JOBS[options.job]._replace(**{n: vars(options)[n] for n in sizes if vars(options)[n]})

    with ProcessPoolExecutor(options.jobs) as pool:
        rounds = list(pool.map(functools.partial(one_round, options, job), range(job.searches)))
    header("Configuration", "Clean success", "PPOTuner's lead", "Each search")
    ours = np.array([found["PPOTuner's best"] for found in rounds])
    for name in rounds[0]:
        values = np.array([found[name] for found in rounds])
        lead = "" if name == "PPOTuner's best" else with_margin(ours - values)
        row(name, with_margin(values), lead, ", ".join(f"{value:.3f}" for value in values))


if __name__ == "__main__":
    main()
