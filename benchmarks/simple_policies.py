"""Policies that learn nothing, over the same observations and masks as ours."""

import numpy as np

from ppo_tuner.dialogue.worlds.multiwoz import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.scripted import Scripted


def silence(seen):
    return np.zeros_like(seen.mask)


def everything(seen):
    return seen.mask


def random_acts(seed, per_turn=3):
    random = np.random.default_rng(seed)

    def act(seen):
        chance = per_turn / np.maximum(seen.mask.sum(1, keepdims=True), 1)
        return seen.mask & (random.random(seen.mask.shape) < chance)

    return act


class Recite(Scripted):
    """MultiWOZ's script, but with every fact of the present domain in every turn."""

    def rules(self, domain, bit):
        yield from super().rules(domain, bit)
        for slot in o.members(o.COLUMNS[o.DOMAIN_NAMES.index(domain)]):
            yield f"{domain}.Inform.{o.SLOT_NAMES[slot]}", True
