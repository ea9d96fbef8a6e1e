"""A trained policy on disk: a folder with a safetensors file that describes itself."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ppo_tuner.common.defaults import DEFAULT_MODEL, Users
from ppo_tuner.common.mishearing import Mishearing
from ppo_tuner.dialogue.curve import Point, describe_curve, read_curve
from ppo_tuner.dialogue.environment import SYSTEM, TOWN, USER, Origin, World
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.policy import Policy, make_policy
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.errors import InputError
from ppo_tuner.rl.seeding import seeded
from ppo_tuner.storage.model_sets import refuse_set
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
FORMAT = 3
SHIPPED = Path(__file__).with_name("default_model")
_CHECKPOINT_PARTS = "optimizer.", "others."  # tensors beside the policy's


# The classes that a user has named again, as `module:Class` or as the class itself.
Networks = Sequence[str] | str | type | None


@dataclass(frozen=True)
class Card:
    """All that a model's file says of it. Reading this builds no network."""

    layout: Layout
    settings: Settings
    origin: Origin
    seed: int
    turns_trained: int
    curve: tuple[Point, ...]
    users: Users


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

    @property
    def layout(self) -> Layout:
        return self.policy.layout


def describe(model: Model | Card) -> dict[str, Any]:
    """Return all of a model but its weights."""
    return {
        "format": FORMAT,
        "settings": model.settings.to_parameters(),
        "features": model.layout.feature_names,
        "acts": model.layout.act_names,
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


def _record_mishearing(description: dict[str, Any]) -> dict[str, Any]:
    """The migration from format 2, whose trainings all met the one shape that there was."""
    settings = description["settings"] | {"mishearing": Mishearing.UNIFORM.value}
    return description | {"format": 3, "settings": settings}


def card_of(description: dict[str, Any]) -> Card:
    if description["format"] == 1:
        description = _record_users(description)
    if description["format"] == 2:
        description = _record_mishearing(description)
    check_format(description, FORMAT)
    return Card(
        layout=Layout.from_names(description["features"], description["acts"]),
        settings=Settings.from_parameters(description["settings"]),
        origin=Origin(**description["origin"]),
        seed=description["seed"],
        turns_trained=description["turns_trained"],
        curve=read_curve(description["curve"]) if "curve" in description else (),
        users=Users(description["users"]),
    )


def check_named(card: Card, networks: Networks) -> None:
    """A file may name any module, so its network is imported only if the user names it too."""
    own = card.settings.policy.own_network
    if own is None or isinstance(networks, type):
        return
    if own not in ([networks] if isinstance(networks, str) else networks or ()):
        raise InputError(
            f"Its network is the class {own}, and loading it would run that code. If you trust "
            f'it, name it again: with --network {own}, or network="{own}" in Python.'
        )


def rebuild(description: dict[str, Any], weights: Tensors, networks: Networks = None) -> Model:
    card = card_of(description)
    check_named(card, networks)
    settings, kind = card.settings.policy, networks if isinstance(networks, type) else None
    with seeded(0):
        policy = make_policy(settings, card.layout, kind)
    own = {name: each for name, each in weights.items() if not name.startswith(_CHECKPOINT_PARTS)}
    try:
        policy.load_state_dict(own)
    except RuntimeError as error:
        if not settings.own_network:
            raise
        raise InputError(
            f"Its weights do not fit {settings.own_network}, which must have changed since it was "
            f"trained. {str(error).splitlines()[1].strip()}"
        ) from None
    seed, turns = card.seed, card.turns_trained
    return Model(policy, card.settings, card.origin, seed, turns, card.curve, card.users)


def save_models(models: Mapping[str, Model], folder: Path) -> None:
    """Save the models, given by role. An earlier model's user does not stay beside a new system."""
    for role, name in FILE_NAMES.items():
        if model := models.get(role):
            write_tensors(folder / name, describe(model), model.policy.state_dict())
        else:
            (folder / name).unlink(missing_ok=True)


def is_shipped(path: Path) -> bool:
    """A user's own model of that name comes first."""
    return path == Path(DEFAULT_MODEL) and not (path.is_file() or (path / FILE_NAME).is_file())


def _file(path: Path, role: str) -> Path:
    refuse_set(path)
    path = SHIPPED if is_shipped(path) and role == SYSTEM else path
    file = path / FILE_NAMES[role] if path.is_dir() else path
    if not file.is_file():
        advice = (
            "`ppo-tuner train --out` wrote, or DIR/best after `ppo-tuner run`"
            if role == SYSTEM
            else "`ppo-tuner train --algo madpl` wrote: no other algorithm trains a user"
        )
        raise InputError(f"There is no model at {file}. Name a folder that {advice}.")
    return file


def read_card(path: Path) -> Card:
    with reading(file := _file(path, SYSTEM)):
        return card_of(read_tensors(file)[0])


def load_model(path: Path, role: str = SYSTEM, networks: Networks = None) -> Model:
    """Open a model's folder, or its file."""
    with reading(file := _file(path, role)):
        return rebuild(*read_tensors(file), networks)


def check_fit(model: Model, world: World, role: str = SYSTEM, *, is_scored: bool = True) -> None:
    """Refuse a world that the model cannot play in; warn of one it was not trained in."""
    ours, theirs, policy = model.origin, world.origin, model.policy
    # The town stands in for data that was not named, which a model of other data must not miss.
    is_astray = theirs.data == TOWN and ours.simulator != theirs.simulator
    if is_astray or policy.layout != world.layout(role):
        raise InputError(
            f"The model, trained on {ours.data}, has other features or acts than the {role} has "
            f"in {theirs.data}. Name its kind of data with --data, or train it again."
        )
    if is_scored and not world.first_version <= ours.simulator_version <= theirs.simulator_version:
        _log.warning(
            "The model was trained in version %d of the simulator, and this is version %d. "
            "Their scores may differ.",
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
