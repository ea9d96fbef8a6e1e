"""`run.json`: what a results folder must remember for its search to be resumed."""

import json
from pathlib import Path
from typing import NamedTuple

from ppo_tuner.errors import InputError
from ppo_tuner.storage.documents import read_document
from ppo_tuner.storage.files import write_atomically

RECORD_NAME, _VERSION = "run.json", 1
NNI, LOCAL = "nni", "local"  # the engines. Each has a folder of its name in a results folder.
FINALS_NAME = "finals"  # in an experiment's folder


class Record(NamedTuple):
    experiment: Path  # the engine's folder, named by the experiment's id
    data: Path | None
    folder: Path  # the results folder that the search belongs to; a copy of it has another path
    config: Path | None = None
    digests: dict[str, str] | None = None  # of the config's entries as they were, by key
    engine: str = NNI


def write_record(out: Path, record: Record) -> None:
    content = json.dumps({"version": _VERSION, **record._asdict()}, indent=2, default=str)
    write_atomically(out / RECORD_NAME, f"{content}\n".encode())


def read_record(out: Path) -> Record:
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
            experiment = Path(name)
            # A file may lack the other keys. Unless its config said otherwise, NNI's folder tells.
            is_inside = (out / NNI / experiment.name).is_dir()
            folder = content.get("folder") or (experiment.parent.parent if is_inside else out)
            config = Path(content["config"]) if content.get("config") else None
            return Record(
                experiment,
                Path(data) if data else None,
                Path(folder),
                config,
                content.get("digests"),
                LOCAL if content.get("engine") == LOCAL else NNI,
            )
    raise InputError(f"{path} is damaged. Restore it, or use `nnictl resume`.")
