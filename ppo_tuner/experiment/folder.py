"""A results folder: its one user at a time, and what an earlier search has left in it."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from ppo_tuner.common.processes import end_orphans
from ppo_tuner.errors import InputError
from ppo_tuner.experiment.record import (
    LOCAL,
    NNI,
    RECORD_NAME,
    Record,
    read_record,
    write_record,
)
from ppo_tuner.experiment.winner import MODEL_NAME, PARAMETERS_NAME, WINNER_NAME
from ppo_tuner.storage.files import make_folder

TABLE_NAME, FRONT_NAME, REPORT_NAME = "trials.csv", "front.csv", "report.html"
_RESULTS = (
    PARAMETERS_NAME,
    MODEL_NAME,
    WINNER_NAME,
    TABLE_NAME,
    FRONT_NAME,
    REPORT_NAME,
    RECORD_NAME,
)


def belongs(record: Record, out: Path) -> bool:
    """False if `out` is a copy whose search's own folder was not copied with it."""
    with contextlib.suppress(InputError, OSError):
        is_copy = not record.folder.samefile(out)
        return not (is_copy and read_record(record.folder).experiment == record.experiment)
    return True


def _own_record(out: Path) -> Record | None:
    with contextlib.suppress(InputError):
        if belongs(record := read_record(out), out):
            return record
    return None


@contextlib.contextmanager
def sole_use(out: Path) -> Iterator[None]:
    """Also ends what a killed search has left running there."""
    is_new, lock_file = not out.exists(), out / ".lock"
    make_folder(out)
    try:
        lock = FileLock(lock_file).acquire(timeout=0)
    except Timeout:
        raise InputError(f"A search is running in {out}. Stop it, or use another folder.") from None
    try:
        with lock:
            ours = [out.resolve() / NNI, out.resolve() / LOCAL]
            ours += [record.experiment] if (record := _own_record(out)) else []
            end_orphans(lambda experiment: any(map(experiment.is_relative_to, ours)))
            yield
    finally:
        if is_new and list(out.glob("*")) == [lock_file]:
            lock_file.unlink()
            out.rmdir()


def set_aside(out: Path) -> Path | None:
    """Moves earlier results into a results folder of their own, and returns that."""
    if not (found := [name for name in _RESULTS if (out / name).exists()]):
        return None
    record = _own_record(out)
    place = out / "earlier" / (record.experiment.name if record else time.strftime("%Y%m%d-%H%M%S"))
    while place.exists():
        place = place.with_name(f"{place.name}+")
    make_folder(place)
    for name in found:
        (out / name).rename(place / name)
    if record:
        write_record(place, record._replace(folder=place.resolve()))
    return place
