"""The commands that train and score one dialogue policy."""

from pathlib import Path
from typing import Annotated

import typer

from ppo_tuner.cli.common import (
    SCRIPTED,
    Data,
    Json,
    Split,
    System,
    learned,
    new_folder,
    say,
    show_metrics,
)
from ppo_tuner.common.defaults import DEFAULT_DIALOGUES, DEFAULT_TURNS, MAX_SEED, Algorithm
from ppo_tuner.common.settings import no_effect
from ppo_tuner.errors import InputError
from ppo_tuner.storage.documents import read_parameters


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
        int | None, typer.Option(min=1, help="PPO's budget.", show_default=f"{DEFAULT_TURNS}")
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

    from ppo_tuner.dialogue import evaluation
    from ppo_tuner.dialogue.environment import USER
    from ppo_tuner.dialogue.training.algorithms import (
        ALGORITHMS,
        ONLY_CLONING,
        idle_parameters,
        read_settings,
    )
    from ppo_tuner.dialogue.worlds import open_world

    torch.set_num_threads(1)  # more gain nothing at this size, and would change the result
    name = "clone" if clone_only and algo is not Algorithm.MADPL else algo.value
    world = open_world(data)
    settings = read_settings(name, world, parameters, start)
    budget, out = 0 if clone_only else turns or DEFAULT_TURNS, out or new_folder("model")
    trainer = ALGORITHMS[name].trainer(world, settings, seed, budget, device, processes, start)
    epochs = 0 if start else settings.cloning_epochs
    stages = [f"{epochs} epochs of cloning"] * bool(epochs)
    stages += [f"{budget:,} turns of {'MADPL' if name == 'madpl' else 'PPO'}"] * bool(budget)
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
    for progress in trainer.run_into(out):
        say(str(progress))
    say(f"Saved the model in {out}.")
    system, split = trainer.policy.act, world.final_split
    summary = evaluation.evaluate(world, system, split)
    if user := trainer.models().get(USER):
        verdicts = evaluation.play(world, system, split, DEFAULT_DIALOGUES, user=user.policy.act)
        summary["self_play"] = evaluation.means(verdicts)
        say(f"Success with its own user: {verdicts['success'].mean():.3f}. With the scripted one:")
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
        float, typer.Option(min=0, max=1, help="The share of user acts that are misheard.")
    ] = 0.0,
    as_json: Json = False,
) -> None:
    """Score a system, learned or scripted, against a user of either kind."""
    from ppo_tuner.dialogue import evaluation
    from ppo_tuner.dialogue.environment import SYSTEM, USER
    from ppo_tuner.dialogue.worlds import open_world

    world = open_world(data)
    system, partner = learned(model, world, SYSTEM), learned(user, world, USER)
    act, split = system or world.scripted_system(), split or world.final_split
    summary = evaluation.evaluate(world, act, split, dialogues, mishear_rate, partner)
    show_metrics(summary, as_json)
