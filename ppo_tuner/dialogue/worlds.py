"""Opens the world that plays on some data."""

from pathlib import Path

from ppo_tuner.dialogue.convlab.world import ConvLabWorld
from ppo_tuner.dialogue.data import read_dataset
from ppo_tuner.dialogue.data.multiwoz.dataset import MultiWoz
from ppo_tuner.dialogue.environment import World
from ppo_tuner.dialogue.simulation.world import SchemaWorld
from ppo_tuner.dialogue.stored import VIEWS


def open_world(data: Path | None) -> World:
    """Open a data folder or archive, or the built-in town. `with_users` then chooses the users."""
    dataset = read_dataset(data)
    return (
        ConvLabWorld(dataset)
        if isinstance(dataset, MultiWoz)
        else SchemaWorld(dataset, None, VIEWS)
    )
