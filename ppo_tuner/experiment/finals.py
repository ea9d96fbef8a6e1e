"""Picks a search's winner. The top score is partly luck, so the best few train again."""

import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from ppo_tuner.integrations.nni.jobs import Outcome

FRESH_SEEDS = 2


class Training(NamedTuple):
    score: float  # on what the trials were scored on
    model: Path


# Trains parameters with the search's seed plus an offset, under a name.
Train = Callable[[Any, int, str], Training]


class Finalist(NamedTuple):
    trial: Outcome
    fresh: list[Training]

    @property
    def score(self) -> float:
        """Its trial's own score is left out: that is the one that luck may have raised."""
        return statistics.mean(training.score for training in self.fresh)


def hold_finals(
    finalists: Sequence[Outcome], train: Train, at_once: int
) -> tuple[list[Finalist], Training]:
    """Each finalist on fresh seeds, and the default parameters."""
    pool = ThreadPoolExecutor(at_once)
    try:
        rounds = [
            [pool.submit(train, each.parameters, n + 1, each.job) for n in range(FRESH_SEEDS)]
            for each in finalists
        ]
        defaults = pool.submit(train, {}, 1, "defaults")
        fresh = [[future.result() for future in futures] for futures in rounds]
        return list(map(Finalist, finalists, fresh)), defaults.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # the caller kills what still runs
