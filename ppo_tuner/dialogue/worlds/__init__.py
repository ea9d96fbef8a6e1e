"""Simulated worlds, and the choice of one by its data."""

from pathlib import Path

from ppo_tuner.dialogue.environment import World, dialogue_seeds
from ppo_tuner.dialogue.worlds.multiwoz.files import read_tables
from ppo_tuner.dialogue.worlds.multiwoz.town import build_town
from ppo_tuner.dialogue.worlds.multiwoz.world import MultiWozWorld
from ppo_tuner.errors import InputError

TOWN = "the built-in town"


def open_world(data: Path | None) -> MultiWozWorld:
    """The world of a data folder or archive, or of the built-in town."""
    if data is None:
        return MultiWozWorld(TOWN, build_town())
    if not data.exists():
        raise InputError(
            f"There is no data at {data}. Name a MultiWOZ folder, or leave out --data and "
            f"PPO_TUNER_DATA to use {TOWN}."
        )
    return MultiWozWorld("MultiWOZ", read_tables(data))


def warm_up(world: World) -> None:
    """Play one turn, which compiles the kernels unless they are cached."""
    environment = world.environment("train", dialogue_seeds(0, 1))
    environment.step(environment.observe().mask)
