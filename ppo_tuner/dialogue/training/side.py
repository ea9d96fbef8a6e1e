"""One side of the dialogue while it learns."""

import copy
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from ppo_tuner.dialogue.environment import SYSTEM, World
from ppo_tuner.dialogue.own_code import BUILTIN
from ppo_tuner.dialogue.policy import Policy, make_policy
from ppo_tuner.dialogue.settings import FEATURE_GROUPS, NetworkSettings
from ppo_tuner.dialogue.training.rollout import Turns
from ppo_tuner.rl.bernoulli import bernoulli_sums
from ppo_tuner.rl.distributions import MaskedBernoulli
from ppo_tuner.rl.ppo import Scores


def new_policy(world: World, settings: NetworkSettings, role: str) -> Policy:
    """Return an untrained policy for one side. `features` and `network` are only the system's."""
    usual = {"features": FEATURE_GROUPS, "network": BUILTIN}
    own = settings if role == SYSTEM else settings.model_copy(update=usual)
    return make_policy(own, world.layout(role))


class Anchor(NamedTuple):
    """A policy as it was before PPO, and the price of straying from it."""

    policy: Policy
    coefficient: float

    @classmethod
    def at(cls, policy: Policy, coefficient: float) -> "Anchor | None":
        return cls(copy.deepcopy(policy), coefficient) if coefficient else None


def scorer(
    policy: Policy, anchor: Anchor | None, turns: Turns, saturation_coef: float
) -> Callable[[Tensor], Scores]:
    """Return the scoring function for `ppo_update`, whose rows count through time and dialogues."""
    columns = [policy.tensor(column).flatten(0, 1) for column in turns[:3]]
    with torch.no_grad():
        anchored = anchor.policy.outputs(columns[0])[0] if anchor else None

    def score(rows: Tensor) -> Scores:
        features, mask, chosen = (column.index_select(0, rows) for column in columns)
        logits, value = policy.outputs(features)
        log_prob, entropy, saturation = bernoulli_sums(logits, mask=mask, chosen=chosen)
        penalty = saturation_coef * saturation.mean() if saturation_coef else 0.0
        if anchor is not None and anchored is not None:
            divergence = MaskedBernoulli(logits, mask).divergence(anchored[rows])
            penalty += anchor.coefficient * divergence.mean()
        return Scores(log_prob, entropy, value, penalty)

    return score
