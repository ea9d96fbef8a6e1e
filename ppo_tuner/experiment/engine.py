"""What runs a search's trials. The checks, the finals and the results are the same for each."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from ppo_tuner.config.budget import Budget, Duration
from ppo_tuner.config.cluster import Cluster
from ppo_tuner.experiment.progress import Progress
from ppo_tuner.study.finals import Finals
from ppo_tuner.study.ledger import Ask, Ledger
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.trials.base import BuiltinTrial


@dataclass(frozen=True)
class Options:
    """The options that `run` and `resume` share. None leaves one to its default."""

    out: Path
    budget: Budget
    port: int | None
    public: bool
    say: Callable[[str], None]
    cluster: Cluster = field(default_factory=Cluster)


class Config(Protocol):
    """What a search needs of its config, whichever engine has read it."""

    @property
    def written_space(self) -> Any: ...  # with its floats, which NNI's manager turns into integers
    @property
    def class_arguments(self) -> dict[str, Any]: ...  # the tuner's
    @property
    def tuners_finals(self) -> Finals | None: ...  # that take the last trials of the search
    @property
    def objectives(self) -> Objectives: ...
    @property
    def trial_command(self) -> str: ...
    @property
    def trial_folder(self) -> Path: ...
    @property
    def local(self) -> bool: ...  # whether trials run on this machine
    @property
    def concurrency(self) -> int: ...
    @property
    def max_trials(self) -> int | None: ...
    @property
    def duration(self) -> Duration | None: ...
    @property
    def digests(self) -> dict[str, str] | None: ...


class Spent(NamedTuple):
    """What a search has used of its budgets."""

    trials: int
    seconds: int


def gave_up(failures: int) -> str:
    return f"It gave up, as the last {failures} all failed alike."


class Engine(ABC):
    """An engine runs the trials of one search, and stores them so that it can go on."""

    folder: Path  # of its records and its trials' output; a new search has one once it is prepared
    spent = Spent(0, 0)  # before this run

    @property
    @abstractmethod
    def config(self) -> Config: ...

    @abstractmethod
    def prepare(self, builtin: BuiltinTrial | None, data: Path | None) -> None:
        """Gets ready to run the trial, which is None for a user's own. It may still refuse."""

    @abstractmethod
    def search(self, progress: Progress) -> str:
        """Hands `progress` every ended trial, earlier ones too. Returns why the search ended."""

    @abstractmethod
    def repeat(self, ledger: Ledger, ask: Ask) -> None:
        """Runs each trial that `ask` starts, and tells the ledger its result."""
