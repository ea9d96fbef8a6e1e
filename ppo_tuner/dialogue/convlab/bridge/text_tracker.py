"""The simulator's tracker, fed with states and acts in ConvLab-2's text format."""

import copy
from itertools import groupby

import numpy as np

from ppo_tuner.common.mishearing import Mishearing
from ppo_tuner.dialogue.convlab.basic.text_tracker import BeliefState, TextActs, code_belief
from ppo_tuner.dialogue.convlab.bridge import turns
from ppo_tuner.dialogue.convlab.bridge.batch import read_users, write_systems
from ppo_tuner.dialogue.convlab.simulator.codec import code_label, read_acts
from ppo_tuner.dialogue.convlab.simulator.dialogues import DIALOGUE
from ppo_tuner.dialogue.convlab.simulator.turn import MAX_ACTS, states_a_fact
from ppo_tuner.dialogue.data.multiwoz import ontology as o
from ppo_tuner.dialogue.data.multiwoz.dataset import MultiWoz
from ppo_tuner.dialogue.data.multiwoz.services import PLACE_OF, naming
from ppo_tuner.dialogue.data.multiwoz.values import DONT_CARE, EMPTY
from ppo_tuner.dialogue.environment import Step
from ppo_tuner.dialogue.schema import NOTHING
from ppo_tuner.dialogue.simulation import dialogues as loop
from ppo_tuner.dialogue.simulation.actions import ACT_NAMES
from ppo_tuner.dialogue.simulation.batch import scene_of
from ppo_tuner.dialogue.simulation.error_table import error_table
from ppo_tuner.dialogue.simulation.frame import INTENTS
from ppo_tuner.dialogue.simulation.records import SYSTEM_TURN
from ppo_tuner.dialogue.simulation.views import View

_ONLY = np.zeros(1, np.int64)
_ERRORS = error_table(Mishearing.UNIFORM)  # of which a rate of 0 draws none
_REPLIES = {"affirm": turns.AFFIRM, "negate": turns.NEGATE, "reqalts": turns.REQUEST_ALTS}
_BY_INTENT = {o.GREET: "greet", o.BYE: "req_more", o.REQUEST_MORE: "req_more", o.BOOK: "read_back"}
_BY_SLOT = {o.REF: "read_back", o.NO_SLOT: "offer_intent", o.CHOICE: "inform_count"}

_Act = tuple[int, int, int, int]  # a domain, an intent, a slot and a value


class BridgedTextTracker:
    """What the system knows at one point of a dialogue. It is immutable: `after` makes the next.

    Every value is certain, so there is nothing to confirm.
    """

    def __init__(self, dataset: MultiWoz, view: View | None) -> None:
        """Make the tracker of a dialogue in which nobody has spoken yet."""
        self._bridge, stage = turns.make_bridge(dataset, dataset.without_goals())
        self._corpus, self._lexicon, self._view = stage.corpus, dataset.lexicon, view
        self._dialogues, self._states = np.zeros(1, loop.DIALOGUE), np.zeros(1, loop.STATE)
        self._dialogues["phase"] = SYSTEM_TURN
        for name in INTENTS:
            self._states["frames"][name] = NOTHING
        self._hosts_belief = code_belief(self._lexicon, {})
        self._look()

    def _look(self) -> None:
        self._scene = scene_of(self._corpus.intents, self._dialogues, self._states)
        self.obs = self._view.observe(self._scene) if self._view else self._scene.obs

    def after(
        self, system: TextActs, user: TextActs, belief_state: BeliefState
    ) -> "BridgedTextTracker":
        """Return the tracker as it is after these two turns."""
        later = copy.copy(self)
        later._states, theirs = self._having_said(self._full_bits(system))
        later._hosts_belief = code_belief(self._lexicon, belief_state)
        acts, said = self._user_acts(user, later._hosts_belief), theirs[0]["user_turn"]
        if len(acts) > MAX_ACTS:
            raise ValueError(f"A turn has {len(acts)} acts; the most is {MAX_ACTS}.")
        for part in _by_domain(acts):
            said["count"], said["items"][: len(part)] = len(part), part
            read_users(self._bridge, self._corpus, theirs, later._states, _ONLY)
            loop.hear_users(self._corpus, _ERRORS, self._dialogues, later._states, _ONLY)
            loop.track_users(self._corpus, self._dialogues, later._states, _ONLY)
        later._look()
        return later

    def lexicalise(self, chosen: np.ndarray) -> list[list[str]]:
        """Return the chosen acts with their values, less those that the mask forbids."""
        if chosen.shape != self.obs.mask[0].shape:
            count = self.obs.mask.size
            raise ValueError(f"The acts have shape {chosen.shape}; give {count} bits.")
        full = self.obs.mask & chosen
        full = self._view.full_acts(full, self._scene) if self._view else full
        return read_acts(self._lexicon, self._having_said(full)[1][0]["system_turn"])

    def nearest_bits(self, acts: TextActs) -> np.ndarray:
        """Return a reply to this state as bits. Acts with no like among ours are left out."""
        full = self._full_bits(acts)
        bits: np.ndarray = (self._view.own_acts(full, self._scene) if self._view else full)[0]
        return bits

    def _having_said(self, full: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        states, theirs, intents = self._states.copy(), np.zeros(1, DIALOGUE), self._corpus.intents
        loop.play_systems(intents, states, _ONLY, np.ascontiguousarray(full), Step.blank(1))
        write_systems(self._bridge, self._corpus, theirs, states, _ONLY)
        return states, theirs

    def _full_bits(self, acts: TextActs) -> np.ndarray:
        labels = filter(None, (code_label(*act[:3]) for act in acts))
        names = {name for label in labels for name in self._nearest_names(*label)}
        if "req_more" in names and self._scene.obs.features[0, 0]:  # nothing was heard
            names = {"repeat"}
        return np.array([[name in names for name in ACT_NAMES]])

    def _nearest_names(self, about: int, intent: int, slot: int) -> list[str]:
        domain = int(self._scene.services[0])
        if about not in (domain, o.BOOKING, o.GENERAL):
            return []
        if intent in _BY_INTENT:
            return [_BY_INTENT[intent]]
        if intent == o.REQUEST:
            return [f"request#{PLACE_OF[domain, slot]}"]
        if not states_a_fact(intent):
            return []
        if slot in naming(domain)[:1]:
            return ["offer"]
        nearest = _BY_SLOT.get(slot, f"inform#{PLACE_OF[domain, slot]}")
        return [nearest, "read_back"] if domain == o.TAXI else [nearest]

    def _user_acts(self, user: TextActs, belief: np.ndarray) -> list[_Act]:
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


def _by_domain(acts: list[_Act]) -> list[list[_Act]]:
    """The tracker takes one service at a time. Acts of no domain go with the last."""
    order = {act[0]: nth for nth, act in enumerate(acts) if act[0] < o.DOMAINS}
    last = max(order.values(), default=0)

    def place(act: _Act) -> int:
        return order.get(act[0], last)

    return [[*part] for _, part in groupby(sorted(acts, key=place), place)] or [[]]
