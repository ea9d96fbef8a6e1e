"""Pruning, two objectives and a constraint, beside other tuners, on real learning curves.

python -m benchmarks.tuner.curves [lcbench | rl | ppo | time] --data DATA

DATA holds the folders lcbench/, rl-curves/ and ppo-curves/. SMAC3 needs the package `smac`.
Finished searches are kept in --store, so a second call goes on. Intervals are over tasks.
"""

import os

os.environ["OMP_NUM_THREADS"] = "1"  # before NumPy loads; the searches run side by side

import argparse
import functools
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.harness import row, with_margin
from benchmarks.tuner.parts import curve_tasks
from benchmarks.tuner.parts.ablations import WITH_RELATED
from benchmarks.tuner.parts.contenders import OURS
from benchmarks.tuner.parts.curve_runs import SPOILT, TRIALS, Run, search
from benchmarks.tuner.parts.runs import Results
from benchmarks.tuner.parts.tables import section

SLOW = "Optuna GP", "SMAC3"  # they get --slow-seeds
PRUNERS = "Optuna TPE, median", "Optuna TPE, halving", "Optuna TPE, Hyperband"
FRONTS = "Optuna TPE", "Optuna NSGA-II", "Optuna NSGA-II, 10"
NOISY = [
    *((OURS, job, 24) for job in ("pruned", "whole")),
    (PRUNERS[0], "pruned", 24),
    *((name, job, 24) for name in ("Optuna TPE", "Random search") for job in ("whole", "finals")),
]
# Each contender with its job, and its budget in full trainings.
ENTRIES = {
    "lcbench": [
        (OURS, "pruned", 24),
        *((name, "pruned", 24) for name in PRUNERS),
        *((name, "whole", 24) for name in ("Optuna TPE", "Random search", "SMAC3")),
        *((name, "whole", TRIALS) for name in (OURS, "Optuna GP")),
    ],
    "rl": NOISY,
    "ppo": [
        *NOISY,
        *((name, "pruned", 8) for name in WITH_RELATED),
        *((name, "pruned", 24) for name in SPOILT),
    ],
    "time": [
        *((name, "front", TRIALS) for name in (OURS, *FRONTS)),
        *((name, "limit", TRIALS) for name in (OURS, "Optuna TPE")),
    ],
}


def by_task(found, read):
    """Return one figure of each search, by task and seed."""
    return {(run.task, run.seed): read(result) for run, result in found.items()}


def picked_at(found, trainings):
    """A search that ends in finals has no pick before them."""
    reached = {
        run: result
        for run, result in found.items()
        if run.trainings == trainings or (run.trainings > trainings and run.job != "finals")
    }
    return by_task(reached, lambda result: result["picked"][str(trainings)])


def task_means(figures):
    seeds = defaultdict(list)
    for (task, _), figure in figures.items():
        seeds[task].append(figure)
    return np.array([np.mean(each) for each in seeds.values()])


def differences(ours, theirs):
    return task_means({key: ours[key] - theirs[key] for key in ours if key in theirs})


def mean(figures):
    return f"{task_means(figures).mean():.3f}" if figures else ""


def label(contender, job):
    if job == "finals":
        return f"{contender}, with finals"
    return f"{contender}, pruning" if (contender, job) == (OURS, "pruned") else contender


def show_regret(title, entries):
    budgets = 8, 12, 24, TRIALS
    section(f"Regret, {title}", "Tuner", *budgets, "At a bound", "Trials in 24")
    for entry, found in entries.items():
        at_bounds = mean(by_task(found, lambda result: result["at_bounds"]))
        trials = np.mean([result["trials"] * 24 / run.trainings for run, result in found.items()])
        cells = (mean(picked_at(found, count)) for count in budgets)
        row(label(*entry), *cells, at_bounds, f"{trials:.0f}")
    section("Ours less theirs, paired", "Ours", "Theirs", "Regret")
    pruning, whole = (OURS, "pruned"), (OURS, "whole")
    pairs = [(pruning, count, (name, "pruned"), 24) for count in (8, 12) for name in PRUNERS]
    pairs += [(pruning, 24, other, 24) for other in entries if other != pruning]
    pairs += [(whole, count, (name, "whole"), count) for name in SLOW for count in budgets[1:]]
    related, *ablations = ((name, "pruned") for name in WITH_RELATED)
    pairs += [(related, 8, other, 8) for other in (*ablations, pruning)]
    pairs += [(related, 8, ("Random search", "whole"), 24)]
    for ours, our_budget, theirs, their_budget in pairs:
        figures = (
            picked_at(entries.get(ours, {}), our_budget),
            picked_at(entries.get(theirs, {}), their_budget),
        )
        if cell := with_margin(differences(*figures)):
            row(f"{label(*ours)} at {our_budget}", f"{label(*theirs)} at {their_budget}", cell)
    sources = sum((Counter(result["sources"]) for result in entries[pruning].values()), Counter())
    shares = (f"{name} {count / sources.total():.0%}" for name, count in sources.most_common())
    print(f"\nSources of our proposals: {', '.join(shares)}")


def show_time(title, entries):
    measures = {
        "Hypervolume": ("front", 1, lambda result: result["hypervolume"]),
        "Hypervolume, with time's logarithm": ("front", 1, lambda result: result["of_logarithms"]),
        "Regret under the limit": ("limit", -1, lambda result: result["picked"][-1]),
    }
    for measure, (job, sign, read) in measures.items():
        section(f"{measure}, {title}", "Tuner", "Mean", "Ours less theirs", "Tasks that we lead")
        ours = by_task(entries[OURS, job], read)
        row(OURS, mean(ours), "", "")
        for contender in (name for name, own in entries if own == job and name != OURS):
            leads = differences(ours, theirs := by_task(entries[contender, job], read))
            won = f"{(sign * leads > 0).sum()} of {len(leads)}"
            row(contender, mean(theirs), with_margin(leads), won)


def main(options):
    if options.part in ("rl", "ppo"):
        tasks = curve_tasks.recorded_names(options.data, f"{options.part}-curves")
    else:
        tasks = curve_tasks.lcbench_names(options.data)
    tasks = tasks[: options.tasks]
    runs = [
        Run(contender, task, job, trainings, seed)
        for seed in range(options.seeds)
        for contender, job, trainings in ENTRIES[options.part]
        for task in tasks
        if contender not in SLOW or seed < options.slow_seeds
    ]
    results = Results(options.store)
    missing = [run for run in runs if run not in results]
    with ProcessPoolExecutor(options.jobs) as pool:
        searches = pool.map(functools.partial(search, options.data), missing)
        for count, (run, found) in enumerate(zip(missing, searches, strict=True), 1):
            results[run] = found
            print(f"{count}/{len(missing)}", *run, file=sys.stderr)
    halves = {"the tasks that chose the settings": tasks[::2], "the other tasks": tasks[1::2]}
    for title, group in (halves | {"all tasks": tasks}).items():
        entries = defaultdict(dict)
        for run in (run for run in runs if run.task in group):
            entries[run.contender, run.job][run] = results[run]
        if entries:
            (show_time if options.part == "time" else show_regret)(title, dict(entries))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=ENTRIES)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--store", type=Path, default=Path("runs/curves"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--slow-seeds", type=int, default=1, help="for Optuna's GP and SMAC3")
    parser.add_argument("--tasks", type=int, help="only the first so many")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    main(parser.parse_args())
