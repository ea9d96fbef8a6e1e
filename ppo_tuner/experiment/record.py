"""`run.json`: what a results folder must remember for its search to be resumed."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from ppo_tuner.documents import read_document
from ppo_tuner.errors import InputError
from ppo_tuner.files import make_folder, write_atomically

RECORD_NAME, _VERSION = "run.json", 1


class Record(NamedTuple):
    experiment: Path  # NNI's folder, named by the experiment's id
    data: Path | None


def write_record(out: Path, record: Record) -> None:
    content = {
        "version": _VERSION,
        "experiment": str(record.experiment),
        "data": record.data and str(record.data),
    }
    write_atomically(out / RECORD_NAME, f"{json.dumps(content, indent=2)}\n".encode())


def read_record(out: Path) -> Record:
    path = out / RECORD_NAME
    if not path.is_file():
        raise InputError(
            f"{out} holds no {RECORD_NAME}. Name the folder that `ppo-tuner run` wrote. "
            "For a search that nnictl started, use `nnictl resume`."
        )
    match read_document(path):
        case {"version": int(version)} if version > _VERSION:
            raise InputError(f"{path} was written by a later release. Upgrade ppo-tuner.")
        case {"experiment": str(experiment), "data": str() | None as data}:
            return Record(Path(experiment), Path(data) if data else None)
    raise InputError(f"{path} is damaged. Restore it, or use `nnictl resume`.")


@contextlib.contextmanager
def sole_use(out: Path) -> Iterator[None]:
    make_folder(out)
    try:
        lock = FileLock(out / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"A search is running in {out}. Stop it, or use another folder.") from None
    with lock:
        yield
