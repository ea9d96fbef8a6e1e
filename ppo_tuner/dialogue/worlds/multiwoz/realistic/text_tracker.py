"""The full layout's tracker, fed with states and acts in ConvLab-2's text format."""

import copy

import numpy as np

from ppo_tuner.dialogue.compiled import entry
from ppo_tuner.dialogue.worlds.batch import blank_observation
from ppo_tuner.dialogue.worlds.confidence import CERTAIN
from ppo_tuner.dialogue.worlds.multiwoz.codec import code_label, read_acts
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.data.database import NO_ROW, Database
from ppo_tuner.dialogue.worlds.multiwoz.data.values import DONT_CARE, EMPTY, Lexicon
from ppo_tuner.dialogue.worlds.multiwoz.realistic import dialogues as loop
from ppo_tuner.dialogue.worlds.multiwoz.realistic import vocabulary as v
from ppo_tuner.dialogue.worlds.multiwoz.realistic.actions import ACT_NAMES, slot_act
from ppo_tuner.dialogue.worlds.multiwoz.realistic.bridges import simplify
from ppo_tuner.dialogue.worlds.multiwoz.realistic.features import LAYOUT
from ppo_tuner.dialogue.worlds.multiwoz.system.text_tracker import (
    BeliefState,
    TextActs,
    code_belief,
)
from ppo_tuner.dialogue.worlds.multiwoz.turn import ACTS, MAX_ACTS, states_a_fact

_ONLY = np.zeros(1, np.int64)
# Users' intents for which MultiWOZ has no label, but a host's NLU may.
_REPLIES = {"affirm": v.AFFIRM, "negate": v.NEGATE, "reqalts": v.REQUEST_ALTS}
_BY_INTENT = {o.GREET: "greet", o.BYE: "goodbye", o.NO_OFFER: "no_offer", o.NO_BOOK: "cancel"}


@entry
def _simplify(states: np.ndarray, turns: np.ndarray) -> None:
    simplify(states[0].tracker, states[0].said, turns[0])


class FullTextTracker:
    """What the system knows at one point of a dialogue. It is immutable: `after` makes the next.

    Every value is certain, so there is nothing to confirm.
    """

    def __init__(self, db: Database, lexicon: Lexicon) -> None:
        """Make the tracker of a dialogue in which nobody has spoken yet."""
        self._db, self._lexicon = db, lexicon
        self._states = np.zeros(1, loop.STATE)
        self._hosts_belief = code_belief(lexicon, {})
        self.obs = blank_observation(LAYOUT, 1)
        loop.start_trackers(db, self._states, _ONLY)

    def after(
        self, system: TextActs, user: TextActs, belief_state: BeliefState
    ) -> "FullTextTracker":
        """Return the tracker as it is after these two turns."""
        later = copy.copy(self)
        later._states = self._having_said(self.nearest_bits(system))
        later._hosts_belief = code_belief(self._lexicon, belief_state)
        acts, heard = self._user_acts(user, later._hosts_belief), later._states[0]["heard"]
        if len(acts) > MAX_ACTS:
            raise ValueError(f"A turn has {len(acts)} acts; the most is {MAX_ACTS}.")
        heard["acts"]["count"], heard["confidences"] = len(acts), CERTAIN
        heard["acts"]["items"][: len(acts)] = acts
        loop.track_person(self._db, later._states)
        later.obs = blank_observation(LAYOUT, 1)
        loop.show_systems(later._states, later.obs)
        return later

    def lexicalise(self, chosen: np.ndarray) -> list[list[str]]:
        """Return the chosen acts with their values, less those that the mask forbids."""
        if chosen.shape != (len(ACT_NAMES),):
            raise ValueError(f"The acts have shape {chosen.shape}; give {len(ACT_NAMES)} bits.")
        turns = np.zeros(1, ACTS)
        _simplify(self._having_said(chosen), turns)
        return read_acts(self._lexicon, turns[0])

    def nearest_bits(self, acts: TextActs) -> np.ndarray:
        """Return a reply to this state as bits. Acts with no like among ours are left out."""
        names = {self._nearest_name(*act) for act in acts}
        return np.array([name in names for name in ACT_NAMES])

    def _having_said(self, chosen: np.ndarray) -> np.ndarray:
        states = self._states.copy()
        loop.play_systems(self._db, states, _ONLY, self.obs.mask & chosen)
        return states

    def _nearest_name(self, intent: str, domain: str, slot: str, value: str) -> str | None:
        label, tracker = code_label(intent, domain, slot), self._states[0]["tracker"]
        if label is None:
            return None
        (about, kind, column), topic = label, int(tracker["domain"])
        if kind == o.REQUEST_MORE:
            return "req_more" if tracker["user_intents"] else "repeat"
        if about not in (topic, o.BOOKING, o.GENERAL):
            return None
        if kind in _BY_INTENT:
            return _BY_INTENT[kind]
        if column == o.REF or kind == o.BOOK:
            return "book"
        if kind == o.REQUEST:
            return slot_act("request", topic, column)
        if not states_a_fact(kind):
            return None
        if column in (o.NO_SLOT, o.CHOICE):
            return "inform_count" if column == o.CHOICE else "offer_booking"
        is_new = column == v.NAME_SLOT[topic] and self._names_another_row(topic, value)
        return "offer_next" if is_new else slot_act("inform", topic, column)

    def _names_another_row(self, domain: int, name: str) -> bool:
        tracker = self._states[0]["tracker"]
        row = tracker["row"][domain]
        if row == NO_ROW or tracker["matches"][domain] < 2:
            return False
        present = self._db.cells[self._db.start[domain] + row, v.NAME_SLOT[domain]]
        return bool(self._lexicon.code(str(name)) != present)

    def _user_acts(self, user: TextActs, belief: np.ndarray) -> list[tuple[int, int, int, int]]:
        """Code the user's turn. The host has the last word on each value that it has changed.

        It may correct spellings, or read text. Its older values are left out, since it keeps the
        details of a booking that the user has given up.
        """
        changes = {
            (domain, o.INFORM, slot): int(belief[domain, slot]) or DONT_CARE
            for domain, slot in np.argwhere(belief != self._hosts_belief).tolist()
        }
        acts = []
        for intent, domain, slot, text in user:
            reply = _REPLIES.get(intent.lower())
            label = (o.GENERAL, reply, o.NO_SLOT) if reply else code_label(intent, domain, slot)
            if label:
                is_believed = label[0] < o.DOMAINS and belief[label[0], label[2]] != EMPTY
                value = belief[label[0], label[2]] if is_believed else self._lexicon.code(str(text))
                acts.append((*label, int(value)))
                changes.pop(label, None)
        # The last act sets the topic.
        return [(*label, value) for label, value in changes.items()] + acts
