"""The registry of simulated worlds. The kind of data at a path chooses among them."""

from pathlib import Path

from ppo_tuner.dialogue.environment import World
from ppo_tuner.dialogue.worlds.dataset import Dataset, PublishedDataset
from ppo_tuner.dialogue.worlds.multiwoz.dataset import MultiWozDataset
from ppo_tuner.dialogue.worlds.multiwoz.world import TOWN, MultiWozWorld
from ppo_tuner.dialogue.worlds.services.dataset import ServicesDataset, init_service
from ppo_tuner.dialogue.worlds.services.multiwoz import add_schema_layouts
from ppo_tuner.dialogue.worlds.sgd.dataset import SgdDataset
from ppo_tuner.errors import InputError

__all__ = ["PUBLISHED", "find_dataset", "has_agenda_user", "init_service", "open_world", "pack"]

# By the name that `ppo-tuner data fetch` takes.
PUBLISHED: dict[str, type[PublishedDataset]] = {"multiwoz": MultiWozDataset, "sgd": SgdDataset}
WORLDS: tuple[type[Dataset], ...] = ServicesDataset, *PUBLISHED.values()  # in order of detection


def find_dataset(data: Path) -> Dataset:
    """Detect the kind of a data folder or archive. Raises InputError if no world can read it."""
    fetch = f"`ppo-tuner data fetch {'` or `'.join(PUBLISHED)}`"
    if not data.exists():
        raise InputError(
            f"There is no data at {data}. Get it with {fetch}, "
            f"or leave out --data and PPO_TUNER_DATA to use {TOWN}."
        )
    for kind in WORLDS:
        if dataset := kind.detect(data):
            return dataset
    lacking = ", and ".join(kind.telltale for kind in PUBLISHED.values())
    raise InputError(
        f"{data} has no services.yml, which `ppo-tuner data init TABLE` drafts. "
        f"It also lacks both {lacking}. {fetch} gets them."
    )


def open_world(data: Path | None) -> World:
    """Open the world of a data folder or archive, or that of the built-in town."""
    world = find_dataset(data).open() if data else MultiWozWorld(None)
    if isinstance(world, MultiWozWorld):
        add_schema_layouts(world)
    return world


def has_agenda_user(data: Path | None) -> bool:
    """Whether the data has other users than realistic ones. No table is read."""
    return not (data and ServicesDataset.detect(data))


def pack(data: Path, folder: Path) -> None:
    """Copy into `folder` just the files that the world reads."""
    find_dataset(data).pack(folder)
