"""The trainers by name, and the parameters that each takes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ppo_tuner.common.defaults import DEFAULT_TURNS, Users
from ppo_tuner.dialogue.environment import USER, World, check_share
from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.model_file import check_named, read_card
from ppo_tuner.dialogue.settings import MadplSettings, NetworkSettings, OfflineSettings, Settings
from ppo_tuner.dialogue.training.checkpoint import stored_card, stored_defaults
from ppo_tuner.dialogue.training.madpl import MadplTrainer
from ppo_tuner.dialogue.training.offline import OfflineTrainer
from ppo_tuner.dialogue.training.ppo import Trainer
from ppo_tuner.errors import InputError
from ppo_tuner.storage.tensor_files import reading


class Algorithm(NamedTuple):
    """A way to train: its trainer, whether it clones by default, and its own parameters."""

    trainer: type[Trainer]
    clones: bool = True
    own: tuple[str, ...] = ()  # parameters that no other takes
    defaults: Mapping[str, Any] = {}


ALGORITHMS = {
    "ppo": Algorithm(Trainer, clones=False),
    "clone": Algorithm(Trainer),
    # Learned users put up with more than scripted ones, so the reward has to ask for more.
    "madpl": Algorithm(
        MadplTrainer,
        own=tuple(MadplSettings.names()),
        defaults={"clean_bonus": 1, "mishear_rate": 0},
    ),
    "offline": Algorithm(
        OfflineTrainer,
        own=tuple(OfflineSettings.names()),
        defaults={"anchor_coef": 0.02, "progress_bonus": 0.5},
    ),
}

# All other parameters act only on the training that follows cloning.
_SHAPE_A_CLONE = (
    *NetworkSettings.names(),
    "cloning_epochs",
    "cloning_weight",
    "user_cloning_weight",
)
_BUILTIN_LAYERS = "hidden_size", "activation", "block_1", "block_2", "skips"
ONLY_CLONING = "nothing is trained after cloning"


def _owners(name: str) -> dict[str, str]:
    """Return the parameters that only another algorithm takes, each with that algorithm."""
    return {key: other for other, each in ALGORITHMS.items() if other != name for key in each.own}


def _start_from(start: Path, parameters: Mapping[str, Any]) -> tuple[Settings, Mapping[str, Any]]:
    """Return a model's settings, and the parameters. Its named network keeps its arguments."""
    card, named = read_card(start), Settings.from_parameters(parameters).policy
    with reading(start):
        check_named(card, named.own_network)
    if named.network == card.settings.policy.own_network:
        parameters = {key: value for key, value in parameters.items() if key.lower() != "network"}
    return card.settings, parameters


def read_settings(
    name: str,
    world: World,
    parameters: Mapping[str, Any],
    start: Path | None = None,
    users: Users = Users.REALISTIC,
    **defaults: Any,
) -> Settings:
    """Read the parameters over the algorithm's defaults, and the network of the model `start`.

    `users` are those whom scoring will face. In a world that cannot mix both kinds, PPO from
    scratch meets just those.
    """
    algorithm = ALGORITHMS[name]
    defaults = {**algorithm.defaults, **defaults}
    if algorithm.clones:
        defaults = {"cloning_epochs": world.cloning_epochs, "realistic_share": 0} | defaults
    clones = algorithm.clones or Settings.from_parameters(parameters, **defaults).cloning_epochs
    earlier = None
    if start:
        earlier, parameters = _start_from(start, parameters)
        defaults |= earlier.policy.architecture() | {"realistic_share": earlier.realistic_share}
    elif not (clones or world.mixes_users):
        defaults.setdefault("realistic_share", users.share)
    settings = Settings.from_parameters(parameters, **defaults)
    if settings.realistic_share:
        check_share(world, settings.realistic_share)
        if algorithm.trainer is not Trainer:
            raise InputError(f"--algo {name} meets learned users. Set realistic_share to 0.")
        if clones and not earlier:
            world.with_users(settings.realistic_share).demonstrations()  # if they have that layout
    given, usual = settings.to_parameters(), Settings().to_parameters()
    for key, other in _owners(name).items():
        if given[key] != usual[key]:
            raise InputError(f"Only --algo {other} takes {key}. Drop it, or use that.")
    if name in ("clone", "offline") and not settings.cloning_epochs:
        raise InputError(f"--algo {name} needs cloning_epochs above 0.")
    if settings.cloning.anchor_coef and not (settings.cloning_epochs or start):
        raise InputError("anchor_coef has no policy to hold on to. Set cloning_epochs above 0.")
    return settings


