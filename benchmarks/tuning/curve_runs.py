"""One search on a task with learning curves, for each of the jobs that `curves.py` measures."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from tuning import curve_tasks
from tuning.contenders import CONTENDERS
from tuning.curve_tasks import STEPS

TRIALS = 50  # of a search with two metrics
LIMIT = 0.25  # the share of random configurations that are quick enough


class Run(NamedTuple):
    contender: str
    task: str
    job: str  # "whole" or "pruned" trainings, the "front" of error and time, or a "limit" on time
    trainings: int  # the budget
    seed: int


def search(data, run):
    task = curve_tasks.load(data, run.task)
    return (_with_time if run.job in ("front", "limit") else _with_curves)(task, run)


def _with_curves(task, run):
    """The regret of the best complete trial, after each full training's worth of steps."""
    tuner = CONTENDERS[run.contender](task.space, run.seed)
    best, regret, after_step, tried = math.inf, task.regret_of_worst, [], []
    for number in itertools.count():
        if len(after_step) >= run.trainings * STEPS:
            break
        tried.append(parameters := tuner.ask(number))
        curve = task.curve(parameters, np.random.default_rng([run.seed, number]))
        for step, loss in enumerate(curve, 1):
            after_step.append(regret)
            if run.job == "pruned" and tuner.report(number, loss, step) and step < STEPS:
                tuner.prune(number)
                break
        else:
            tuner.tell(number, loss)
            if loss < best:
                best, regret = loss, task.regret(parameters)
                after_step[-1] = regret
    return {
        "picked": [round(each, 4) for each in after_step[STEPS - 1 :: STEPS][: run.trainings]],
        "trials": len(tried),
        "at_bounds": _share_at_bounds(task.space, tried[10:]),
        "sources": tuner.sources(),
    }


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
