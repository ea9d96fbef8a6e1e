"""A system that follows rules, over the same features and masks as a learned one."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ppo_tuner.dialogue.convlab.basic.actions import ACT_NAMES
from ppo_tuner.dialogue.convlab.basic.features import FEATURE_NAMES
from ppo_tuner.dialogue.data.multiwoz import ontology as o
from ppo_tuner.dialogue.environment import Observation

_FEATURES = {name: column for column, name in enumerate(FEATURE_NAMES)}
_ACTS = {name: column for column, name in enumerate(ACT_NAMES)}


class RulePolicy:
    """A policy that answers requests, names the venue, books on details, and asks again."""

    def rules(self, domain: str, bit: Callable[[str], np.ndarray]) -> Iterator[tuple[str, Any]]:
        """Yield acts by name, and where each is wanted. A name that the world lacks is false."""
        unmatched = {slot: bit(f"database.unmatched.{domain}.{slot}") for slot in o.SLOT_NAMES}
        for slot in o.SLOT_NAMES:
            yield f"{domain}.Inform.{slot}", bit(f"user_acts.requested.{domain}.{slot}")
            yield f"{domain}.Request.{slot}", unmatched[slot]
        yield f"{domain}.NoOffer.none", sum(unmatched.values()) == 0
        yield f"{domain}.Inform.name", ~bit(f"history.told.{domain}.name")
        for detail in o.members(o.DETAILS[o.DOMAIN_NAMES.index(domain)]):
            yield "booking.Book.ref", bit(f"user_acts.informed.{domain}.{o.SLOT_NAMES[detail]}")

    def __call__(self, obs: Observation) -> np.ndarray:
        chosen, never = np.zeros_like(obs.mask), np.zeros(len(obs.mask), bool)

        def bit(name: str) -> np.ndarray:
            return obs.features[:, _FEATURES[name]] > 0 if name in _FEATURES else never

        for domain in o.DOMAIN_NAMES[: o.DOMAINS]:
            for name, wanted in self.rules(domain, bit):
                if name in _ACTS:
                    chosen[:, _ACTS[name]] |= wanted & bit(f"user_acts.domain.{domain}")
        chosen &= obs.mask
        chosen[:, _ACTS["general.reqmore.none"]] = ~chosen.any(1)
        return chosen
