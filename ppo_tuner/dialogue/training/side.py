"""One side of the dialogue while it learns."""

import copy
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from ppo_tuner.dialogue.environment import SYSTEM, World
from ppo_tuner.dialogue.policy import Policy, make_policy
from ppo_tuner.dialogue.settings import FEATURE_GROUPS, NetworkSettings
from ppo_tuner.dialogue.training.rollout import Turns
from ppo_tuner.rl.ppo import Scores


def new_policy(world: World, settings: NetworkSettings, role: str) -> Policy:
    """Return an untrained policy for one side. `features` limits only what the system sees."""
    own = settings if role == SYSTEM else settings.model_copy(update={"features": FEATURE_GROUPS})
    return make_policy(own, world.layout(role))


class Anchor(NamedTuple):
    """A policy as it was before PPO, and the price of straying from it."""

    policy: Policy
    coefficient: float

    @classmethod
    def at(cls, policy: Policy, coefficient: float) -> "Anchor | None":
        return cls(copy.deepcopy(policy), coefficient) if coefficient else None


def scorer(policy: Policy, anchor: Anchor | None, turns: Turns) -> Callable[[Tensor], Scores]:
    """Return the scoring function for `ppo_update`, whose rows count through time and dialogues."""
    columns = [policy.tensor(column).flatten(0, 1) for column in turns[:3]]
    with torch.no_grad():
        anchored = anchor.policy.outputs(columns[0])[0] if anchor else None

    def score(rows: Tensor) -> Scores:
        features, mask, chosen = (column.index_select(0, rows) for column in columns)
        acts, value = policy(features, mask)
        scores = Scores(acts.log_prob(chosen), acts.entropy(), value)
        if anchor is None or anchored is None:
            return scores
        return scores._replace(penalty=anchor.coefficient * acts.divergence(anchored[rows]).mean())

    return score
