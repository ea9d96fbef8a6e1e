"""The registry of simulated worlds. The kind of data at a path chooses among them."""

from pathlib import Path

from ppo_tuner.dialogue.environment import World
from ppo_tuner.dialogue.worlds.dataset import Dataset
from ppo_tuner.dialogue.worlds.multiwoz.dataset import MultiWozDataset
from ppo_tuner.dialogue.worlds.multiwoz.world import TOWN, MultiWozWorld
from ppo_tuner.dialogue.worlds.sgd.dataset import SgdDataset
from ppo_tuner.errors import InputError

# By the name that `ppo-tuner data fetch` takes. Detection tries them in this order.
WORLDS: dict[str, type[Dataset]] = {"multiwoz": MultiWozDataset, "sgd": SgdDataset}


def find_dataset(data: Path) -> Dataset:
    """Detect the kind of a data folder or archive. Raises InputError if no world can read it."""
    fetch = f"`ppo-tuner data fetch {'` or `'.join(WORLDS)}`"
    if not data.exists():
        raise InputError(
            f"There is no data at {data}. Get it with {fetch}, "
            f"or leave out --data and PPO_TUNER_DATA to use {TOWN}."
        )
    for kind in WORLDS.values():
        if dataset := kind.detect(data):
            return dataset
    lacking = ", and ".join(kind.telltale for kind in WORLDS.values())
    raise InputError(f"{data} lacks both {lacking}. {fetch} gets them.")


def open_world(data: Path | None) -> World:
    """Open the world of a data folder or archive, or that of the built-in town."""
    return find_dataset(data).open() if data else MultiWozWorld(None)


def pack(data: Path, folder: Path) -> None:
    """Copy into `folder` just the files that the world reads."""
    find_dataset(data).pack(folder)
