"""An actor and a critic, chosen from `ppo_tuner.models` by the kind of observation."""

import math
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn
from torch.nn import functional

from ppo_tuner.gym_agent.settings import IMAGE, TABLE, Settings, kind_of
from ppo_tuner.models import atari, robotics, tabular
from ppo_tuner.rl.distributions import Gaussian, MaskedCategorical

_SIDES = 36, 84  # the least that the convolutions take, and the size that they were made for
_MOST_CHANNELS = 4


class Actions(nn.Module):
    """Turns the actor's outputs into a distribution [batch, part], and samples into actions."""

    def __init__(self, space: Any) -> None:
        super().__init__()
        self._space, parts = space, math.prod(space.shape)
        if isinstance(space, spaces.Box):
            self.log_std, self.size = nn.Parameter(torch.zeros(parts)), parts
            return
        counts = space.n if isinstance(space, spaces.Discrete) else getattr(space, "nvec", 2)
        options = torch.tensor(np.broadcast_to(counts, space.shape).astype(int)).reshape(-1, 1)
        self._mask = torch.arange(int(options.max())) < options
        self.size = self._mask.numel()

    def forward(self, outputs: Tensor) -> Gaussian | MaskedCategorical:
        if isinstance(self._space, spaces.Box):
            return Gaussian(outputs, self.log_std)
        return MaskedCategorical(outputs.unflatten(1, self._mask.shape), self._mask)

    def for_environment(self, chosen: Tensor) -> np.ndarray:
        space, actions = self._space, chosen.numpy().reshape(-1, *self._space.shape)
        if not isinstance(space, spaces.Box):
            return np.asarray(actions + getattr(space, "start", 0), space.dtype)
        whole = space.low.dtype.kind != "f"
        # The difference of two small integers may overflow their type.
        low, high = (end.astype(float) if whole else end for end in (space.low, space.high))
        if space.is_bounded():  # the policy works in [-1, 1]
            actions = low + (actions + 1) / 2 * (high - low)
        return np.asarray((actions.round() if whole else actions).clip(low, high), space.dtype)


class Agent(nn.Module):
    """An actor and a critic for one environment's observations and actions."""

    def __init__(self, observations: Any, actions: Any, settings: Settings) -> None:
        super().__init__()
        self.settings, self._space, self.kind = settings, observations, kind_of(observations)
        self.actions = Actions(actions)
        width, outputs = settings.hidden_size, self.actions.size
        inputs = spaces.flatdim(observations)
        self.body: nn.Module = nn.Identity()
        self.actor: nn.Module
        self.critic: nn.Module
        if self.kind == TABLE:
            self.actor = tabular.ActionValueFunction(inputs, outputs)
            self.critic = tabular.StateValueFunction(inputs)
        elif self.kind == IMAGE:
            channels, *sides = self._pictures(np.zeros((1, *observations.shape))).shape[1:]
            cells = math.prod((side - 28) // 8 for side in sides)  # what the convolutions leave
            self.body = atari.NatureFeatures(channels, width, 64 * cells)
            self.actor, self.critic = atari.NatureActor(width, outputs), atari.NatureCritic(width)
        else:
            self.actor = robotics.RoboticsActor(inputs, outputs, [width] * settings.layers)
            self.critic = robotics.RoboticsMLP(inputs, 1, [width] * settings.layers)
            self.register_buffer("centre", torch.zeros(inputs))
            self.register_buffer("spread", torch.ones(inputs))
        if settings.critic == "linear":
            self.critic = robotics.LinearValue(inputs).requires_grad_(False)

    def _pictures(self, observations: np.ndarray) -> Tensor:
        pictures = torch.tensor(observations, dtype=torch.float32) / 255
        if pictures.ndim == 3:
            pictures = pictures[:, None]
        elif pictures.shape[-1] <= _MOST_CHANNELS:
            pictures = pictures.permute(0, 3, 1, 2)
        sides = np.clip(pictures.shape[2:], *_SIDES).tolist()
        resized: Tensor = functional.interpolate(pictures, sides, mode="area")
        return resized

    def encode(self, observations: np.ndarray) -> Tensor:
        """Return a batch of observations as the networks take them."""
        if self.kind == TABLE:
            states = torch.tensor(observations - self._space.start).long()
            return functional.one_hot(states, int(self._space.n)).float()
        if self.kind == IMAGE:
            return self._pictures(observations)
        centred = torch.tensor(observations, dtype=torch.float32) - self.get_buffer("centre")
        return (centred / self.get_buffer("spread")).clamp(-10, 10)

    def forward(self, states: Tensor) -> tuple[Gaussian | MaskedCategorical, Tensor]:
        features = self.body(states)
        return self.actions(self.actor(features)), self.critic(features)[:, 0]

    @torch.no_grad()
    def act(self, observations: np.ndarray) -> np.ndarray:
        """Return the likeliest action for each observation."""
        return self.actions.for_environment(self.forward(self.encode(observations))[0].mode())
