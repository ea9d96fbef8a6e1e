"""One search, and a store of finished ones that lets a benchmark go on where it stopped."""

import contextlib
import json
from typing import NamedTuple

import numpy as np

from benchmarks.tuner.parts import problems
from benchmarks.tuner.parts.contenders import CONTENDERS


class Run(NamedTuple):
    contender: str
    problem: str
    in_flight: int
    seed: int


def search(run):
    """Regret after each result: of the best configuration tried, and of the best observed."""
    problem = problems.load(run.problem, run.seed)
    trials = problem.trials
    tuner = CONTENDERS[run.contender](problem.space, run.seed)
    random = np.random.default_rng([run.seed, 1])
    flying, results = {}, []
    for number in range(trials + run.in_flight - 1):
        if number < trials:
            flying[number] = tuner.ask(number)
        if number >= run.in_flight - 1:  # any of those in flight may end next
            ended = list(flying)[random.integers(len(flying))]
            parameters = flying.pop(ended)
            results.append((problem.observe(parameters, random), problem.truth(parameters)))
            tuner.tell(ended, results[-1][0])
    observed, true = np.array(results).T
    regret = (true - problem.optimum) / problem.unit
    picked = [regret[observed[: count + 1].argmin()] for count in range(trials)]
    return {
        "tried": [float(f"{value:.4g}") for value in np.minimum.accumulate(regret)],
        "picked": [float(f"{value:.4g}") for value in picked],
        "sources": tuner.sources(),
    }


class Results:
    """Results by key, one JSON line each. A key's first item names the file."""

    def __init__(self, folder):
        self._folder, self._results = folder, {}
        folder.mkdir(parents=True, exist_ok=True)
        for path in folder.glob("*.jsonl"):
            for line in path.read_text().splitlines():
                with contextlib.suppress(ValueError):  # an interrupted write
                    key, result = json.loads(line)
                    self._results[tuple(key)] = result

    def __contains__(self, key):
        return key in self._results

    def __getitem__(self, key):
        return self._results[key]

    def __setitem__(self, key, result):
        self._results[key] = result
        with (self._folder / f"{key[0]}.jsonl").open("a") as file:
            file.write("\n" + json.dumps([key, result]))
