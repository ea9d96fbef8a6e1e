"""A trained policy on disk: a folder with one safetensors file that describes itself."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from ppo_tuner.dialogue.environment import Origin, World
from ppo_tuner.dialogue.policy import Policy
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.errors import InputError
from ppo_tuner.files import write_atomically
from ppo_tuner.rl.seeding import seeded

_log = logging.getLogger(__name__)

FILE_NAME = "policy.safetensors"
FORMAT = 1
KEY = "ppo_tuner"

Tensors = dict[str, Tensor]


@dataclass(frozen=True)
class Model:
    policy: Policy
    origin: Origin
    seed: int
    turns_trained: int


def describe(model: Model) -> dict[str, Any]:
    """All of a model but its weights."""
    return {
        "format": FORMAT,
        "settings": model.policy.settings.to_parameters(),
        "features": model.policy.feature_names,
        "acts": model.policy.act_names,
        "origin": asdict(model.origin),
        "seed": model.seed,
        "turns_trained": model.turns_trained,
    }


def rebuild(description: dict[str, Any], weights: Tensors) -> Model:
    if description["format"] != FORMAT:
        raise InputError(
            f"It has format {description['format']}, and this release reads {FORMAT}. "
            "Upgrade ppo-tuner."
        )
    settings = Settings.from_parameters(description["settings"])
    with seeded(0):
        policy = Policy(settings, description["features"], description["acts"])
    # A checkpoint holds more.
    policy.load_state_dict({name: weights[name] for name in policy.state_dict()})
    origin = Origin(**description["origin"])
    return Model(policy, origin, description["seed"], description["turns_trained"])


def write_tensors(file: Path, description: dict[str, Any], tensors: Tensors) -> None:
    write_atomically(file, safetensors.torch.save(tensors, {KEY: json.dumps(description)}))


def read_tensors(file: Path) -> tuple[dict[str, Any], Tensors]:
    with safetensors.safe_open(file, "pt") as stored:
        description = json.loads((stored.metadata() or {})[KEY])
    return description, safetensors.torch.load_file(file)


@contextmanager
def reading(file: object) -> Iterator[None]:
    """Turn whatever goes wrong with a stored file into a message that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot load {file}. {error}") from None
    except Exception as error:  # parsers of damaged files raise all kinds
        raise InputError(
            f"{file} is damaged, or is not a ppo-tuner model ({error}). Copy or train it again."
        ) from None


def save_model(model: Model, folder: Path) -> None:
    write_tensors(folder / FILE_NAME, describe(model), model.policy.state_dict())


def load_model(path: Path) -> Model:
    """Open a model's folder, or its file."""
    file = path / FILE_NAME if path.is_dir() else path
    if not file.is_file():
        raise InputError(
            f"There is no model at {file}. Name a folder that `ppo-tuner train --out` wrote, "
            "or DIR/best after `ppo-tuner run`."
        )
    with reading(file):
        return rebuild(*read_tensors(file))


def check_fit(model: Model, world: World) -> None:
    """Refuse a world that the model cannot play in; warn of one it was not trained in."""
    ours, theirs, policy = model.origin, world.origin, model.policy
    if (policy.feature_names, policy.act_names) != (world.feature_names, world.act_names):
        raise InputError(
            f"The model, trained on {ours.data}, has other features or acts than {theirs.data} "
            "offers. Give it the data it was trained on, or train it again."
        )
    if ours.simulator_version != theirs.simulator_version:
        _log.warning(
            "The model was trained in version %d of the simulator, and this is version %d.",
            ours.simulator_version,
            theirs.simulator_version,
        )
    if ours.fingerprint != theirs.fingerprint:
        _log.warning(
            "The model was trained on %s (%s), and now meets other data: %s (%s). "
            "--data or PPO_TUNER_DATA chooses the data.",
            *(ours.data, ours.fingerprint, theirs.data, theirs.fingerprint),
        )
