"""safetensors files that describe themselves. Loading one runs no code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from ppo_tuner.errors import InputError
from ppo_tuner.storage.files import write_atomically

KEY = "ppo_tuner"  # of the description, in the file's metadata

Tensors = dict[str, Tensor]


def write_tensors(file: Path, description: dict[str, Any], tensors: Tensors) -> None:
    # safetensors refuses weights that are tied or transposed, as a user's network may have them.
    apart = {name: tensor.contiguous().clone() for name, tensor in tensors.items()}
    write_atomically(file, safetensors.torch.save(apart, {KEY: json.dumps(description)}))


def read_tensors(file: Path) -> tuple[dict[str, Any], Tensors]:
    with safetensors.safe_open(file, "pt") as stored:
        description = json.loads((stored.metadata() or {})[KEY])
    return description, safetensors.torch.load_file(file)


@contextmanager
def reading(file: object) -> Iterator[None]:
    """Turn whatever goes wrong with a stored file into a message that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot load {file}. {error}") from None
    except Exception as error:  # parsers of damaged files raise all kinds
        raise InputError(
            f"{file} is damaged, or is not a ppo-tuner model ({error}). Copy or train it again."
        ) from None


def check_format(description: dict[str, Any], known: int) -> None:
    if description["format"] != known:
        raise InputError(
            f"It has format {description['format']}, and this release reads {known}. "
            "Upgrade ppo-tuner."
        )
