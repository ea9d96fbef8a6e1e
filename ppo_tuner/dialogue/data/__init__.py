"""The readers of data. The kind of files at a path chooses among them."""

from pathlib import Path

from ppo_tuner.dialogue.data.dataset import Dataset
from ppo_tuner.dialogue.data.multiwoz.dataset import MultiWoz
from ppo_tuner.dialogue.data.multiwoz.reader import MultiWozReader
from ppo_tuner.dialogue.data.reader import PublishedReader, Reader
from ppo_tuner.dialogue.data.sgd.reader import SgdReader
from ppo_tuner.dialogue.data.tables.reader import TablesReader, init_service
from ppo_tuner.dialogue.environment import TOWN
from ppo_tuner.errors import InputError

__all__ = ["PUBLISHED", "find_reader", "has_agenda_user", "init_service", "pack", "read_dataset"]

# By the name that `ppo-tuner data fetch` takes.
PUBLISHED: dict[str, type[PublishedReader]] = {"multiwoz": MultiWozReader, "sgd": SgdReader}
READERS: tuple[type[Reader], ...] = TablesReader, *PUBLISHED.values()  # in order of detection


def find_reader(data: Path) -> Reader:
    """Detect the kind of a data folder or archive. Raises InputError if none can read it."""
    fetch = f"`ppo-tuner data fetch {'` or `'.join(PUBLISHED)}`"
    if not data.exists():
        raise InputError(
            f"There is no data at {data}. Get it with {fetch}, "
            f"or leave out --data and PPO_TUNER_DATA to use {TOWN}."
        )
    for kind in READERS:
        if reader := kind.detect(data):
            return reader
    lacking = ", and ".join(kind.telltale for kind in PUBLISHED.values())
    raise InputError(
        f"{data} has no services.yml, which `ppo-tuner data init TABLE` drafts. "
        f"It also lacks both {lacking}. {fetch} gets them."
    )


def read_dataset(data: Path | None) -> Dataset:
    """Read a data folder or archive, or build the built-in town."""
    return find_reader(data).read() if data else MultiWoz(None)


def has_agenda_user(data: Path | None) -> bool:
    """Whether the data is of a kind that comes with such a user. No table is read."""
    return not (data and TablesReader.detect(data))


def pack(data: Path, folder: Path) -> None:
    """Copy into `folder` just the files that are read."""
    find_reader(data).pack(folder)
