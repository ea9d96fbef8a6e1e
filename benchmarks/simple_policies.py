"""Policies that learn nothing, over the same observations and masks as ours."""

import numpy as np

from ppo_tuner.dialogue.worlds.multiwoz import ontology as o

DOMAINS = o.DOMAIN_NAMES[: o.DOMAINS]


def silence(seen):
    return np.zeros_like(seen.mask)


def random_acts(seed, per_turn=3):
    random = np.random.default_rng(seed)

    def act(seen):
        chance = per_turn / seen.mask.sum(1, keepdims=True)
        return seen.mask & (random.random(seen.mask.shape) < chance)

    return act


class Rules:
    """Reads features and sets acts by name; a name that the world lacks is false."""

    def __init__(self, world):
        self.features = {name: column for column, name in enumerate(world.feature_names)}
        self.acts = {name: column for column, name in enumerate(world.act_names)}

    def __call__(self, seen):
        chosen = np.zeros_like(seen.mask)

        def bit(name):
            column = self.features.get(name)
            return (
                seen.features[:, column] > 0 if column is not None else np.zeros(len(chosen), bool)
            )

        for domain in DOMAINS:
            for name, wanted in self.rules(domain, bit):
                if name in self.acts:
                    chosen[:, self.acts[name]] |= wanted & bit(f"user_acts.domain.{domain}")
        chosen &= seen.mask
        chosen[:, self.acts["general.reqmore.none"]] = ~chosen.any(1)
        return chosen


class Scripted(Rules):
    """Answer what is asked, name the venue, book on booking details, and mend bad values."""

    def rules(self, domain, bit):
        for slot in o.SLOT_NAMES:
            yield f"{domain}.Inform.{slot}", bit(f"user_acts.requested.{domain}.{slot}")
            yield f"{domain}.Request.{slot}", bit(f"database.unmatched.{domain}.{slot}")
        unmatched = sum(bit(f"database.unmatched.{domain}.{slot}") for slot in o.SLOT_NAMES)
        yield f"{domain}.NoOffer.none", unmatched == 0
        yield f"{domain}.Inform.name", ~bit(f"history.told.{domain}.name")
        yield "booking.Book.ref", bit(f"user_acts.informed.{domain}.people")


class Recite(Scripted):
    """The script, but with every fact of the present domain in every turn."""

    def rules(self, domain, bit):
        yield from super().rules(domain, bit)
        for slot in o.members(o.COLUMNS[DOMAINS.index(domain)]):
            yield f"{domain}.Inform.{o.SLOT_NAMES[slot]}", True
