"""The two shapes of policy behind `PPO`, and their `.mdl` files."""

import io
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ppo_tuner.dialogue.model_file import Model, Networks, describe, rebuild
from ppo_tuner.rl.distributions import MaskedBernoulli
from ppo_tuner.rl.seeding import seeded
from ppo_tuner.storage.files import write_atomically
from ppo_tuner.storage.tensor_files import KEY, Tensors, reading


class Perceptron(nn.Module):
    """ConvLab-2's shape for both policy and value, with its names for the weights."""

    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.inputs, self.outputs = inputs, outputs
        self.net = nn.Sequential(
            nn.Linear(inputs, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, outputs),
        )

    def forward(self, states: Tensor) -> Tensor:
        outputs: Tensor = self.net(states)
        return outputs

    @classmethod
    def from_weights(cls, weights: Tensors) -> "Perceptron":
        width, inputs = weights["net.0.weight"].shape
        with seeded(0):
            network = cls(inputs, width, len(weights["net.4.weight"]))
        network.load_state_dict(weights)
        return network


class ClassicActor(nn.Module):
    """A policy with ConvLab-2's own weights, which has no mask."""

    def __init__(self, network: Perceptron) -> None:
        super().__init__()
        self.network = network

    def forward(self, states: Tensor) -> MaskedBernoulli:
        logits = self.network(states)
        return MaskedBernoulli(logits, torch.ones_like(logits, dtype=torch.bool))

    def contents(self, turns: int) -> dict[str, Any]:
        return self.network.state_dict()


class TrackedActor(nn.Module):
    """One of our policies, over states that end in their mask."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model, self.network = model, model.policy

    def forward(self, states: Tensor) -> MaskedBernoulli:
        size = len(self.network.layout.feature_names)
        acts: MaskedBernoulli = self.network(states[..., :size] > 0.5, states[..., size:] > 0.5)[0]
        return acts

    def contents(self, turns: int) -> dict[str, Any]:
        """Return what its `.mdl` file holds, with `turns` trained since it was loaded."""
        model = replace(self.model, turns_trained=self.model.turns_trained + turns)
        return {**self.network.state_dict(), KEY: json.dumps(describe(model))}


Actor = ClassicActor | TrackedActor


def write_mdl(file: Path, contents: dict[str, Any]) -> None:
    buffer = io.BytesIO()
    torch.save(contents, buffer)
    write_atomically(file, buffer.getvalue())


def _unpickle(content: bytes) -> dict[str, Any]:
    try:
        return dict(torch.load(io.BytesIO(content), map_location="cpu", weights_only=True))
    except Exception:  # torch's own message advises loading it unsafely
        raise ValueError("it is cut short, or holds more than weights") from None


def read_actor(content: bytes, name: str, networks: Networks) -> Actor:
    with reading(name):
        weights = _unpickle(content)
        if KEY in weights:
            return TrackedActor(rebuild(json.loads(weights.pop(KEY)), weights, networks))
        return ClassicActor(Perceptron.from_weights(weights))


def read_critic(content: bytes, name: str) -> Perceptron:
    with reading(name):
        return Perceptron.from_weights(_unpickle(content))
