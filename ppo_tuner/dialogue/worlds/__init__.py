"""Simulated worlds, and the choice of one by its data."""

from pathlib import Path

from ppo_tuner.dialogue.environment import World, dialogue_seeds
from ppo_tuner.dialogue.worlds.multiwoz.world import TOWN, MultiWozWorld
from ppo_tuner.dialogue.worlds.source import Source
from ppo_tuner.errors import InputError


def open_world(data: Path | None) -> MultiWozWorld:
    """The world of a data folder or archive, or of the built-in town."""
    if data is not None and not data.exists():
        raise InputError(
            f"There is no data at {data}. Get it with `ppo-tuner data fetch multiwoz`, or leave "
            f"out --data and PPO_TUNER_DATA to use {TOWN}."
        )
    return MultiWozWorld(Source(data) if data else None)


def warm_up(world: World) -> None:
    """Play one turn, which compiles the kernels unless they are cached."""
    environment = world.environment("train", dialogue_seeds(0, 1))
    environment.step(environment.observe().mask)
