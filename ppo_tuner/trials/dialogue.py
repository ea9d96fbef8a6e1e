"""Train one dialogue policy with NNI's parameters, and report how it does on the dev goals.

Run by hand, it trains with the default parameters.
"""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

from ppo_tuner import client
from ppo_tuner.defaults import DATA_VARIABLE, DEFAULT_DIALOGUES, DEFAULT_TURNS, MAX_SEED
from ppo_tuner.errors import InputError

MODEL_FOLDER = "model"  # in the trial's output folder
_INTERMEDIATE_DIALOGUES = 200


def read_options(arguments: list[str] | None, data: str | None) -> argparse.Namespace:
    """Exits with a message if they are wrong. `data` is the default for --data."""
    parser = argparse.ArgumentParser(prog=f"python -m {__spec__.name}", description=__doc__)
    parser.add_argument("--turns", type=int, default=DEFAULT_TURNS, help="the training budget")
    parser.add_argument(
        "--metric",
        choices=("clean_success", "success"),
        default="clean_success",
        help="what the tuner is rewarded with",
    )
    parser.add_argument(
        "--mishear-rate",
        type=float,
        default=0.0,
        help="the share of user acts misheard in scoring, and by default in training",
    )
    parser.add_argument("--params", type=Path, help="a JSON or YAML file, for a run by hand")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu", help="a torch device")
    parser.add_argument(
        "--data",
        type=Path,
        default=data,
        help=f"a MultiWOZ folder (default: ${DATA_VARIABLE}, else the built-in town)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path(os.environ.get("NNI_OUTPUT_DIR", "runs"), MODEL_FOLDER),
        help="the model's folder (default: %(default)s)",
    )
    options = parser.parse_args(arguments)
    if options.turns < 1:
        parser.error(f"--turns is {options.turns}. Give at least 1.")
    if not 0 <= options.seed <= MAX_SEED:
        parser.error(f"--seed is {options.seed}. Give a number from 0 to {MAX_SEED}.")
    if not 0 <= options.mishear_rate <= 1:
        parser.error(f"--mishear-rate is {options.mishear_rate}. Give a number from 0 to 1.")
    return options


def _parameters(file: Path | None) -> dict[str, Any]:
    if file is None:
        return dict(client.get_next_parameter())
    from ppo_tuner.documents import read_parameters

    return read_parameters(file)


def _run(options: argparse.Namespace) -> None:
    # Before the slow imports, in case the client must take its place in NNI's queue.
    parameters = _parameters(options.params)
    try:
        import torch

        from ppo_tuner.dialogue.evaluation import means, play
        from ppo_tuner.dialogue.settings import Settings
        from ppo_tuner.dialogue.training.ppo import Trainer
        from ppo_tuner.dialogue.worlds import open_world
    except ModuleNotFoundError as error:
        raise InputError(
            f"The trial runs under {sys.executable}, which lacks {error.name}. NNI takes the first "
            "python on PATH: activate the environment that has ppo-tuner, or use `ppo-tuner run`."
        ) from None
    torch.set_num_threads(1)  # NNI runs trials side by side
    settings = Settings.from_parameters(parameters, mishear_rate=options.mishear_rate)
    world = open_world(options.data)
    trainer = Trainer(world, settings, options.seed, options.turns, options.device)

    def measure(dialogues: int) -> dict[str, float]:
        found = means(play(world, trainer.policy.act, "dev", dialogues, options.mishear_rate))
        metrics = {name: value for name, value in found.items() if value is not None}
        return {"default": metrics[options.metric], **metrics, "turns_trained": trainer.turns}

    print(f"Training on {world.origin.data} for {options.turns:,} turns.", file=sys.stderr)
    for progress in trainer.run_into(options.out):
        print(progress, file=sys.stderr)
        client.report_intermediate_result(measure(_INTERMEDIATE_DIALOGUES))
    print(f"Saved the model in {options.out}.", file=sys.stderr)
    client.report_final_result(measure(DEFAULT_DIALOGUES))


def main() -> None:
    try:
        _run(read_options(None, os.environ.get(DATA_VARIABLE) or None))
    except InputError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
