"""What the trials' command lines share."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ppo_tuner import client
from ppo_tuner.common.defaults import MAX_SEED
from ppo_tuner.common.startup import defer_garbage_collection
from ppo_tuner.errors import InputError

MODEL_FOLDER = "model"  # in the trial's output folder


def between(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"it is {text}. Give a number from {low} to {high}.")
        return value

    return number


def new_parser(module: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m {module}", description=description)
    parser.add_argument("--params", type=Path, help="a JSON or YAML file, for a run by hand")
    parser.add_argument("--seed", type=between(int, 0, MAX_SEED), default=0)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path(os.environ.get("NNI_OUTPUT_DIR", "runs"), MODEL_FOLDER),
        help="the model's folder (default: %(default)s)",
    )
    return parser


def _parameters(file: Path | None) -> dict[str, Any]:
    if file is None:
        return dict(client.get_next_parameter())
    from ppo_tuner.storage.documents import read_parameters

    return read_parameters(file)


def run_trial(
    options: argparse.Namespace, train: Callable[[argparse.Namespace, dict[str, Any]], None]
) -> None:
    """`train` does the slow imports, so that the client first takes its place in NNI's queue."""
    defer_garbage_collection()
    try:
        parameters = _parameters(options.params)
        import torch

        torch.set_num_threads(1)  # NNI runs trials side by side
        train(options, parameters)
    except ModuleNotFoundError as error:
        sys.exit(
            f"Error: The trial runs under {sys.executable}, which lacks {error.name}. NNI takes "
            "the first python on PATH: activate the environment that has ppo-tuner, or use "
            "`ppo-tuner run`."
        )
    except InputError as error:
        sys.exit(f"Error: {error}")
