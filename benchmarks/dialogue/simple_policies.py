"""Policies that learn nothing, over the same observations and masks as ours."""

import numpy as np

from ppo_tuner.dialogue.convlab.basic.rules import RulePolicy
from ppo_tuner.dialogue.data.multiwoz import ontology as o


def silence(obs):
    return np.zeros_like(obs.mask)


def everything(obs):
    return obs.mask


def random_acts(seed, per_turn=3):
    random = np.random.default_rng(seed)

    def act(obs):
        prob = per_turn / np.maximum(obs.mask.sum(1, keepdims=True), 1)
        return obs.mask & (random.random(obs.mask.shape) < prob)

    return act


class Recite(RulePolicy):
    """MultiWOZ's script, but with every fact of the present domain in every turn."""

    def rules(self, domain, bit):
        yield from super().rules(domain, bit)
        for slot in o.members(o.COLUMNS[o.DOMAIN_NAMES.index(domain)]):
            yield f"{domain}.Inform.{o.SLOT_NAMES[slot]}", True
