"""The trainers by name, and the parameters that each takes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ppo_tuner.dialogue.environment import USER, World
from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.settings import NETWORK_SETTINGS, Settings
from ppo_tuner.dialogue.training.madpl import MadplTrainer
from ppo_tuner.dialogue.training.offline import OfflineTrainer
from ppo_tuner.dialogue.training.ppo import Trainer
from ppo_tuner.errors import InputError


class Algorithm(NamedTuple):
    trainer: type[Trainer]
    clones: bool = True
    own: tuple[str, ...] = ()  # parameters that no other takes
    defaults: Mapping[str, Any] = {}


ALGORITHMS = {
    "ppo": Algorithm(Trainer, clones=False),
    "clone": Algorithm(Trainer),
    "madpl": Algorithm(
        MadplTrainer,
        own=("role_weight", "target_decay", "user_cloning_weight", "user_anchor_coef"),
    ),
    "offline": Algorithm(
        OfflineTrainer, own=("ensemble_size", "disagreement_cost"), defaults={"anchor_coef": 0.002}
    ),
}


def read_settings(
    name: str,
    world: World,
    parameters: Mapping[str, Any],
    start: Path | None = None,
    **defaults: Any,
) -> Settings:
    """The parameters over the algorithm's defaults, and over the network of the model `start`."""
    algorithm, given = ALGORITHMS[name], {str(key).lower() for key in parameters}
    defaults |= algorithm.defaults
    if algorithm.clones:
        defaults["cloning_epochs"] = world.cloning_epochs
    if start:
        stored = load_model(start).policy.settings
        defaults |= {key: getattr(stored, key) for key in NETWORK_SETTINGS}
    settings = Settings.from_parameters(parameters, **defaults)
    for other, (_, _, own, _) in ALGORITHMS.items():
        if other != name and (foreign := sorted(given & set(own))):
            raise InputError(f"Only --algo {other} takes {foreign[0]}. Drop it, or use that.")
    if name in ("clone", "offline") and not settings.cloning_epochs:
        raise InputError(f"--algo {name} needs cloning_epochs above 0.")
    if settings.anchor_coef and not (settings.cloning_epochs or start):
        raise InputError("anchor_coef has no policy to hold on to. Set cloning_epochs above 0.")
    return settings


def warm_up(name: str, world: World) -> None:
    """Compile the kernels and prepare the data that a training needs, unless they are cached."""
    system = world.scripted_system()
    for split in "train", world.tuning_split:
        play(world, system, split, 1)
    if ALGORITHMS[name].clones:
        world.demonstrations()
    if ALGORITHMS[name].trainer is not Trainer:
        world.demonstrations(USER)
        play(world, system, "train", 1, user=lambda seen: seen.mask)
