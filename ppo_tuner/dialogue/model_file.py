"""A trained policy on disk: a folder with one safetensors file that describes itself."""

import json
import logging
from dataclasses import asdict, dataclass
from pathlib import Path

import safetensors
import safetensors.torch

from ppo_tuner.dialogue.environment import Origin, World
from ppo_tuner.dialogue.policy import Policy
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.errors import InputError
from ppo_tuner.files import write_atomically
from ppo_tuner.rl.seeding import seeded

_log = logging.getLogger(__name__)

FILE_NAME = "policy.safetensors"
FORMAT = 1
_KEY = "ppo_tuner"


@dataclass(frozen=True)
class Model:
    policy: Policy
    origin: Origin
    seed: int
    turns_trained: int


def save_model(model: Model, folder: Path) -> None:
    description = {
        "format": FORMAT,
        "settings": model.policy.settings.to_parameters(),
        "features": model.policy.feature_names,
        "acts": model.policy.act_names,
        "origin": asdict(model.origin),
        "seed": model.seed,
        "turns_trained": model.turns_trained,
    }
    content = safetensors.torch.save(model.policy.state_dict(), {_KEY: json.dumps(description)})
    write_atomically(folder / FILE_NAME, content)


def load_model(path: Path) -> Model:
    """Open a model's folder, or its file."""
    file = path / FILE_NAME if path.is_dir() else path
    if not file.is_file():
        raise InputError(
            f"There is no model at {file}. Name a folder that `ppo-tuner train --out` wrote, "
            "or DIR/best after `ppo-tuner run`."
        )
    try:
        return _read(file)
    except InputError as error:
        raise InputError(f"Cannot load {file}. {error}") from None
    except (
        safetensors.SafetensorError,
        OSError,
        LookupError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        raise InputError(
            f"{file} is damaged, or is not a ppo-tuner model ({error}). Copy or train it again."
        ) from None


def _read(file: Path) -> Model:
    with safetensors.safe_open(file, "pt") as stored:
        description = json.loads((stored.metadata() or {})[_KEY])
    if description["format"] != FORMAT:
        raise InputError(
            f"It has format {description['format']}, and this release reads {FORMAT}. "
            "Upgrade ppo-tuner."
        )
    settings = Settings.from_parameters(description["settings"])
    with seeded(0):
        policy = Policy(settings, description["features"], description["acts"])
    policy.load_state_dict(safetensors.torch.load_file(file))
    origin = Origin(**description["origin"])
    return Model(policy, origin, description["seed"], description["turns_trained"])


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
