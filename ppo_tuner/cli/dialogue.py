"""The commands that train and score dialogue policies."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from ppo_tuner.cli.common import (
    Data,
    Json,
    Networks,
    Population,
    Split,
    load_system,
    load_user,
    new_folder,
    own_users,
    say,
    show_metrics,
)
from ppo_tuner.common.defaults import (
    DEFAULT_DIALOGUES,
    DEFAULT_MODEL,
    DEFAULT_TURNS,
    MAX_SEED,
    SCRIPTED,
    Algorithm,
    Users,
)
from ppo_tuner.common.mishearing import Mishearing
from ppo_tuner.errors import InputError
from ppo_tuner.storage.documents import read_parameters

if TYPE_CHECKING:
    from ppo_tuner.dialogue.environment import World
    from ppo_tuner.dialogue.simulation.world import SchemaWorld
from ppo_tuner.storage.model_sets import refuse_set


def train(
    data: Data = None,
    algo: Annotated[
        Algorithm,
        typer.Option(
            help="PPO against the scripted user; only cloning; a system and a user together; "
            "or against users learned from the logs."
        ),
    ] = Algorithm.PPO,
    params: Annotated[
        Path | None, typer.Option(help="A JSON or YAML file of parameters, as a trial gets them.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=MAX_SEED, help="Fixes the whole run.")] = 0,
    seeds: Annotated[
        int | None,
        typer.Option(
            min=2,
            max=1000,
            help="Train a set of so many models, from --seed on, and give intervals over seeds.",
        ),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, help="How many of those train at once.", show_default="one a core"),
    ] = None,
    turns: Annotated[
        int | None, typer.Option(min=1, help="PPO's budget.", show_default=str(DEFAULT_TURNS))
    ] = None,
    clone_only: Annotated[
        bool, typer.Option("--clone-only", help="Stop after cloning: MADPL's pretraining.")
    ] = False,
    start: Annotated[
        Path | None, typer.Option(help="A model to start from, in place of cloning.")
    ] = None,
    processes: Annotated[int, typer.Option(min=1, max=256, help="How many sample.")] = 1,
    device: Annotated[str, typer.Option(help="A torch device, such as cuda.")] = "cpu",
    out: Annotated[
        Path | None, typer.Option(help="The model's folder. By default a new one in runs/.")
    ] = None,
    users: Annotated[
        Users | None,
        typer.Option(help="The scripted users whom scoring faces.", show_default="realistic"),
    ] = None,
    reward: Annotated[
        str | None, typer.Option(metavar="MODULE:FUNCTION", help="A training reward of your own.")
    ] = None,
    network: Annotated[
        str | None, typer.Option(metavar="MODULE:CLASS", help="A network of your own.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Train a dialogue policy, or one for each of several seeds, and score on the test goals.

    If it is interrupted, the same command with the same --out goes on from a checkpoint.
    """
    parameters = read_parameters(params) if params else {}
    clone_only |= algo is Algorithm.CLONE
    if clone_only and (turns or start):
        raise InputError("Cloning alone takes no --turns and no --start.")
    if seeds is None and jobs:
        raise InputError("--jobs says how many seeds train at once. Give --seeds too.")
    if seeds and processes > 1:
        raise InputError("With --seeds, each training has one process. Drop --processes.")
    if seeds and seed + seeds - 1 > MAX_SEED:
        raise InputError(f"No seed may be above {MAX_SEED}. Lower --seed.")
    if start:
        refuse_set(start)
    from ppo_tuner.cli.set_training import train_set
    from ppo_tuner.cli.training import Request, train_one
    from ppo_tuner.dialogue import own_code

    request = Request(
        data=data,
        algorithm="clone" if clone_only and algo is not Algorithm.MADPL else algo.value,
        parameters=own_code.with_flags(parameters, reward=reward, network=network),
        turns=turns,
        clone_only=clone_only,
        start=start,
        users=users,
        device=device,
        processes=processes,
    )
    out = out or new_folder("model")
    if seeds:
        summary = train_set(request, range(seed, seed + seeds), jobs, out)
    else:
        summary = train_one(request, seed, out)
    if own := summary.get("self_play"):
        say(f"Success with its own user: {own['success']:.3f}. With scripted ones:")
    show_metrics(summary, as_json)
    if not (seeds or as_json):
        print("Another seed may score outside these intervals. --seeds N gives some over seeds.")


def _spoken(world: "World") -> "World":
    """Return a world of realistic users in which they are heard only through sentences."""
    from ppo_tuner.dialogue.language.spoken import SpokenWorld
    from ppo_tuner.dialogue.language.understanding import Understander

    return SpokenWorld(cast("SchemaWorld", world), Understander)


def evaluate(
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL", help=f"The folder of a model or a set, {DEFAULT_MODEL} or {SCRIPTED}."
        ),
    ],
    data: Data = None,
    split: Split = None,
    user: Annotated[
        str, typer.Option(metavar="MODEL", help=f"A MADPL model's folder, or {SCRIPTED}.")
    ] = SCRIPTED,
    dialogues: Annotated[int, typer.Option(min=1, help="How many to play.")] = DEFAULT_DIALOGUES,
    mishear_rate: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            help="The share of user acts that are misheard.",
            show_default=f"{Users.REALISTIC.mishear_rate()}, or 0 with other than realistic users",
        ),
    ] = None,
    mishearing: Annotated[
        Mishearing | None,
        typer.Option(help="The shape of those errors.", show_default=Mishearing.MEASURED.value),
    ] = None,
    language: Annotated[
        bool,
        typer.Option("--language", help="Users speak in sentences, which the understander hears."),
    ] = False,
    users: Population = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="A system or set to compare with, on the same goals."),
    ] = None,
    networks: Networks = None,
    as_json: Json = False,
) -> None:
    """Score a system or a set of models, against a scripted or a learned user."""
    if user != SCRIPTED and users is Users.REALISTIC:
        raise InputError("--user and --users realistic each say whom the system meets. Drop one.")
    if language and (mishear_rate is not None or mishearing):
        raise InputError(
            "With --language the errors are the understander's own. Drop --mishear-rate and "
            "--mishearing."
        )
    if language and (user != SCRIPTED or users is Users.AGENDA):
        raise InputError("Only realistic users speak in sentences. Drop --user and --users.")
    import numpy as np

    from ppo_tuner.cli.scoring import score
    from ppo_tuner.dialogue import evaluation
    from ppo_tuner.dialogue.worlds import open_world

    world = open_world(data).with_mishearing(mishearing or Mishearing.MEASURED)
    partner = load_user(user, world)
    # A learned user takes the agenda user's place.
    faced = Users.AGENDA if partner else users or own_users(model, data)
    goals, rate = split or world.final_split, faced.mishear_rate(mishear_rate)
    if language:
        faced, rate = Users.REALISTIC, 0.0

    def play(name: str) -> np.ndarray:
        own, system = load_system(name, world, faced, networks)
        own = _spoken(own) if language else own
        return evaluation.play(own, system, goals, dialogues, rate, partner)

    def report(verdicts: np.ndarray) -> dict[str, Any]:
        summary = evaluation.report(verdicts, world, goals, rate) | {"users": faced.value}
        spoken = {"language": True, "mishear_rate": None, "mishearing": None}
        return summary | spoken if language else summary

    show_metrics(score(model, against, play, report), as_json)
