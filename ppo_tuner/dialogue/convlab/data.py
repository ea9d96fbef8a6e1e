"""Which database a `PPO` answers from. A wrong one would give fluent, false answers."""

import logging
import os
import sys
from pathlib import Path

from ppo_tuner.common.defaults import DATA_VARIABLE
from ppo_tuner.dialogue.convlab.world import ConvLabWorld
from ppo_tuner.dialogue.data import read_dataset
from ppo_tuner.dialogue.data.multiwoz.dataset import MultiWoz
from ppo_tuner.dialogue.environment import TOWN
from ppo_tuner.dialogue.model_file import Model, check_fit
from ppo_tuner.errors import InputError

_log = logging.getLogger(__name__)

_HOSTS = {"convlab2": "ConvLab-2", "convlab": "ConvLab-3"}  # by package
_ADVICE = f"Name MultiWOZ in {DATA_VARIABLE}; `ppo-tuner data fetch multiwoz` gets it."


def _convlabs_own() -> tuple[str, Path | None]:
    """Return the name and data of the ConvLab that this program has imported."""
    for package, name in _HOSTS.items():
        root = getattr(sys.modules.get(package), "DATA_ROOT", None)
        if root and Path(root, "multiwoz", "db").is_dir():
            return name, Path(root, "multiwoz")
    return "ConvLab-2", None


def check_host(world: ConvLabWorld) -> None:
    """Refuse the town in a program that has imported ConvLab, whose users ask about MultiWOZ."""
    if world.dataset.source is None and (
        hosts := [_HOSTS[each] for each in _HOSTS if each in sys.modules]
    ):
        raise InputError(
            f"{hosts[0]} is imported, but its data was not found when this policy was made, so "
            f"it would answer from {TOWN}, which is invented. {_ADVICE}"
        )


def find_world() -> ConvLabWorld:
    named, (host, convlabs) = os.environ.get(DATA_VARIABLE), _convlabs_own()
    dataset = read_dataset(Path(named) if named else convlabs)
    if not isinstance(dataset, MultiWoz):
        raise InputError(f"{host} plays MultiWOZ, but {DATA_VARIABLE} names other data: {named}.")
    check_host(world := ConvLabWorld(dataset))
    if world.dataset.source is None:
        _log.warning("%s is not set, so answers come from %s, not MultiWOZ.", DATA_VARIABLE, TOWN)
    elif named and convlabs and read_dataset(convlabs).origin != world.origin:
        _log.warning(
            "Answers come from %s, but %s judges by other data, %s.", named, host, convlabs
        )
    return world


def check_world(model: Model, world: ConvLabWorld) -> None:
    if (
        world.dataset.source is None
        and model.origin.simulator == world.origin.simulator
        and model.origin.data != TOWN
    ):
        raise InputError(
            f"The model was trained on {model.origin.data}, and would answer from {TOWN}. "
            + _ADVICE
        )
    check_fit(model, world.with_users(0, model.policy.layout))
