"""Our tracker, fed with states and acts in ConvLab-2's text format."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from ppo_tuner.dialogue.compiled import Record, entry
from ppo_tuner.dialogue.convlab.basic.actions import ACT_NAMES, pack_acts, write_mask, write_turn
from ppo_tuner.dialogue.convlab.basic.features import LAYOUT, write_features
from ppo_tuner.dialogue.convlab.basic.tracker import (
    TRACKER,
    believe,
    search,
    start_tracker,
    track_system,
    track_user,
)
from ppo_tuner.dialogue.convlab.simulator.codec import nearest_bits, read_acts, write_acts
from ppo_tuner.dialogue.convlab.simulator.turn import ACTS
from ppo_tuner.dialogue.data.multiwoz.database import Database
from ppo_tuner.dialogue.data.multiwoz.ontology import (
    CONSTRAINTS,
    DETAILS,
    DOMAIN_NAMES,
    DOMAINS,
    SLOT_NAMES,
    SLOTS,
    members,
)
from ppo_tuner.dialogue.data.multiwoz.values import Lexicon
from ppo_tuner.dialogue.environment import Observation
from ppo_tuner.dialogue.simulation.sides import blank_observation

TextActs: TypeAlias = Sequence[Sequence[str]]
BeliefState: TypeAlias = Mapping[str, Mapping[str, Mapping[str, Any]]]

_STATE = np.dtype([("tracker", TRACKER), ("system_turn", ACTS), ("user_turn", ACTS)], align=True)
_BELIEVED = [
    {SLOT_NAMES[slot]: slot for slot in members(slots)}
    for slots in (CONSTRAINTS | DETAILS)[:DOMAINS]
]


def code_belief(lexicon: Lexicon, belief_state: BeliefState) -> np.ndarray:
    belief = np.zeros((DOMAINS, SLOTS), np.int32)
    for domain, slots in enumerate(_BELIEVED):
        for part in belief_state.get(DOMAIN_NAMES[domain], {}).values():
            for name, text in part.items():
                if text and name in slots:
                    belief[domain, slots[name]] = lexicon.code(str(text))
    return belief


@entry
def _follow(db: Database, state: Record, belief: np.ndarray, obs: Observation) -> None:
    tracker = state.tracker
    if tracker.turns == 0:
        start_tracker(db, tracker)
    track_system(tracker, state.system_turn)
    track_user(db, tracker, state.user_turn)
    # The outside tracker has the last word: it may correct spellings, or read text.
    for domain in range(DOMAINS):
        changed = False
        for slot in range(SLOTS):
            if tracker.belief[domain, slot] != belief[domain, slot]:
                believe(db, tracker, domain, slot, belief[domain, slot])
                changed = True
        if changed:
            search(db, tracker, domain)
    write_features(tracker, obs.features[0])
    write_mask(tracker, obs.mask[0])


@entry
def _lexicalise(db: Database, state: Record, packed: np.ndarray) -> None:
    write_turn(db, state.tracker, packed, state.system_turn)


class TextTracker:
    """What the system knows at one point of a dialogue. It is immutable: `after` makes the next."""

    def __init__(self, db: Database, lexicon: Lexicon) -> None:
        """Make the tracker of a dialogue in which nobody has spoken yet."""
        self._db, self._lexicon = db, lexicon
        self._state = np.zeros(1, _STATE)
        self.obs = blank_observation(LAYOUT, 1)

    def after(self, system: TextActs, user: TextActs, belief_state: BeliefState) -> "TextTracker":
        """Return the tracker as it is after these two turns."""
        later = TextTracker(self._db, self._lexicon)
        state = later._state[0]
        state["tracker"] = self._state[0]["tracker"]
        write_acts(self._lexicon, system, state["system_turn"])
        write_acts(self._lexicon, user, state["user_turn"])
        _follow(self._db, state, code_belief(self._lexicon, belief_state), later.obs)
        return later

    def lexicalise(self, chosen: np.ndarray) -> list[list[str]]:
        """Return the chosen acts with their values, less those that the mask forbids."""
        if chosen.shape != (len(ACT_NAMES),):
            raise ValueError(f"The acts have shape {chosen.shape}; give {len(ACT_NAMES)} bits.")
        _lexicalise(self._db, self._state[0], pack_acts(chosen))
        return read_acts(self._lexicon, self._state[0]["system_turn"])

    def nearest_bits(self, acts: TextActs) -> np.ndarray:
        """Return a reply to this state as bits. Acts with no like among ours are left out."""
        return nearest_bits(acts)
