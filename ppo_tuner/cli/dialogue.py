"""The commands that train and score one dialogue policy."""

from pathlib import Path
from typing import Annotated

import typer

from ppo_tuner.cli.common import (
    Data,
    Json,
    Networks,
    Population,
    Split,
    System,
    load_system,
    load_user,
    new_folder,
    own_users,
    say,
    show_metrics,
)
from ppo_tuner.common.defaults import (
    DEFAULT_DIALOGUES,
    DEFAULT_TURNS,
    MAX_SEED,
    SCRIPTED,
    Algorithm,
    Users,
)
from ppo_tuner.common.settings import no_effect
from ppo_tuner.errors import InputError
from ppo_tuner.storage.documents import read_parameters

_CURVE_DIALOGUES = 200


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
    """Train one dialogue policy, and score it on the test goals.

    If it is interrupted, the same command with the same --out goes on from a checkpoint.
    """
    parameters = read_parameters(params) if params else {}
    clone_only |= algo is Algorithm.CLONE
    if clone_only and (turns or start):
        raise InputError("Cloning alone takes no --turns and no --start.")
    import torch

    from ppo_tuner.dialogue import evaluation, own_code
    from ppo_tuner.dialogue.environment import USER
    from ppo_tuner.dialogue.training.algorithms import ONLY_CLONING, idle_parameters, make_trainer
    from ppo_tuner.dialogue.worlds import open_world

    parameters = own_code.with_flags(parameters, reward=reward, network=network)
    if own_code.named_in(parameters):
        own_code.look_in(Path())
    torch.set_num_threads(1)  # more gain nothing at this size, and would change the result
    name = "clone" if clone_only and algo is not Algorithm.MADPL else algo.value
    world = open_world(data)
    out = out or new_folder("model")
    trainer = make_trainer(
        name,
        world,
        parameters,
        out,
        seed=seed,
        turns=0 if clone_only else turns,
        users=users,
        device=device,
        processes=processes,
        start=start,
    )
    users, epochs = trainer.users, 0 if start else trainer.settings.cloning_epochs
    stages = [f"{epochs} epochs of cloning"] if epochs else []
    if trainer.budget:
        stages.append(f"{trainer.budget:,} turns of {'MADPL' if name == 'madpl' else 'PPO'}")
    if not stages:
        raise InputError("--clone-only needs cloning_epochs above 0.")
    if epochs and data is None:
        world.demonstrations()  # says how to get some, before a folder is made
    idle = idle_parameters(name, parameters, start, clone_only)
    if clone_only and processes > 1:
        idle["--processes"] = ONLY_CLONING
    if idle:
        say(f"Warning: {no_effect(idle)}")
    say(f"Training on {world.origin.data}, into {out}: {', then '.join(stages)}.")
    scored, rate = world.with_users(users.share, trainer.policy.layout), users.mishear_rate()
    for progress in trainer.run_into(
        out, lambda act: evaluation.play(scored, act, "train", _CURVE_DIALOGUES, rate)
    ):
        say(f"{progress}  {trainer.curve[-1]}")
    say(f"Saved the model in {out}.")
    system, split = trainer.policy.act, world.final_split
    summary = evaluation.evaluate(scored, system, split, mishear_rate=rate)
    summary |= {"users": users.value, "curve": [point._asdict() for point in trainer.curve]}
    if user := trainer.models().get(USER):
        paired = world.with_users(0, trainer.policy.layout)
        verdicts = evaluation.play(paired, system, split, DEFAULT_DIALOGUES, user=user.policy.act)
        summary["self_play"] = evaluation.means(verdicts)
        say(f"Success with its own user: {verdicts['success'].mean():.3f}. With scripted ones:")
    show_metrics({**summary, "turns_trained": trainer.turns, "model": str(out)}, as_json)


def evaluate(
    model: System,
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
    users: Population = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="A system to compare with, on the same dialogues."),
    ] = None,
    networks: Networks = None,
    as_json: Json = False,
) -> None:
    """Score a system, learned or scripted, against a user of either kind."""
    if user != SCRIPTED and users is Users.REALISTIC:
        raise InputError("--user and --users realistic each say whom the system meets. Drop one.")
    from ppo_tuner.dialogue import evaluation
    from ppo_tuner.dialogue.worlds import open_world

    world = open_world(data)
    partner = load_user(user, world)
    # A learned user takes the agenda user's place.
    users = Users.AGENDA if partner else users or own_users(model, data)
    names = [model] if against is None else [model, against]
    systems = [load_system(name, world, users, networks) for name in names]
    split, rate = split or world.final_split, users.mishear_rate(mishear_rate)
    ours, *others = (evaluation.play(*each, split, dialogues, rate, partner) for each in systems)
    summary = evaluation.report(ours, world, split, rate) | {"users": users.value}
    for theirs in others:
        difference = evaluation.paired_difference(ours, theirs)
        summary["against"] = {
            "model": against,
            **evaluation.means(theirs),
            "difference": difference,
        }
    show_metrics(summary, as_json)
