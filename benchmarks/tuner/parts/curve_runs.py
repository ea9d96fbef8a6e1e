"""One search on a task with learning curves, for each of the jobs that `curves.py` measures."""

import csv
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.tuner.parts import curve_tasks
from benchmarks.tuner.parts.ablations import WITH_RELATED
from benchmarks.tuner.parts.contenders import CONTENDERS, OURS
from benchmarks.tuner.parts.noisy_search import Plan, search_with_peer, search_with_study
from benchmarks.tuner.parts.problems import sample

TRIALS = 50  # of a search with two metrics
NOTED = 8, 12, 24  # trainings, after which a search's pick is scored
RELATED_TRIALS = 32
# Related searches whose scores tell nothing, or the opposite of the truth.
SPOILT = {
    "PPOTuner, unrelated tasks": lambda scores, random: random.permutation(scores),
    "PPOTuner, reversed tasks": lambda scores, random: -scores,
}
LIMIT = 0.25  # the share of random configurations that are quick enough


class Run(NamedTuple):
    contender: str
    task: str
    # "whole" or "pruned" trainings, whole ones that end in "finals", the "front" of error and time,
    # or a "limit" on time
    job: str
    trainings: int  # the budget
    seed: int


def search(data, run):
    task = curve_tasks.load(data, run.task)
    if run.job in ("front", "limit"):
        return _with_time(task, run)
    found = _with_curves(data, task, run)
    regrets = [task.regret(each) if each else task.regret_of_worst for each in found.picks]
    return {
        "picked": {
            str(n): round(regrets[n - 1], 4) for n in (*NOTED, run.trainings) if n <= run.trainings
        },
        "trials": len(found.tried),
        "at_bounds": _share_at_bounds(task.space, found.tried[10:]),
        "sources": found.sources,
    }


def _trainer(task, seed):
    def train(parameters, number, report):
        for step, loss in enumerate(
            task.curve(parameters, np.random.default_rng([seed, number])), 1
        ):
            report(loss, step)
        return loss

    return train


def _with_curves(data, task, run):
    plan = Plan(run.trainings, prunes=run.job == "pruned", has_finals=run.job == "finals")
    arguments = task.space, run.seed, _trainer(task, run.seed), plan
    if run.contender not in (OURS, *WITH_RELATED, *SPOILT):
        return search_with_peer(run.contender, *arguments)
    with tempfile.TemporaryDirectory() as folder:
        given = {}
        if run.contender != OURS:
            others = curve_tasks.recorded_names(data, run.task.partition("/")[0])
            tables = [_table(data, n, run, Path(folder)) for n in others if n != run.task]
            use = WITH_RELATED.get(run.contender)
            given = use(tables, task.space) if use else {"related": tables}
        return search_with_study(*arguments, is_seeded=task.is_noisy, noted=NOTED, **given)


def _table(data, name, run, folder):
    """Write the results of a random search on a related task, and return the file."""
    task, random = curve_tasks.load(data, name), np.random.default_rng([run.seed, RELATED_TRIALS])
    drawn = (sample(task.space, random) for _ in range(RELATED_TRIALS))
    rows = [[np.mean(task.curve(each, random)[-3:]), *each.values()] for each in drawn]
    scores = np.array([row[0] for row in rows])
    if spoil := SPOILT.get(run.contender):
        scores = spoil(scores, np.random.default_rng([run.seed, *name.encode()]))
    with (file := folder / f"{Path(name).name}.csv").open("w", newline="") as table:
        (writer := csv.writer(table)).writerow(["score", *(f"parameter.{n}" for n in task.space)])
        writer.writerows([score, *row[1:]] for score, row in zip(scores, rows, strict=True))
    return file


def _share_at_bounds(space, tried):
    """Of the values of uniform parameters, those within 1% of a bound."""
    ranges = {key: entry["_value"] for key, entry in space.items() if entry["_type"] == "uniform"}
    units = [(p[key] - low) / (high - low) for p in tried for key, (low, high) in ranges.items()]
    return sum(abs(unit - 0.5) >= 0.49 for unit in units) / max(len(units), 1)


def _with_time(task, run):
    limit = float(np.quantile(task.times, LIMIT))
    goal = {"objectives": ["error", "time"]} if run.job == "front" else {"time_limit": limit}
    tuner, results, regret = CONTENDERS[run.contender](task.space, run.seed, **goal), [], []
    for number in range(run.trainings):
        error, time = task.error_and_time(parameters := tuner.ask(number))
        tuner.tell(number, {"error": error, "time": time})
        results.append((error, time))
        regret.append(task.regret(parameters) if time <= limit else task.regret_of_worst)
    if run.job == "limit":
        return {"picked": np.minimum.accumulate(regret).round(4).tolist()}
    found, drawn = np.array(results), np.stack([task.population, task.times], 1)
    return {
        "hypervolume": relative_hypervolume(found, drawn),
        "of_logarithms": relative_hypervolume(
            *(np.c_[p[:, 0], np.log(p[:, 1])] for p in (found, drawn))
        ),
    }


def relative_hypervolume(found, drawn):
    """The area that `found` dominates, over that of `drawn`, up to the worst of `drawn`."""

    def area(points):
        first, second = np.minimum(points[points[:, 0].argsort()], drawn.max(0)).T
        widths = np.diff(first, append=drawn[:, 0].max())
        return widths @ (drawn[:, 1].max() - np.minimum.accumulate(second))

    return float(area(found) / area(drawn))
