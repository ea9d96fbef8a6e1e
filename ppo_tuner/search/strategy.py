"""What a search strategy is given, and what it returns."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ppo_tuner.search.ranks import dominated_by, ranks
from ppo_tuner.search.remaining import Remaining


class Task(NamedTuple):
    """The results of a search on another task, as they lie in the present space."""

    points: np.ndarray  # [result, axis]
    scores: np.ndarray  # [result]; higher is better, on a scale of its own


class History(NamedTuple):
    """The trials that lie in the present space, oldest first. A trial never changes its row.

    NaN stands for what is not known. A pruned trial may have an estimate of its first objective.
    """

    points: np.ndarray  # [trial, axis]
    values: np.ndarray  # [trial, objective]; higher is better
    pruned: np.ndarray  # [trial], of booleans
    failed: np.ndarray  # [trial], of booleans; true too if pruning has left an objective unknown
    margins: np.ndarray  # [trial, constraint on results]; above 0 where it is met
    is_noisy: bool = False  # whether the same point is likely to give another result
    suggested: tuple[np.ndarray, ...] = ()  # the points that the user has put first
    related: tuple[Task, ...] = ()  # they are the same at every call for one space

    @property
    def scored(self) -> np.ndarray:
        """Which trials are complete or pruned."""
        return np.asarray(~np.isnan(self.values[:, 0]))

    @property
    def ended(self) -> np.ndarray:
        return np.asarray(self.scored | self.failed)

    @property
    def feasible(self) -> np.ndarray:
        """Which trials have every objective, and are known to meet the constraints."""
        return np.asarray(~np.isnan(self.values).any(1) & (self.margins > 0).all(1))

    @property
    def scores(self) -> np.ndarray:
        """One number to rank the trials by; minus infinity for those that are not scored.

        With several objectives, a trial is better if fewer others dominate it. An infeasible one
        ranks below the feasible, and lower for missing the constraints by more.
        """
        scores, feasible = np.full(len(self.points), -np.inf), self.feasible
        others, values = self.scored & ~feasible, self.values[feasible]
        if values.shape[1] > 1:
            scores[feasible] = 1 - dominated_by(values) / len(values)
        else:
            scores[feasible] = ranks(values[:, 0], values[:, 0])
        misses = np.nan_to_num(self.margins[others]).clip(max=0).T
        scores[others] = sum((ranks(miss, miss) - 1 for miss in misses), -1.0)
        return scores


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
