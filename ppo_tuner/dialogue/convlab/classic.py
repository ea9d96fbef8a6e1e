"""The 340 state bits and 209 acts that ConvLab-2's own weights were trained on."""

from collections import Counter

import numpy as np
from numpy.typing import ArrayLike

from ppo_tuner.dialogue.convlab.vectors import State, acts_in
from ppo_tuner.dialogue.worlds.compiled import entry
from ppo_tuner.dialogue.worlds.multiwoz import database
from ppo_tuner.dialogue.worlds.multiwoz import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.codec import code_label
from ppo_tuner.dialogue.worlds.multiwoz.listener import TextActs, code_belief
from ppo_tuner.dialogue.worlds.multiwoz.values import EMPTY, FIRST_REF
from ppo_tuner.dialogue.worlds.multiwoz.world import MultiWozWorld
from ppo_tuner.errors import InputError

_count_matches, _next_match = entry(database.count_matches), entry(database.next_match)

_SEARCHED = (o.ATTRACTION, o.RESTAURANT, o.TRAIN, o.HOTEL)
_BELIEF_ORDER = {
    "attraction": ("type", "name", "area"),
    "restaurant": ("food", "pricerange", "name", "area"),
    "train": ("leaveAt", "destination", "day", "arriveBy", "departure"),
    "hotel": ("name", "area", "parking", "pricerange", "stars", "internet", "type"),
    "taxi": ("leaveAt", "destination", "departure", "arriveBy"),
    "hospital": ("department",),
}
_COUNT_BANDS = 6


def _vocabulary(world: MultiWozWorld, name: str) -> dict[str, int]:
    if world.source is None or name not in world.source:
        raise InputError(
            f"ConvLab-2's own weights need MultiWOZ with its {name}. Get it with "
            "`ppo-tuner data fetch multiwoz`, and name the folder in PPO_TUNER_DATA."
        )
    names = world.source.read(name, limit=1).decode("utf-8-sig", "replace").split()
    return {act: index for index, act in enumerate(names)}


def _bits(acts: TextActs, vocabulary: dict[str, int]) -> np.ndarray:
    """An act's name ends in its number among the turn's acts of that kind."""
    bits, counts = np.zeros(len(vocabulary), np.float32), Counter[str]()
    for intent, domain, slot, _ in acts:
        kind = f"{domain}-{intent}-{slot}"
        counts[kind] += 1
        ending = "?" if intent == "Request" else "none" if slot == "none" else counts[kind]
        if (index := vocabulary.get(f"{kind}-{ending}")) is not None:
            bits[index] = 1
    return bits


class ClassicVector:
    def __init__(self, world: MultiWozWorld) -> None:
        self._world = world
        self._system_acts = _vocabulary(world, "sys_da_voc.txt")
        self._user_acts = _vocabulary(world, "usr_da_voc.txt")
        self.da_dim = len(self._system_acts)
        self.restart()
        self.state_dim = len(self.state_vectorize({"belief_state": {}}))

    def restart(self) -> None:
        self._topic = o.NO_DOMAIN
        self._belief = code_belief(self._world.lexicon, {})

    def end_turn(self, said: TextActs) -> None:
        """The state itself holds the last turn."""

    def state_vectorize(self, state: State) -> np.ndarray:
        beliefs, user = state["belief_state"], acts_in(state, "user_action")
        self._belief = code_belief(self._world.lexicon, beliefs)
        for intent, domain, _, _ in user:
            label = code_label(intent, domain, "none")
            if label and label[0] in _SEARCHED:
                self._topic = label[0]

        def holds(domain: str, part: str, slot: str) -> bool:
            return bool(beliefs.get(domain, {}).get(part, {}).get(slot))

        parts: list[ArrayLike] = [
            _bits(user, self._user_acts),
            _bits(acts_in(state, "system_action"), self._system_acts),
            [holds(domain, "semi", s) for domain, slots in _BELIEF_ORDER.items() for s in slots],
            [holds(o.DOMAIN_NAMES[domain], "book", "booked") for domain in _SEARCHED],
            *(np.arange(_COUNT_BANDS) == min(self._count(d), _COUNT_BANDS - 1) for d in _SEARCHED),
            [bool(state.get("terminated"))],
        ]
        return np.concatenate(parts, dtype=np.float32)

    def action_vectorize(self, action: TextActs) -> np.ndarray:
        return _bits(action, self._system_acts)

    def action_devectorize(self, action_vec: np.ndarray) -> list[list[str]]:
        acts = []
        for name, bit in zip(self._system_acts, action_vec, strict=True):
            if bit > 0.5:
                domain, intent, slot, ending = name.split("-")
                label = code_label(intent, domain, slot)
                value = self._value(*label, int(ending)) if label and ending.isdigit() else ending
                acts.append([intent, domain, slot, value])
        return acts

    def _count(self, domain: int) -> int:
        return _count_matches(self._world.db, domain, self._belief[domain])

    def _value(self, domain: int, intent: int, slot: int, nth: int) -> str:
        """The slot's value in the nth matching row."""
        db, lexicon = self._world.db, self._world.lexicon
        if domain == o.BOOKING:
            if self._topic == o.NO_DOMAIN:
                return str(nth)
            domain = self._topic
            slot = o.DURATION if (domain, slot) == (o.TRAIN, o.TIME) else slot
        if intent in (o.NO_OFFER, o.NO_BOOK):
            return lexicon.text(self._belief[domain, slot])
        if slot == o.CHOICE:
            return str(self._count(domain))
        row = database.NO_ROW
        for _ in range(nth):
            row = _next_match(db, domain, self._belief[domain], row)
            if row == database.NO_ROW:
                return "none"
        if slot == o.REF and domain != o.ATTRACTION:
            return lexicon.text(FIRST_REF + row)
        value = database.cell(db, domain, row, slot)
        return "none" if value == EMPTY else lexicon.text(value)
