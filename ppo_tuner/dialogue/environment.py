"""All that trainers and evaluation see of a world."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

# Disjoint sets of goals: for training, for tuning, and for final scores.
SPLITS = ("train", "dev", "test")
LOGGED = "logged"  # for a duet: the training goals that the logged dialogues themselves had
SYSTEM, USER = "system", "user"
# Ends the name of a feature or act that stands once for each slot, before the slot's place.
SLOT_MARK = "#"

# A clean success has at least this inform F1, and in no turn more acts.
CLEAN_F1, MOST_CLEAN_ACTS = 0.8, 6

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
        # Only in a duet:
        ("goal_voiced", np.bool_),  # the user said all that it wanted
        ("voiced_met", np.bool_),  # the system did all that the user said
    ],
    align=True,
)


class Observation(NamedTuple):
    features: np.ndarray  # [dialogue, feature], of booleans
    mask: np.ndarray  # [dialogue, act], true where the act is possible


Actor = Callable[[Observation], np.ndarray]


class Step(NamedTuple):
    """What one turn led to in each dialogue. Trainers make their rewards from it."""

    ended: np.ndarray
    verdicts: np.ndarray  # of VERDICT; zeros unless ended
    progress: np.ndarray  # parts of the goal that this turn achieved
    slips: np.ndarray  # mistakes that this turn made
    lapses: np.ndarray  # in a duet, the speaker's own faults: requests ignored or made too soon

    @classmethod
    def blank(cls, size: int) -> "Step":
        return cls(np.zeros(size, bool), np.zeros(size, VERDICT), *np.zeros((3, size), np.float32))


class Demonstrations(NamedTuple):
    """One side's turns in logged dialogues. Each is [turn, ...], of booleans."""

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


class Restartable(Environment, Protocol):
    """An environment whose dialogues can be given up before they end."""

    def restart(self, places: np.ndarray, seeds: np.ndarray) -> None:
        """End the dialogues at these indices without a verdict, and give each place a new seed."""


class Duet(NamedTuple):
    """One batch of dialogues, seen by both sides. The user opens each, and ends it.

    Where it is not a side's turn, its mask is all false and its `step` does nothing.
    Only the user's `observe` replaces ended dialogues.
    """

    user: Environment
    system: Environment


@dataclass(frozen=True)
class Origin:
    """What a model was trained on."""

    simulator: str
    simulator_version: int
    data: str
    fingerprint: str


class World(Protocol):
    origin: Origin
    feature_names: tuple[str, ...]  # the system's
    act_names: tuple[str, ...]
    user_feature_names: tuple[str, ...]
    user_act_names: tuple[str, ...]
    group_names: tuple[str, ...]
    tuning_split: str
    final_split: str

    @property
    def cloning_epochs(self) -> int:
        """How many passes over its logs suit a cloning."""

    def environment(self, split: str, seeds: np.ndarray, mishear_rate: float = 0.0) -> Restartable:
        """The system's side, facing the scripted user.

        One dialogue at a time for each seed, which fixes that place's goals.
        """

    def duet(self, split: str, seeds: np.ndarray, mishear_rate: float = 0.0) -> Duet:
        """The same, with the user's acts left to the caller."""

    def scripted_system(self) -> Actor: ...

    def demonstrations(self, role: str = SYSTEM) -> Demonstrations:
        """Raises InputError if the data holds no dialogues."""

    def training_fingerprint(self, with_demonstrations: bool) -> str | None:
        """Return a digest of any data that a training reads, and whose content `origin` omits."""


def vocabulary(world: World, role: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names of a side's features and acts."""
    if role == SYSTEM:
        return world.feature_names, world.act_names
    return world.user_feature_names, world.user_act_names


def check_acts(chosen: np.ndarray, size: int, acts: int) -> None:
    """Kernels check no bounds."""
    if chosen.shape != (size, acts):
        raise ValueError(f"Acts have shape {chosen.shape}; give {(size, acts)}.")


def dialogue_seeds(seed: int | list[int], count: int) -> np.ndarray:
    """Seeds for `count` places. A longer list starts with the shorter one."""
    return np.random.SeedSequence(seed).generate_state(count, np.uint64)
