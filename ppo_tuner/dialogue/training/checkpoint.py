"""A training in mid-run: its model, with its plan, other networks and the optimiser's state."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from torch import nn

from ppo_tuner.dialogue import own_code
from ppo_tuner.dialogue.environment import Origin
from ppo_tuner.dialogue.model_file import Card, Model, card_of, describe
from ppo_tuner.dialogue.training.migrations import keep_mishearing, record_plan
from ppo_tuner.errors import InputError
from ppo_tuner.rl.adam import Adam
from ppo_tuner.storage.tensor_files import Tensors, read_tensors, reading, write_tensors

CHECKPOINT_NAME = "checkpoint.safetensors"


class State(NamedTuple):
    """All that a checkpoint stores of a training."""

    model: Model
    others: nn.Module  # what is trained beside the system's policy
    optimizer: Adam
    plan: dict[str, Any]  # what else must be the same when it goes on
    unset: tuple[str, ...]  # what its command left to the defaults: parameters, turns and users


def _tensors(state: State) -> Tensors:
    """Return the tensors that change in training. They share their memory with the state."""
    moments = {
        f"optimizer.{index}.{name}": tensor
        for index, own in enumerate(state.optimizer.state.values())
        for name, tensor in own.items()
    }
    return state.model.policy.state_dict() | state.others.state_dict(prefix="others.") | moments


def save_checkpoint(file: Path, state: State) -> None:
    description = describe(state.model) | {"plan": state.plan, "unset": state.unset}
    write_tensors(file, description, _tensors(state))


def _read(file: Path) -> tuple[Card, dict[str, Any], Tensors]:
    description, tensors = read_tensors(file)
    model = card_of(description)
    if description["format"] == 1:
        description = record_plan(description, model)
    elif description["format"] == 2:
        description = keep_mishearing(description)
    return model, description, tensors


def stored_card(folder: Path) -> Card | None:
    """Return what the checkpoint in `folder` says of its model, if there is one."""
    if not (file := folder / CHECKPOINT_NAME).is_file():
        return None
    with reading(file):
        return _read(file)[0]


def stored_defaults(folder: Path, algorithm: str, origin: Origin) -> dict[str, Any]:
    """Return the values that such a training, unfinished in `folder`, took by default.

    With them its command finishes it, whatever the defaults have become since. Code is named only
    by the command.
    """
    if not (file := folder / CHECKPOINT_NAME).is_file():
        return {}
    with reading(file):
        model, description, _ = _read(file)
        plan = description["plan"]
        if plan["algorithm"] != algorithm or not model.origin.has_data_of(origin):
            return {}
        values = model.settings.to_parameters() | {"turns": plan["budget"], "users": model.users}
        return {key: values[key] for key in description["unset"] if key not in own_code.PARAMETERS}


def restore_checkpoint(file: Path, state: State) -> Card:
    """Load it into `state`, and return what it says of its model."""
    with reading(file):
        stored, description, tensors = _read(file)
        was, now = describe(stored), describe(state.model)
        keys = ["settings", "features", "acts", "origin", "seed", *description["plan"]]
        was, now = was | description["plan"], now | state.plan
        if stored.origin.has_data_of(state.model.origin):
            keys.remove("origin")
        if differing := [key for key in keys if json.dumps(now[key]) != json.dumps(was[key])]:
            raise InputError(
                f"It is of an unfinished training with other {', '.join(differing)}. Repeat that "
                "command to finish it, delete the file, or choose another --out."
            )
        for name, tensor in _tensors(state).items():
            tensor.copy_(tensors[name].view_as(tensor))
        return stored
