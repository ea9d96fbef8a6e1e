"""A training in mid-run: its model, with the budget and the optimiser's state."""

import json
from pathlib import Path

import torch

from ppo_tuner.dialogue.model_file import (
    Model,
    describe,
    read_tensors,
    reading,
    rebuild,
    write_tensors,
)
from ppo_tuner.errors import InputError

CHECKPOINT_NAME = "checkpoint.safetensors"
_OPTIMIZER = "optimizer"


def save_checkpoint(
    file: Path, model: Model, optimizer: torch.optim.Optimizer, budget: int
) -> None:
    moments = {
        f"{_OPTIMIZER}.{index}.{name}": tensor
        for index, state in optimizer.state_dict()["state"].items()
        for name, tensor in state.items()
    }
    write_tensors(file, {**describe(model), "budget": budget}, model.policy.state_dict() | moments)


def restore_checkpoint(
    file: Path, model: Model, optimizer: torch.optim.Optimizer, budget: int
) -> int:
    """Load it into `model` and `optimizer`, and return the turns already trained."""
    with reading(file):
        description, tensors = read_tensors(file)
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for key in [key for key in tensors if key.startswith(_OPTIMIZER)]:
            _, index, name = key.split(".")
            moments.setdefault(int(index), {})[name] = tensors.pop(key)
        stored = rebuild(description, tensors)

        was = {**describe(stored), "budget": description["budget"], "turns_trained": 0}
        now = {**describe(model), "budget": budget, "turns_trained": 0}
        if differing := [key for key in now if json.dumps(now[key]) != json.dumps(was[key])]:
            raise InputError(
                f"It is of an unfinished training with other {', '.join(differing)}. Repeat that "
                "command to finish it, delete the file, or choose another --out."
            )
        _check_shapes(moments, optimizer)
        model.policy.load_state_dict(tensors)
        optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
        return stored.turns_trained


def _check_shapes(
    moments: dict[int, dict[str, torch.Tensor]], optimizer: torch.optim.Optimizer
) -> None:
    """The fused optimiser would write past a tensor that is too small."""
    for index, weights in enumerate(optimizer.param_groups[0]["params"]):
        if (
            not weights.shape
            == moments[index]["exp_avg"].shape
            == moments[index]["exp_avg_sq"].shape
        ):
            raise ValueError("the optimiser's state has the wrong shape")
