"""A set of models that differ only in their seeds: a folder with `seeds.json`, and one for each."""

import json
from collections.abc import Sequence
from pathlib import Path

from ppo_tuner.errors import InputError
from ppo_tuner.storage.documents import read_document
from ppo_tuner.storage.files import write_atomically

SET_NAME, _FORMAT = "seeds.json", 1


def is_set(folder: Path) -> bool:
    return (folder / SET_NAME).is_file()


def member(folder: Path, seed: int) -> Path:
    return folder / f"seed-{seed}"


def write_set(folder: Path, seeds: Sequence[int], *, finished: bool) -> None:
    content = {"format": _FORMAT, "seeds": list(seeds), "finished": finished}
    write_atomically(folder / SET_NAME, f"{json.dumps(content)}\n".encode())


def read_set(folder: Path) -> dict[int, Path]:
    """Return the folders of a finished set's models, by seed."""
    match read_document(file := folder / SET_NAME):
        case {"format": int(number)} if number > _FORMAT:
            raise InputError(f"{file} was written by a later release. Upgrade ppo-tuner.")
        case {"finished": False}:
            raise InputError(
                f"The training of the set {folder} has not finished. Repeat its command to go on."
            )
        case {"seeds": list(seeds)} if all(type(seed) is int for seed in seeds):
            if len(set(seeds)) > 1:
                return {seed: member(folder, seed) for seed in seeds}
    raise InputError(f'{file} is damaged. It must list two or more seeds, as in "seeds": [0, 1].')


def refuse_set(path: Path) -> None:
    """For what takes one model only."""
    if is_set(path):
        example = min(path.glob("seed-*"), default=member(path, 0))
        raise InputError(f"{path} is a set of models. Name one of them, such as {example}.")
