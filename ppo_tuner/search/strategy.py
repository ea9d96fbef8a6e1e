"""What a search strategy is given, and what it returns."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ppo_tuner.search.remaining import Remaining


class History(NamedTuple):
    """The trials that lie in the present space, oldest first. A trial never changes its row."""

    points: np.ndarray  # [trial, axis]
    values: np.ndarray  # [trial]; higher is better, and 0 unless the trial is complete
    complete: np.ndarray  # [trial], of booleans
    failed: np.ndarray  # [trial], of booleans

    @property
    def ended(self) -> np.ndarray:
        return np.asarray(self.complete | self.failed)

    @property
    def scores(self) -> np.ndarray:
        """The values for ranking ended trials, with a failure below every result."""
        return np.where(self.failed, -np.inf, self.values)


class Proposal(NamedTuple):
    point: np.ndarray
    source: str  # what chose it, such as "random" or "policy"; the journal stores it


class Strategy(Protocol):
    """A way to choose the next point of one space."""

    def propose(self, history: History) -> Proposal | None:
        """Returns a point that `Remaining` admits, or None if none is found.

        It is called once for each new trial, from one thread at a time, and must not wait for the
        running trials. A failed trial may turn complete later, if its result was only late.
        """


# Makes the strategy for a space, when a study starts and whenever its space is replaced.
StrategyFactory = Callable[[Remaining, np.random.Generator], Strategy]
