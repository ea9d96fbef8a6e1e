"""A training in mid-run: its model, with its plan, other networks and the optimiser's state."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from torch import nn

from ppo_tuner.dialogue.model_file import Model, describe, rebuild
from ppo_tuner.errors import InputError
from ppo_tuner.rl.adam import Adam
from ppo_tuner.storage.tensor_files import Tensors, read_tensors, reading, write_tensors

CHECKPOINT_NAME = "checkpoint.safetensors"
_OMITTED = {"algorithm": "ppo", "start": None}  # a file without these keys means this
_UNRECORDED = "dialogues", "start_weights"  # a file without these keys cannot tell


class State(NamedTuple):
    """All that a checkpoint stores of a training."""

    model: Model
    others: nn.Module  # what is trained beside the system's policy
    optimizer: Adam
    plan: dict[str, Any]  # what else must be the same when it goes on


def _tensors(state: State) -> Tensors:
    """Return the tensors that change in training. They share their memory with the state."""
    moments = {
        f"optimizer.{index}.{name}": tensor
        for index, own in enumerate(state.optimizer.state.values())
        for name, tensor in own.items()
    }
    return state.model.policy.state_dict() | state.others.state_dict(prefix="others.") | moments


def save_checkpoint(file: Path, state: State) -> None:
    write_tensors(file, describe(state.model) | state.plan, _tensors(state))


def implied_defaults(folder: Path) -> dict[str, Any]:
    """Return the defaults under which a folder's checkpoint goes on, where they are not today's.

    One that does not record `realistic_share` is of a training that met only the agenda user.
    """
    if not (file := folder / CHECKPOINT_NAME).is_file():
        return {}
    with reading(file):
        is_recorded = "realistic_share" in read_tensors(file)[0]["settings"]
    return {} if is_recorded else {"realistic_share": 0}


def restore_checkpoint(file: Path, state: State) -> Model:
    """Load it into `state`, and return the model as it was stored."""
    with reading(file):
        description, tensors = read_tensors(file)
        stored = rebuild(description, tensors)
        assumed = _OMITTED | {key: state.plan[key] for key in _UNRECORDED}
        was = assumed | description | describe(stored) | {"turns_trained": 0}
        now = describe(state.model) | state.plan | {"turns_trained": 0}
        if differing := [key for key in now if json.dumps(now[key]) != json.dumps(was[key])]:
            raise InputError(
                f"It is of an unfinished training with other {', '.join(differing)}. Repeat that "
                "command to finish it, delete the file, or choose another --out."
            )
        for name, tensor in _tensors(state).items():
            tensor.copy_(tensors[name].view_as(tensor))
        return stored