def make_trainer(
    name: str,
    world: World,
    parameters: Mapping[str, Any],
    out: Path,
    *,
    seed: int,
    turns: int | None,
    users: Users | None,
    device: str,
    processes: int = 1,
    start: Path | None = None,
    **defaults: Any,
) -> Trainer:
    """Return the trainer of a command that trains into `out`. None stands for an omitted flag."""
    flags = {"turns": turns, "users": users}
    given = {*map(str.lower, map(str, parameters)), *defaults}
    given |= {flag for flag, value in flags.items() if value is not None}
    unset = tuple(key for key in (*Settings.names(), *flags) if key not in given)
    defaults = stored_defaults(out, name, world.origin) | defaults
    usual_turns = defaults.pop("turns", DEFAULT_TURNS)
    usual_users = defaults.pop("users", Users.REALISTIC)
    budget, users = usual_turns if turns is None else turns, users or usual_users
    settings = read_settings(name, world, parameters, start, users, **defaults)
    earlier = read_card(start) if start else stored_card(out)
    layout = earlier.layout if earlier else None
    plan = world, settings, seed, budget, device, processes, start
    return ALGORITHMS[name].trainer(*plan, users=users, unset=unset, layout=layout)


def idle_parameters(
    name: str, parameters: Mapping[str, Any], start: Path | None = None, clone_only: bool = False
) -> dict[str, str]:
    """Return those of the parameters that have no effect on this training, each with the reason."""
    # Only whether it clones matters here, and not for how long.
    settings = Settings.from_parameters(parameters, cloning_epochs=int(ALGORITHMS[name].clones))
    given = [str(key).lower() for key in parameters]
    after_cloning = [key for key in given if key not in _SHAPE_A_CLONE]
    weights = "cloning_weight", "user_cloning_weight"
    ppo = settings.ppo
    one_step = ppo.epochs == 1 and ppo.minibatch_size >= ppo.batch_turns
    rules = (
        *((True, [key], f"for --algo {other} only") for key, other in _owners(name).items()),
        (clone_only or name == "clone", after_cloning, ONLY_CLONING),
        (start, weights, "--start takes the place of cloning"),
        # Offline training still makes and clones its user models.
        (
            start and name != "offline",
            ("cloning_epochs", "initial_act_prob"),
            "--start takes the place of cloning",
        ),
        (not settings.cloning_epochs, weights, "cloning_epochs is 0"),
        # Learned users keep the built-in network.
        (
            settings.policy.own_network and name in ("ppo", "clone"),
            _BUILTIN_LAYERS,
            "they shape the built-in network",
        ),
        (not settings.mishear_rate, ["mishearing"], "mishear_rate is 0"),
        (not ppo.gamma, ["gae_lambda"], "gamma is 0"),
        # MADPL samples one exchange ahead, so its batches are never wholly the present policy's.
        (one_step and name != "madpl", ["clip_range"], "each batch gets one gradient step"),
    )
    idle: dict[str, str] = {}
    for holds, keys, reason in rules:
        idle |= {key: reason for key in keys if holds and key in given and key not in idle}
    return idle


def warm_up(name: str, world: World, users: Users = Users.REALISTIC) -> None:
    """Compile the kernels and prepare the data that a training needs, unless they are cached."""
    trained = world.with_users(read_settings(name, world, {}, users=users).realistic_share)
    scored = world.with_users(users.share, trained.layout())
    system = trained.scripted_system()
    play(trained, system, "train", 1)
    play(scored, system, world.tuning_split, 1)
    if ALGORITHMS[name].clones:
        trained.demonstrations()
    if ALGORITHMS[name].trainer is not Trainer:
        trained.demonstrations(USER)
        play(trained, system, "train", 1, user=lambda obs: obs.mask)
