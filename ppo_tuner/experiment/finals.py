"""Picks a search's winner. The top score is partly luck, so the best few train again."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from ppo_tuner.errors import InputError
from ppo_tuner.experiment.job import DIALOGUE_TRIAL
from ppo_tuner.experiment.watch import Outcome
from ppo_tuner.files import write_atomically

FRESH_SEEDS = 2


class Training(NamedTuple):
    score: float  # on the dev goals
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


def train_by_hand(
    arguments: Sequence[str], parameters: Any, folder: Path, variables: Mapping[str, str]
) -> Training:
    """Run the dialogue trial without NNI."""
    write_atomically(folder / "parameters.json", json.dumps(parameters).encode())
    command = [sys.executable, "-m", DIALOGUE_TRIAL, *arguments]
    command += ["--params", str(folder / "parameters.json"), "--out", str(folder)]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or "it was killed."
        raise InputError(f"A retraining failed: {cause} `ppo-tuner resume` tries it again.")
    return Training(json.loads(done.stdout.splitlines()[-1])["default"], folder)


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
