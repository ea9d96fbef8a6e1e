"""Teaches a policy to say what people said."""

import hashlib

import torch

from ppo_tuner.dialogue.cache import Arrays, cached
from ppo_tuner.dialogue.environment import Demonstrations
from ppo_tuner.dialogue.policy import Policy

_LEARNING_RATE = 3e-3
_MINIBATCH = 128
# People vary, so few acts are likelier than not. Unweighted, the policy would say little.
_POSITIVE_WEIGHT = 3.0


def clone(policy: Policy, demonstrations: Demonstrations, epochs: int) -> None:
    """Trials that start from the same weights share one cloning, through the cache."""
    start = hashlib.sha256()
    for array in (*demonstrations, *_weights(policy).values()):
        start.update(array.tobytes())
    key = start.hexdigest(), repr(policy), policy.settings.features, epochs
    weights = cached("clone", key, lambda: _fit(policy, demonstrations, epochs))
    policy.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def _weights(policy: Policy) -> Arrays:
    return {name: tensor.cpu().numpy() for name, tensor in policy.state_dict().items()}


def _fit(policy: Policy, demonstrations: Demonstrations, epochs: int) -> Arrays:
    features, mask, chosen = map(policy.tensor, demonstrations)
    optimizer = torch.optim.Adam(policy.parameters(), _LEARNING_RATE, fused=True)
    generator = torch.Generator().manual_seed(0)
    for _ in range(epochs):
        for rows in torch.randperm(len(chosen), generator=generator).split(_MINIBATCH):
            acts, _value = policy(features[rows], mask[rows])
            optimizer.zero_grad()
            acts.cross_entropy(chosen[rows], _POSITIVE_WEIGHT).mean().backward()
            optimizer.step()
    return _weights(policy)
