"""The commands that train and score one dialogue policy."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from ppo_tuner.cli.common import Data, Json, new_folder, say, show_metrics
from ppo_tuner.defaults import DEFAULT_DIALOGUES, DEFAULT_TURNS, MAX_SEED
from ppo_tuner.documents import read_parameters
from ppo_tuner.errors import InputError

_CLONING_EPOCHS = 16


class Algorithm(str, Enum):
    PPO = "ppo"
    CLONE = "clone"


class Split(str, Enum):
    TRAIN = "train"
    DEV = "dev"
    TEST = "test"


def train(
    data: Data = None,
    algo: Annotated[
        Algorithm, typer.Option(help="PPO, or only cloning from the human dialogues.")
    ] = Algorithm.PPO,
    params: Annotated[
        Path | None, typer.Option(help="A JSON or YAML file of parameters, as a trial gets them.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=MAX_SEED, help="Fixes the whole run.")] = 0,
    turns: Annotated[
        int | None, typer.Option(min=1, help="PPO's budget.", show_default=f"{DEFAULT_TURNS}")
    ] = None,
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
    import torch

    from ppo_tuner.dialogue import evaluation
    from ppo_tuner.dialogue.settings import Settings
    from ppo_tuner.dialogue.training.ppo import Trainer
    from ppo_tuner.dialogue.worlds import open_world

    torch.set_num_threads(1)  # more gain nothing at this size, and would change the result
    cloning_only = algo is Algorithm.CLONE
    defaults = {"cloning_epochs": _CLONING_EPOCHS} if cloning_only else {}
    settings, world = Settings.from_parameters(parameters, **defaults), open_world(data)
    if cloning_only and (turns or not settings.cloning_epochs):
        raise InputError("--algo clone takes no --turns, and needs cloning_epochs above 0.")
    budget = 0 if cloning_only else turns or DEFAULT_TURNS
    trainer, out = Trainer(world, settings, seed, budget, device), out or new_folder("model")
    stages = [
        *([f"{settings.cloning_epochs} epochs of cloning"] if settings.cloning_epochs else []),
        *([f"{budget:,} turns of PPO"] if budget else []),
    ]
    say(f"Training on {world.origin.data}, into {out}: {', then '.join(stages)}.")
    for progress in trainer.run_into(out):
        say(str(progress))
    say(f"Saved the model in {out}.")
    summary = evaluation.evaluate(world, trainer.policy.act, "test")
    show_metrics({**summary, "turns_trained": trainer.turns, "model": str(out)}, as_json)


def evaluate(
    model: Annotated[Path, typer.Argument(help="A model's folder.")],
    data: Data = None,
    split: Annotated[
        Split, typer.Option(help="The goals: those for training, for tuning (dev), or neither.")
    ] = Split.TEST,
    dialogues: Annotated[int, typer.Option(min=1, help="How many to play.")] = DEFAULT_DIALOGUES,
    mishear_rate: Annotated[
        float, typer.Option(min=0, max=1, help="The share of user acts that are misheard.")
    ] = 0.0,
    as_json: Json = False,
) -> None:
    """Score a dialogue policy against the simulated user."""
    import torch

    from ppo_tuner.dialogue import evaluation
    from ppo_tuner.dialogue.model_file import check_fit, load_model
    from ppo_tuner.dialogue.worlds import open_world

    torch.set_num_threads(1)
    loaded, world = load_model(model), open_world(data)
    check_fit(loaded, world)
    show_metrics(
        evaluation.evaluate(world, loaded.policy.act, split.value, dialogues, mishear_rate), as_json
    )
