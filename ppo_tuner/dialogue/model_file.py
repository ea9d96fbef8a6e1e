"""A trained policy on disk: a folder with a safetensors file that describes itself."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ppo_tuner.common.defaults import Users
from ppo_tuner.dialogue.curve import Point, describe_curve, read_curve
from ppo_tuner.dialogue.environment import SYSTEM, USER, Origin, World
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.policy import Policy, make_policy
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.errors import InputError
from ppo_tuner.rl.seeding import seeded
from ppo_tuner.storage.tensor_files import (
    Tensors,
    check_format,
    read_tensors,
    reading,
    write_tensors,
)

_log = logging.getLogger(__name__)

FILE_NAME = "policy.safetensors"
FILE_NAMES = {SYSTEM: FILE_NAME, USER: "user.safetensors"}  # only MADPL trains a user
FORMAT = 2


@dataclass(frozen=True)
class Model:
    """A policy, with all that its file says of its training."""

    policy: Policy
    settings: Settings
    origin: Origin
    seed: int
    turns_trained: int
    curve: tuple[Point, ...] = ()
    users: Users = Users.REALISTIC  # whom scoring faces, unless others are named


def describe(model: Model) -> dict[str, Any]:
    """Return all of a model but its weights."""
    return {
        "format": FORMAT,
        "settings": model.settings.to_parameters(),
        "features": model.policy.layout.feature_names,
        "acts": model.policy.layout.act_names,
        "origin": asdict(model.origin),
        "users": model.users.value,
        "seed": model.seed,
        "turns_trained": model.turns_trained,
        **({"curve": describe_curve(model.curve)} if model.curve else {}),
    }


def _record_users(description: dict[str, Any]) -> dict[str, Any]:
    """The migration from format 1, whose earliest files also lack some parameters."""
    later_parameters = {
        "realistic_share": 0.0,
        "saturation_coef": 0.0,
        "cloning_weight": 3.0,
        "anchor_coef": 0.0,
        "role_weight": 1.0,
        "target_decay": 0.5,
        "user_cloning_weight": 4.0,
        "user_anchor_coef": 0.1,
        "ensemble_size": 5,
        "disagreement_cost": 0.02,
    }
    settings = later_parameters | description["settings"]
    users = Users.REALISTIC if settings["realistic_share"] else Users.AGENDA
    return description | {"format": 2, "settings": settings, "users": users.value}


def rebuild(description: dict[str, Any], weights: Tensors) -> Model:
    if description["format"] == 1:
        description = _record_users(description)
    check_format(description, FORMAT)
    settings = Settings.from_parameters(description["settings"])
    layout = Layout.from_names(description["features"], description["acts"])
    with seeded(0):
        policy = make_policy(settings.network, layout)
    # A checkpoint holds more.
    policy.load_state_dict({name: weights[name] for name in policy.state_dict()})
    origin = Origin(**description["origin"])
    curve = read_curve(description["curve"]) if "curve" in description else ()
    seed, turns, users = description["seed"], description["turns_trained"], description["users"]
    return Model(policy, settings, origin, seed, turns, curve, Users(users))


def save_models(models: Mapping[str, Model], folder: Path) -> None:
    """Save the models, given by role. An earlier model's user does not stay beside a new system."""
    for role, name in FILE_NAMES.items():
        if model := models.get(role):
            write_tensors(folder / name, describe(model), model.policy.state_dict())
        else:
            (folder / name).unlink(missing_ok=True)


def load_model(path: Path, role: str = SYSTEM) -> Model:
    """Open a model's folder, or its file."""
    file = path / FILE_NAMES[role] if path.is_dir() else path
    if not file.is_file():
        advice = (
            "`ppo-tuner train --out` wrote, or DIR/best after `ppo-tuner run`"
            if role == SYSTEM
            else "`ppo-tuner train --algo madpl` wrote: no other algorithm trains a user"
        )
        raise InputError(f"There is no model at {file}. Name a folder that {advice}.")
    with reading(file):
        return rebuild(*read_tensors(file))


def check_fit(model: Model, world: World, role: str = SYSTEM) -> None:
    """Refuse a world that the model cannot play in; warn of one it was not trained in."""
    ours, theirs, policy = model.origin, world.origin, model.policy
    if policy.layout != world.layout(role):
        raise InputError(
            f"The model, trained on {ours.data}, has other features or acts than the {role} has "
            f"in {theirs.data}. Name its kind of data with --data, or train it again."
        )
    if ours.simulator_version != theirs.simulator_version:
        _log.warning(
            "The model was trained in version %d of the simulator, and this is version %d.",
            ours.simulator_version,
            theirs.simulator_version,
        )
    # A policy that reads the schema is tied to no database.
    if ours.fingerprint != theirs.fingerprint and policy.layout.per_slot is None:
        _log.warning(
            "The model was trained on %s (%s), and now meets other data: %s (%s). "
            "--data or PPO_TUNER_DATA chooses the data.",
            *(ours.data, ours.fingerprint, theirs.data, theirs.fingerprint),
        )
