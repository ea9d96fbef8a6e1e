"""Train one dialogue policy with NNI's parameters, and report how it does on the tuning goals.

Run by hand, it trains with the default parameters.
"""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

from ppo_tuner import client
from ppo_tuner.common.defaults import DATA_VARIABLE, DEFAULT_DIALOGUES, DEFAULT_TURNS, Algorithm
from ppo_tuner.trials.script import between, new_parser, run_trial

_INTERMEDIATE_DIALOGUES = 200


def read_options(arguments: list[str] | None, data: str | None) -> argparse.Namespace:
    """Exits with a message if they are wrong. `data` is the default for --data."""
    parser = new_parser(__spec__.name, __doc__)
    parser.add_argument("--algo", choices=[each.value for each in Algorithm], default="ppo")
    parser.add_argument(
        "--turns", type=between(int, 1, 10**12), default=DEFAULT_TURNS, help="the training budget"
    )
    parser.add_argument(
        "--metric",
        choices=("clean_success", "success"),
        default="clean_success",
        help="what the tuner is rewarded with",
    )
    parser.add_argument(
        "--mishear-rate",
        type=between(float, 0, 1),
        default=0.0,
        help="the share of user acts misheard in scoring, and by default in training",
    )
    parser.add_argument("--device", default="cpu", help="a torch device")
    parser.add_argument(
        "--data",
        type=Path,
        default=data,
        help=f"MultiWOZ or SGD (default: ${DATA_VARIABLE}, else the built-in town)",
    )
    return parser.parse_args(arguments)


def _train(options: argparse.Namespace, parameters: dict[str, Any]) -> None:
    from ppo_tuner.common.settings import no_effect
    from ppo_tuner.dialogue.evaluation import means, play
    from ppo_tuner.dialogue.training.algorithms import (
        ALGORITHMS,
        ONLY_CLONING,
        idle_parameters,
        read_settings,
    )
    from ppo_tuner.dialogue.worlds import open_world

    world, rate, algorithm = open_world(options.data), options.mishear_rate, options.algo
    settings = read_settings(algorithm, world, parameters, mishear_rate=rate)
    budget = 0 if algorithm == "clone" else options.turns
    trainer = ALGORITHMS[algorithm].trainer(world, settings, options.seed, budget, options.device)

    def measure(dialogues: int) -> dict[str, float]:
        found = means(play(world, trainer.policy.act, world.tuning_split, dialogues, rate))
        metrics = {name: value for name, value in found.items() if value is not None}
        return {"default": metrics[options.metric], **metrics, "turns_trained": trainer.turns}

    idle = idle_parameters(algorithm, parameters)
    if not budget and options.turns != DEFAULT_TURNS:
        idle["--turns"] = ONLY_CLONING
    if idle:
        print(f"Warning: {no_effect(idle)}", file=sys.stderr)
    print(f"Training on {world.origin.data} for {budget:,} turns.", file=sys.stderr)
    for progress in trainer.run_into(options.out):
        print(progress, file=sys.stderr)
        client.report_intermediate_result(measure(_INTERMEDIATE_DIALOGUES))
    print(f"Saved the model in {options.out}.", file=sys.stderr)
    client.report_final_result(measure(DEFAULT_DIALOGUES))


if __name__ == "__main__":
    run_trial(read_options(None, os.environ.get(DATA_VARIABLE) or None), _train)
