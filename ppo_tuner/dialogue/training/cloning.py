"""Teaches a policy to say what people said."""

import hashlib

import numpy as np
import torch

from ppo_tuner.dialogue.environment import Demonstrations
from ppo_tuner.dialogue.policy import Policy
from ppo_tuner.rl.adam import Adam
from ppo_tuner.storage.cache import Arrays, cached

_LEARNING_RATE = 3e-3
_MINIBATCH = 128
_RAREST = 0.001  # of turns


def clone(policy: Policy, demonstrations: Demonstrations, epochs: int, weight: float) -> None:
    """Fit a policy to logged turns. Trials that start alike share one cloning, by the cache.

    `weight` is that of the acts that were said. People vary, so few acts are likelier than
    not: with a weight of 1, the policy's likeliest turn would say little.
    """
    if policy.settings.own_network:  # its code may have changed, which no key would show
        _fit(policy, demonstrations, epochs, weight)
        return
    start = hashlib.sha256()
    for array in (*demonstrations, *_weights(policy).values()):
        start.update(np.ascontiguousarray(array).data)
    key = start.hexdigest(), repr(policy), policy.settings.features, epochs, weight
    weights = cached("clone", key, lambda: _fit(policy, demonstrations, epochs, weight))
    policy.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def _weights(policy: Policy) -> Arrays:
    return {name: tensor.cpu().numpy() for name, tensor in policy.state_dict().items()}


def _fit(policy: Policy, demonstrations: Demonstrations, epochs: int, weight: float) -> Arrays:
    features, mask, chosen = map(policy.tensor, demonstrations)
    # Logs say nothing of acts that they hardly hold. Driven to 0, PPO could never try those.
    mask = mask & (chosen.sum(0) >= _RAREST * len(chosen))
    optimizer = Adam(policy.parameters(), rate=_LEARNING_RATE, eps=1e-8)
    generator = torch.Generator().manual_seed(0)
    for _ in range(epochs):
        for rows in torch.randperm(len(chosen), generator=generator).split(_MINIBATCH):
            acts, _value = policy(features[rows], mask[rows])
            optimizer.zero_grad()
            acts.cross_entropy(chosen[rows], weight).mean().backward()
            optimizer.step()
    return _weights(policy)
