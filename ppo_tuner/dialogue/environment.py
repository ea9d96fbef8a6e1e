"""All that trainers and evaluation see of a world."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

# Disjoint sets of goals: for training, for tuning, and for final scores.
SPLITS = ("train", "dev", "test")

# How one dialogue went. A rate is NaN where the goal leaves it undefined.
VERDICT = np.dtype(
    [
        ("success", np.bool_),
        ("clean_success", np.bool_),
        ("complete", np.bool_),
        ("book_rate", np.float64),
        ("inform_precision", np.float64),
        ("inform_recall", np.float64),
        ("inform_f1", np.float64),
        ("turns", np.int64),  # of both sides
        ("system_turns", np.int64),  # that the user heard
        ("system_acts", np.int64),
        ("groups", np.int64),  # one bit for each of `World.group_names`
    ],
    align=True,
)


class Observation(NamedTuple):
    features: np.ndarray  # [dialogue, feature], of booleans
    mask: np.ndarray  # [dialogue, act], true where the act is possible


class Step(NamedTuple):
    """What one turn led to in each dialogue. Trainers make their rewards from it."""

    ended: np.ndarray
    verdicts: np.ndarray  # of VERDICT; zeros unless ended
    progress: np.ndarray  # parts of the goal that this turn achieved
    slips: np.ndarray  # mistakes that this turn made


class Demonstrations(NamedTuple):
    """System turns of people. Each is [turn, ...], of booleans."""

    features: np.ndarray
    mask: np.ndarray
    chosen: np.ndarray


class Environment(Protocol):
    """A batch of dialogues, seen by the side that is learning. The calls alternate."""

    def observe(self, keep: np.ndarray | None = None) -> Observation:
        """Look at every dialogue, after replacing those that have ended with new ones.

        Where `keep` is true an ended dialogue stays, and `step` passes over it.
        """

    def step(self, chosen: np.ndarray) -> Step:
        """Say the acts that are true in `chosen` [dialogue, act], and hear the replies."""


@dataclass(frozen=True)
class Origin:
    """What a model was trained on."""

    simulator: str
    simulator_version: int
    data: str
    fingerprint: str


class World(Protocol):
    origin: Origin
    feature_names: tuple[str, ...]
    act_names: tuple[str, ...]
    group_names: tuple[str, ...]

    def environment(self, split: str, seeds: np.ndarray, mishear_rate: float = 0.0) -> Environment:
        """One dialogue at a time for each seed, which fixes that place's goals."""

    def demonstrations(self) -> Demonstrations:
        """Raises InputError if the data holds no human dialogues."""


def dialogue_seeds(seed: int | list[int], count: int) -> np.ndarray:
    """Seeds for `count` places. A longer list starts with the shorter one."""
    return np.random.SeedSequence(seed).generate_state(count, np.uint64)
