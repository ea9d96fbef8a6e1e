"""The commands that train and score one dialogue policy."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from ppo_tuner.cli.common import Data, Json, new_folder, say, show_metrics
from ppo_tuner.dialogue.defaults import DEFAULT_DIALOGUES, DEFAULT_TURNS, MAX_SEED
from ppo_tuner.errors import InputError
from ppo_tuner.files import make_folder, read_document

_REPORTS = 10


class Algorithm(str, Enum):
    PPO = "ppo"


class Split(str, Enum):
    TRAIN = "train"
    DEV = "dev"
    TEST = "test"


def train(
    data: Data = None,
    algo: Annotated[Algorithm, typer.Option(help="How to train.")] = Algorithm.PPO,
    params: Annotated[
        Path | None, typer.Option(help="A JSON or YAML file of parameters, as a trial gets them.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=MAX_SEED, help="Fixes the whole run.")] = 0,
    turns: Annotated[int, typer.Option(min=1, help="The training budget.")] = DEFAULT_TURNS,
    out: Annotated[
        Path | None, typer.Option(help="The model's folder. By default a new one in runs/.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Train one dialogue policy, and score it on the test goals."""
    parameters = read_document(params) if params else {}
    if not isinstance(parameters, dict):
        raise InputError(f'{params} must hold a dictionary, such as {{"learning_rate": 0.001}}.')
    import torch

    from ppo_tuner.dialogue import evaluation
    from ppo_tuner.dialogue.model_file import save_model
    from ppo_tuner.dialogue.settings import Settings
    from ppo_tuner.dialogue.training.ppo import Trainer
    from ppo_tuner.dialogue.worlds import open_world

    torch.set_num_threads(1)  # more gain nothing at this size, and would change the result
    settings, world = Settings.from_parameters(parameters), open_world(data)
    out = out or new_folder("model")
    make_folder(out)
    say(f"Training by {algo.name} on {world.origin.data} for {turns:,} turns.")
    trainer = Trainer(world, settings, seed, turns)
    for progress in trainer.run(_REPORTS):
        say(str(progress))
    save_model(trainer.model(), out)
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
    show_metrics(evaluation.evaluate(world, loaded.policy.act, split.value, dialogues), as_json)
