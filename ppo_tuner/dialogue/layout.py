"""The structure of one side's features and acts, from which a policy builds its network.

Model files store only the names, so the structure is encoded in them, and read in this one place.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

_SLOT_MARK = "#"  # ends a name that stands once for each slot, before the slot's index
_USERS_DOMAIN = "user_acts.domain."


class Section(NamedTuple):
    """The features and acts that one set of weights reads and scores."""

    feature_groups: tuple[str, ...]  # the group of each feature, such as "belief"
    act_count: int
    # [feature, act]: true where the feature names the user's domain, and the act another domain.
    off_topic: np.ndarray


@dataclass(frozen=True)
class Layout:
    """The columns of one side's observations and acts. Layouts with the same names are equal.

    The shared features and acts come first. Where `per_slot` is given, they are followed by one
    such section for each slot, whose first feature says whether that slot exists.
    """

    feature_names: tuple[str, ...]
    act_names: tuple[str, ...]
    shared: Section = field(compare=False)
    per_slot: Section | None = field(compare=False)

    @property
    def can_always_speak(self) -> bool:
        """Whether it can ask for a repeat, so that silence is never its only fitting turn."""
        return "repeat" in self.act_names

    @classmethod
    def from_names(cls, features: Sequence[str], acts: Sequence[str]) -> "Layout":
        """A feature's name starts with its group, and an act's with its domain, if it has one."""
        shared, per_slot = (_section(_of(features, slot), _of(acts, slot)) for slot in ("", "0"))
        return cls(tuple(features), tuple(acts), shared, per_slot if per_slot.act_count else None)


def names_by_slot(shared: Sequence[str], per_slot: Sequence[str], slots: int) -> tuple[str, ...]:
    """Return the names of the shared features or acts, followed by those of each slot."""
    return *shared, *(f"{name}{_SLOT_MARK}{slot}" for slot in range(slots) for name in per_slot)


def feature_group(name: str) -> str:
    return name.partition(".")[0]


def _of(names: Sequence[str], slot: str) -> list[str]:
    return [name for name in names if name.partition(_SLOT_MARK)[2] == slot]


def _section(features: Sequence[str], acts: Sequence[str]) -> Section:
    topics = np.array([name.partition(_USERS_DOMAIN)[2] for name in features], str)[:, None]
    domains = np.array([name.partition(".")[0] for name in acts], str)
    off_topic = (topics != "") & (topics != domains) & (topics == domains).any(0)
    return Section(tuple(map(feature_group, features)), len(acts), off_topic)
