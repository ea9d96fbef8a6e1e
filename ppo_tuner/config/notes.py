"""`ppo_tuner.json`: what we note in an experiment's folder, beside its engine's own records."""

import json
from pathlib import Path
from typing import NamedTuple

from ppo_tuner.errors import InputError
from ppo_tuner.storage.documents import read_document
from ppo_tuner.storage.files import write_atomically

_NAME, _VERSION = "ppo_tuner.json", 1


class Notes(NamedTuple):
    data: Path | None  # that the trials get, whatever the environment of a resume says


def write_notes(experiment: Path, notes: Notes) -> None:
    content = json.dumps({"version": _VERSION, **notes._asdict()}, indent=2, default=str)
    write_atomically(experiment / _NAME, f"{content}\n".encode())


def read_notes(experiment: Path) -> Notes | None:
    """Returns None for an experiment that has none."""
    if not (path := experiment / _NAME).is_file():
        return None
    match read_document(path):
        case {"version": int(version)} if version > _VERSION:
            raise InputError(f"{path} was written by a later release. Upgrade ppo-tuner.")
        case {"data": str() | None as data}:
            return Notes(Path(data) if data else None)
    raise InputError(f'{path} is damaged. Restore it, or write {{"version": 1, "data": null}}.')
