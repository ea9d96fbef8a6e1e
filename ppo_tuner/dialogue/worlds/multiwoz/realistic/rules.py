"""A system that follows rules, over the same features and masks as a learned one."""

from dataclasses import dataclass

import numpy as np

from ppo_tuner.dialogue.environment import MOST_CLEAN_ACTS, Observation
from ppo_tuner.dialogue.worlds.habits import MOST_ANSWERS
from ppo_tuner.dialogue.worlds.multiwoz.realistic.actions import MAX_SLOTS, SHARED_ACTS, SLOT_ACTS
from ppo_tuner.dialogue.worlds.multiwoz.realistic.features import SHARED_FEATURES, SLOT_FEATURES


class _Turn:
    """A batch's features and acts by name. Shared ones are [dialogue, 1], and a slot's wider."""

    def __init__(self, obs: Observation) -> None:
        self.chosen = np.zeros_like(obs.mask)
        self._mask = obs.mask
        self._shared, slots = np.split(obs.features.astype(bool), [len(SHARED_FEATURES)], 1)
        self._slots = slots.reshape(len(slots), MAX_SLOTS, -1)

    def bit(self, name: str) -> np.ndarray:
        return self._shared[:, [SHARED_FEATURES.index(name)]]

    def slots(self, name: str) -> np.ndarray:
        return self._slots[..., SLOT_FEATURES.index(name)]

    def below(self, mark: float) -> np.ndarray:
        """Return the slots whose confidence is below a mark, or none for 0."""
        if not mark:
            return np.zeros(self._slots.shape[:2], bool)
        return self.slots(f"belief.confidence.below.{mark}")

    def say(self, act: str, wanted: np.ndarray, most: int = MOST_CLEAN_ACTS) -> np.ndarray:
        """Add an act where it is wanted, possible and has room, and return where that is."""
        if act in SHARED_ACTS:
            columns = np.array([SHARED_ACTS.index(act)])
        else:
            columns = (
                len(SHARED_ACTS) + SLOT_ACTS.index(act) + len(SLOT_ACTS) * np.arange(MAX_SLOTS)
            )
        said = wanted & self._mask[:, columns] & ~self.chosen[:, columns]
        room = np.minimum(MOST_CLEAN_ACTS - self.chosen.sum(1, keepdims=True), most)
        said &= said.cumsum(1) <= room
        self.chosen[:, columns] |= said
        return _any(said)

    def is_empty(self) -> np.ndarray:
        return ~_any(self.chosen)


def _any(slots: np.ndarray) -> np.ndarray:
    return np.asarray(slots.any(1, keepdims=True))


@dataclass(frozen=True)
class RulePolicy:
    """A policy that fills a form, confirms what it doubts, and then offers, answers and books.

    The thresholds are among `confidence.MARKS`, or 0 for never. `benchmarks/rule_thresholds.py`
    chooses the settings on the dev goals.
    """

    confirm_constraints_below: float = 0.0
    confirm_details_below: float = 0.97  # a taxi's route counts as details
    asks_until: int = 2  # with fewer constraints it asks once for more; with 3, it always does

    def __call__(self, obs: Observation) -> np.ndarray:
        turn = _Turn(obs)
        turn.say("repeat", turn.bit("user_acts.nothing"))
        turn.say("goodbye", turn.bit("user_acts.thank_you") & ~turn.bit("user_acts.inform"))
        is_free = turn.is_empty()
        turn.say("greet", turn.bit("user_acts.greet"))
        turn.say("cancel", is_free & turn.bit("belief.declined"))
        doubts = self._doubts(turn)
        is_clear = is_free & ~self._clarify_search(turn, is_free, doubts)
        is_named = self._describe(turn, is_clear)
        self._book(turn, is_clear & is_named & turn.bit("belief.wants_booking"), doubts)
        turn.say("req_more", turn.is_empty())
        return turn.chosen

    def _doubts(self, turn: _Turn) -> np.ndarray:
        is_binding = turn.slots("slot.detail") | turn.bit("user_acts.topic.taxi")
        strict = turn.below(self.confirm_details_below)
        lax = turn.below(self.confirm_constraints_below) & ~turn.bit("history.named")
        is_moot = turn.slots("belief.dontcare") | turn.slots("belief.affirmed")
        return np.asarray(np.where(is_binding, strict, lax) & ~is_moot)

    def _clarify_search(self, turn: _Turn, is_free: np.ndarray, doubts: np.ndarray) -> np.ndarray:
        """Settle the constraints, and return where that leaves no row to speak of yet."""
        bit, slots = turn.bit, turn.slots
        searched = is_free & slots("slot.constraint")
        unusable = slots("belief.refused") | (
            slots("database.unmatched") & bit("system_acts.no_offer")
        )
        needed = searched & (slots("belief.missing") | unusable)
        few = bit("belief.constraints.0") | (bit("belief.constraints.1") & (self.asks_until > 1))
        few |= self.asks_until > 2
        is_vague = few & bit("database.matches.2+") & ~bit("history.asked") & ~bit("history.named")
        is_vague &= ~bit("user_acts.topic.hospital") & ~_any(needed)
        narrowing = searched & is_vague & ~slots("belief.filled") & ~slots("slot.names_row")
        asks = turn.say("request", needed | narrowing, MOST_ANSWERS)
        confirms = turn.say("confirm", searched & doubts & ~needed)
        return np.asarray(asks | confirms | turn.say("no_offer", is_free & ~asks & ~confirms))

    def _describe(self, turn: _Turn, is_clear: np.ndarray) -> np.ndarray:
        """Offer a row and answer questions. Return where the user has heard the row named."""
        bit, slots = turn.bit, turn.slots
        wants_other = is_clear & bit("history.wants_other")
        moves_on = turn.say("offer_next", wants_other)
        turn.say("inform_count", wants_other & ~moves_on)
        is_any_ward = bit("user_acts.topic.hospital") & bit("belief.constraints.0")
        is_unnamed = ~bit("history.named") & ~(is_any_ward & bit("history.open"))
        name = slots("slot.names_row") & (is_unnamed | slots("history.open"))
        names = turn.say("inform", is_clear & ~moves_on & name)
        turn.say("inform", is_clear & slots("history.open") & ~slots("slot.names_row"))
        # A user may turn down a row that is new to it, so none is booked in the same breath.
        return np.asarray(bit("history.named") & ~moves_on & ~names)

    def _book(self, turn: _Turn, is_due: np.ndarray, doubts: np.ndarray) -> None:
        details = is_due & turn.slots("slot.detail") & ~turn.bit("history.settled")
        asks = turn.say("request", details & turn.slots("belief.missing"), MOST_ANSWERS)
        confirms = turn.say("confirm", details & doubts)
        turn.say("book", is_due & ~asks & ~confirms & ~_any(details & doubts))
