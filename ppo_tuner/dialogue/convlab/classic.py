"""The 340 state bits and 209 acts that ConvLab-2's own weights were trained on."""

from collections import Counter

import numpy as np
from numpy.typing import ArrayLike

from ppo_tuner.dialogue.convlab.basic.lookup import Lookup
from ppo_tuner.dialogue.convlab.basic.text_tracker import TextActs
from ppo_tuner.dialogue.convlab.vectors import State, acts_in
from ppo_tuner.dialogue.convlab.world import ConvLabWorld
from ppo_tuner.errors import InputError

_SEARCHED = ("attraction", "restaurant", "train", "hotel")
_BELIEF_ORDER = {
    "attraction": ("type", "name", "area"),
    "restaurant": ("food", "pricerange", "name", "area"),
    "train": ("leaveAt", "destination", "day", "arriveBy", "departure"),
    "hotel": ("name", "area", "parking", "pricerange", "stars", "internet", "type"),
    "taxi": ("leaveAt", "destination", "departure", "arriveBy"),
    "hospital": ("department",),
}
_COUNT_BANDS = 6


def _vocabulary(world: ConvLabWorld, name: str) -> dict[str, int]:
    if (source := world.dataset.source) is None or name not in source:
        raise InputError(
            f"ConvLab-2's own weights need MultiWOZ with its {name}. Get it with "
            "`ppo-tuner data fetch multiwoz`, and name the folder in PPO_TUNER_DATA."
        )
    names = source.read(name, limit=1).decode("utf-8-sig", "replace").split()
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
    """The `Vector` for ConvLab-2's own weights. Its acts are those of the data's vocabularies."""

    def __init__(self, world: ConvLabWorld) -> None:
        self._world = world
        self._system_acts = _vocabulary(world, "sys_da_voc.txt")
        self._user_acts = _vocabulary(world, "usr_da_voc.txt")
        self.da_dim = len(self._system_acts)
        self.restart()
        self.state_dim = len(self.state_vectorize({"belief_state": {}}))

    def restart(self) -> None:
        self._lookup = Lookup(self._world.db, self._world.lexicon)

    def end_turn(self, said: TextActs) -> None:
        """The state itself holds the last turn."""

    def state_vectorize(self, state: State) -> np.ndarray:
        beliefs, user = state["belief_state"], acts_in(state, "user_action")
        self._lookup.follow(user, beliefs)
        counts = [min(self._lookup.count(domain), _COUNT_BANDS - 1) for domain in _SEARCHED]

        def holds(domain: str, part: str, slot: str) -> bool:
            return bool(beliefs.get(domain, {}).get(part, {}).get(slot))

        parts: list[ArrayLike] = [
            _bits(user, self._user_acts),
            _bits(acts_in(state, "system_action"), self._system_acts),
            [holds(domain, "semi", s) for domain, slots in _BELIEF_ORDER.items() for s in slots],
            [holds(domain, "book", "booked") for domain in _SEARCHED],
            *(np.arange(_COUNT_BANDS) == count for count in counts),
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
                label = intent, domain, slot
                value = self._lookup.value(label, int(ending)) if ending.isdigit() else ending
                acts.append([*label, value])
        return acts
