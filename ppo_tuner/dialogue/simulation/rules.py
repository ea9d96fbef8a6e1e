"""A system that follows rules, over the same features and masks as a learned one."""

from dataclasses import dataclass

import numpy as np

from ppo_tuner.dialogue.environment import Observation
from ppo_tuner.dialogue.schema import MAX_SLOTS
from ppo_tuner.dialogue.simulation.actions import SHARED_ACTS
from ppo_tuner.dialogue.simulation.features import SHARED_FEATURES, SLOT_FEATURES

Bits = dict[str, np.ndarray]


def by_name(obs: Observation) -> tuple[Bits, Bits]:
    """Return the shared features, each [dialogue, 1], and the slots', each [dialogue, slot]."""
    shared, slots = np.split(obs.features.astype(bool), [len(SHARED_FEATURES)], 1)
    by_slot = np.moveaxis(slots.reshape(len(slots), MAX_SLOTS, -1), 2, 0)
    now = dict(zip(SHARED_FEATURES, shared.T[..., None], strict=True))
    return now, dict(zip(SLOT_FEATURES, by_slot, strict=True))


def _any(slots: np.ndarray) -> np.ndarray:
    return np.asarray(slots.any(1, keepdims=True))


@dataclass(frozen=True)
class RulePolicy:
    """A policy that fills a form, offers a row with its searched columns, answers, and books.

    `python -m benchmarks.dialogue.services rules` chooses the settings on the dev goals.
    """

    asks_until: int = 3  # with fewer constraints it asks once for more; with 3, it always does
    asks_from: int = 2  # but only with this many matches: 2, 4 or 10
    fills_questions: bool = True  # beside a required slot, it asks for optional ones
    tells_price: bool = False  # in an offer, even if nobody can search by it
    offers_booking_early: bool = True  # with an offer or an answer, and not only after `select`
    repeats: bool = True  # when it heard nothing it says so; otherwise it goes on
    repeats_yes: bool = True  # it asks to hear a doubtful yes again, and reads nothing back
    confirms_below: float = 0.7  # while it asks for details, it confirms those below this mark

    def __call__(self, obs: Observation) -> np.ndarray:
        now, slot = by_name(obs)
        is_doubtful = now["user_acts.affirm"] & now["belief.affirmed"] & ~now["system_acts.repeat"]
        is_free = ~(now["user_acts.nothing"] & self.repeats | is_doubtful & self.repeats_yes)
        is_new = now["database.row"] & ~now["history.named"] & now["belief.searching"]

        few = now["belief.constraints.0"] & (self.asks_until > 0) | (self.asks_until > 2)
        few |= now["belief.constraints.1"] & (self.asks_until > 1)
        narrows = is_new & few & now[f"database.matches.{self.asks_from}+"] & ~now["history.asked"]
        narrows &= ~_any(slot["schema.names_row"] & slot["belief.constrained"])
        narrows |= now["belief.constraints_missing"] & self.fills_questions
        asks = (
            slot["schema.constraint"] & slot["belief.missing"] | slot["belief.unsettled"] & narrows
        )
        offers = is_free & is_new & ~_any(asks)

        has_row = offers | now["history.named"] | ~now["belief.searching"]
        asks |= slot["schema.detail"] & slot["belief.missing"] & has_row
        wanted = slot["schema.constraint"] | slot["schema.price"] & self.tells_price
        facts = wanted & offers & ~slot["history.told"] | slot["history.open"] & has_row
        facts |= (
            slot["user_acts.inform"] & slot["schema.constraint"] & ~slot["history.told"] & has_row
        )

        doubts = np.zeros_like(asks)
        if self.confirms_below:
            doubts = slot[f"belief.confidence.below.{self.confirms_below}"] & slot["schema.detail"]
            doubts &= _any(asks & slot["schema.detail"])

        is_moment = now["history.selected"] | self.offers_booking_early & _any(facts | offers)
        is_moment &= ~now["belief.declined"] & ~(now["history.booked"] & now["history.selected"])
        shared = {
            "greet": now["user_acts.greet"],
            "repeat": ~is_free,
            "offer": offers,
            "offer_intent": is_moment & has_row & ~now["user_acts.thank_you"],
            "read_back": has_row,
        }
        flags = np.concatenate([shared.get(name, is_free & False) for name in SHARED_ACTS], 1)
        slots = np.stack([facts, asks, doubts], 2).reshape(len(flags), -1)
        flags[:, 2:] &= is_free
        chosen: np.ndarray = np.concatenate([flags, slots & is_free], 1) & obs.mask
        chosen[:, SHARED_ACTS.index("req_more")] = ~chosen[:, 1:].any(1)
        return chosen
