"""`run.json`: what a results folder must remember for its search to be resumed."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from ppo_tuner.errors import InputError
from ppo_tuner.storage.documents import read_document
from ppo_tuner.storage.files import write_atomically

RECORD_NAME, _VERSION = "run.json", 1
# The engines. In a results folder the first has a folder of its name, and the others `local`.
NNI, LOCAL, SLURM = "nni", "local", "slurm"
FINALS_NAME = "finals"  # in an experiment's folder


class Record(NamedTuple):
    experiment: Path  # the engine's folder, named by the experiment's id
    data: Path | None
    folder: Path  # where the results folder was when the search last ran
    config: Path | None = None
    digests: dict[str, str] | None = None  # of the config's entries as they were, by key
    engine: str = NNI
    finalists: int | None = None  # as the user last asked


def write_record(out: Path, record: Record) -> None:
    content = json.dumps({"version": _VERSION, **record._asdict()}, indent=2, default=str)
    write_atomically(out / RECORD_NAME, f"{content}\n".encode())


def _alongside(path: Path, old: Path, new: Path) -> Path:
    """Where a path is, if it has moved together with a folder."""
    if path.anchor != old.anchor:
        return path
    there = Path(os.path.normpath(new.resolve() / os.path.relpath(path, old)))
    return there if there.exists() else path


def relocated(path: Path, old: Path, new: Path) -> Path:
    """Where a search's path is, now that its results folder is at `new` and not at `old`."""
    is_left_behind = path.exists() and not path.is_relative_to(old)
    return path if is_left_behind else _alongside(path, old, new)


def read_record(out: Path) -> Record:
    """Its paths are those of today, if the folder was moved or copied, alone or with others."""
    path = out / RECORD_NAME
    if not path.is_file():
        raise InputError(
            f"{out} holds no {RECORD_NAME}. Name the folder that `ppo-tuner run` wrote. "
            "For a search that nnictl started, use `nnictl resume`."
        )
    match content := read_document(path):
        case {"version": int(version)} if version > _VERSION:
            raise InputError(f"{path} was written by a later release. Upgrade ppo-tuner.")
        case {"experiment": str(name), "data": str() | None as data}:
            experiment, config = Path(name), content.get("config")
            # A file may lack the other keys. Unless its config said otherwise, NNI's folder tells.
            is_inside = (out / NNI / experiment.name).is_dir()
            old = Path(content.get("folder") or (experiment.parent.parent if is_inside else out))
            return Record(
                _alongside(experiment, old.absolute(), out),
                relocated(Path(data), old, out) if data else None,
                old,
                relocated(Path(config), old, out) if config else None,
                content.get("digests"),
                content["engine"] if content.get("engine") in (LOCAL, SLURM) else NNI,
                content.get("finalists"),
            )
    raise InputError(f"{path} is damaged. Restore it, or use `nnictl resume`.")
