"""The interfaces through which trainers and evaluation see a world."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ppo_tuner.common.mishearing import Mishearing
from ppo_tuner.dialogue.acts import Act, Task
from ppo_tuner.dialogue.layout import Layout
from ppo_tuner.errors import InputError

# Raise it when a change to the goals, a user, a tracker or a judge changes a policy's scores.
SIMULATOR_VERSION = 2

# Disjoint sets of goals: for training, for tuning, and for final scores.
SPLITS = ("train", "dev", "test")
LOGGED = "logged"  # with two agents: the training goals that the logged dialogues themselves had
SYSTEM, USER = "system", "user"
TOWN = "the built-in town"  # the data of whoever names none

# A clean success has at least this inform F1, and in no turn more acts.
CLEAN_F1, MOST_CLEAN_ACTS = 0.8, 6

Rates = float | np.ndarray  # one for all dialogues of a batch, or one for each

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
        # Only with a learned user:
        ("goal_voiced", np.bool_),  # the user said all that it wanted
        ("voiced_met", np.bool_),  # the system did all that the user said
        # Only with a realistic user:
        ("wrong_booking", np.bool_),  # one was made that the user did not want, or not so
        ("out_of_patience", np.bool_),
    ],
    align=True,
)


class Observation(NamedTuple):
    """What one side sees of each dialogue in a batch, and which acts it can choose."""

    features: np.ndarray  # [dialogue, feature], of booleans
    mask: np.ndarray  # [dialogue, act], true where the act is possible


# A policy as a function. It returns [dialogue, act], true for each act that it says.
Actor = Callable[[Observation], np.ndarray]


class Step(NamedTuple):
    """What one turn led to in each dialogue. Trainers make their rewards from it."""

    ended: np.ndarray
    verdicts: np.ndarray  # of VERDICT; zeros unless ended
    progress: np.ndarray  # parts of the goal that this turn achieved
    mistakes: np.ndarray  # mistakes that this turn made
    role_errors: np.ndarray  # with a learned user: requests ignored, or made too soon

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


class Simulation(Environment, Protocol):
    """The system's environment with a scripted user. Its dialogues can be read, and given up."""

    def restart(self, indices: np.ndarray, seeds: np.ndarray) -> None:
        """End the dialogues at these indices without a verdict, and seed their successors."""

    def goal(self, index: int) -> list[Task]:
        """Return what the user of one dialogue wants."""

    def last_turn(self, index: int, role: str) -> list[Act]:
        """Return what one side last said in one dialogue."""


class TwoAgentEnvironment(NamedTuple):
    """One batch of dialogues as an environment for each side. The user opens each, and ends it.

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

    def has_data_of(self, other: "Origin") -> bool:
        """A training may go on in a later simulator, which may read the same files otherwise."""
        is_later = other.simulator_version > self.simulator_version
        return self == other or (is_later and self.data == other.data)


class World(Protocol):
    """A simulator on some data. It offers batches of bits for learning."""

    origin: Origin
    tuning_split: str
    final_split: str
    mishearing: Mishearing
    first_version: int  # of the simulator, from which on its scores have stayed the same
    mixes_services: bool  # whether the acts of one turn can be about several services
    mixes_users: bool  # whether one batch can have users of both kinds

    @property
    def group_names(self) -> tuple[str, ...]:
        """The kinds of goal by which scores are broken down."""

    @property
    def cloning_epochs(self) -> int:
        """The number of passes over its logs that suits a cloning."""

    def with_users(self, realistic_share: float, layout: Layout | None = None) -> "World":
        """Return the world on the same data in which this share of scripted users is realistic.

        Its system has `layout` if the world offers that, and by default the one made for such
        users. Where it does not mix them, any share above 0 stands for all.
        """

    def with_mishearing(self, mishearing: Mishearing) -> "World":
        """Return the same world, in which errors of hearing have this shape."""

    def layout(self, role: str = SYSTEM) -> Layout:
        """Return the features and acts of one side."""

    def environment(self, split: str, seeds: np.ndarray, mishear_rate: Rates = 0.0) -> Simulation:
        """Return the system's environment with the scripted user.

        It plays one dialogue at a time for each seed, which fixes that sequence of goals.
        """

    def two_agent_environment(
        self, split: str, seeds: np.ndarray, mishear_rate: float = 0.0
    ) -> TwoAgentEnvironment:
        """Return the same dialogues, with the user's acts left to the caller too."""

    def scripted_system(self) -> Actor:
        """Return the rule policy of the layout that is made for this world's users."""

    def demonstrations(self, role: str = SYSTEM) -> Demonstrations:
        """Return one side's logged turns. Raises InputError if the data holds no dialogues."""

    def training_fingerprint(self, with_demonstrations: bool) -> str | None:
        """Return a digest of any data that a training reads, and whose content `origin` omits."""


def check_share(world: World, realistic_share: float) -> None:
    """Refuse a share of realistic users that the world cannot play as it is given."""
    if 0 < realistic_share < 1 and not world.mixes_users:
        raise InputError(
            f"realistic_share is {realistic_share:g}, but {world.origin.data} cannot mix two kinds "
            "of user. Leave it unset."
        )


def dialogue_seeds(seed: int | list[int], count: int) -> np.ndarray:
    """Return seeds for a batch of `count` dialogues. A longer list starts with the shorter one."""
    return np.random.SeedSequence(seed).generate_state(count, np.uint64)
