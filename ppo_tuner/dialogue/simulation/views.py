"""How a policy of another layout acts on the full layout's tracker."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ppo_tuner.dialogue.environment import Observation
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.dialogue.simulation.actions import ACT_NAMES
from ppo_tuner.dialogue.simulation.features import LAYOUT
from ppo_tuner.dialogue.simulation.frame import FRAME
from ppo_tuner.dialogue.simulation.rules import by_name
from ppo_tuner.dialogue.simulation.sides import blank_observation
from ppo_tuner.dialogue.turn import OFFER

_NO_ACT = len(ACT_NAMES)  # a spare column
_FACTS = np.char.startswith(ACT_NAMES, "inform#")


class Scene(NamedTuple):
    """What the tracker knows of some dialogues."""

    obs: Observation  # in the full layout
    frames: np.ndarray  # of the services under discussion
    services: np.ndarray  # their numbers, or any where none has come up

    @classmethod
    def blank(cls) -> "Scene":
        return cls(blank_observation(LAYOUT, 1), np.zeros(1, FRAME), np.zeros(1, np.int64))


class View(ABC):
    """Another layout, with the conversions from and to the full one."""

    reads_back_in_part = False  # it names only the values that it doubts
    offers_by_name = False  # its simulated users could tell from that whether a row fits

    def __init__(self, layout: Layout, meanings: Sequence[Mapping[str, Sequence[str]]]) -> None:
        """`meanings` has, for each service or for all, the full acts that an act stands for.

        The first of those is its nearest, and a second comes with it.
        """
        self.layout = layout
        self._columns = np.full((len(meanings), len(layout.act_names), 2), _NO_ACT)
        for columns, own in zip(self._columns, meanings, strict=True):
            for act, names in own.items():
                columns[layout.act_names.index(act), : len(names)] = [*map(ACT_NAMES.index, names)]

    @abstractmethod
    def observe(self, scene: Scene) -> Observation:
        """Return what a policy of this layout sees."""

    def can_follow(self, scene: Scene) -> bool:
        """Say whether the layout has words for one dialogue's turn. If not, rules serve it."""
        return True

    def full_acts(self, chosen: np.ndarray, scene: Scene) -> np.ndarray:
        dialogues, acts = chosen.nonzero()
        full = np.zeros((len(chosen), _NO_ACT + 1), bool)
        services = scene.services[dialogues] % len(self._columns)
        full[dialogues[:, None], self._columns[services, acts]] = True
        return full[:, :_NO_ACT]

    def simulated_acts(self, chosen: np.ndarray, scene: Scene) -> np.ndarray:
        """Return `full_acts`, with what today's simulated users must hear of an offer."""
        full = self.full_acts(chosen, scene)
        if self.offers_by_name:
            now, slot = by_name(scene.obs)
            is_new = full[:, [OFFER]] & ~now["history.named"]
            full[:, _FACTS] |= is_new & slot["schema.constraint"] & slot["belief.constrained"]
        return full

    def own_acts(self, full: np.ndarray, scene: Scene) -> np.ndarray:
        """Return the acts whose nearest is among `full`, which may be a turn or a mask."""
        nearest = self._columns[scene.services % len(self._columns), :, 0]
        return np.take_along_axis(np.pad(full, ((0, 0), (0, 1))), nearest, 1)
