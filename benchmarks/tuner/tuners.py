"""PPOTuner beside other tuners, on real tables and on synthetic problems.

Finished searches are kept in --store, so a second call goes on where the first stopped.
Delete a contender's file there after changing it.
"""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"  # before NumPy loads; the searches run side by side

from benchmarks.tuner.parts import problems, tables
from benchmarks.tuner.parts.contenders import CONTENDERS, OURS
from benchmarks.tuner.parts.runs import Results, Run, search

FEW_SEEDS = 3  # for Optuna's GP, which costs twenty times as much, and for 8 trials in flight
ABLATIONS = "Untrained policy", "Mutation"
PEERS = (
    "Random search",
    "NNI TPE",
    "NNI evolution",
    "Optuna TPE",
    "Optuna TPE, grouped",
    "Optuna GP",
)
COMPARED = OURS, "PPOSampler", *PEERS, "Plain PPO", *ABLATIONS


def plan(contenders, names, seeds):
    for contender in contenders:
        for name in names:
            if contender == "NNI TPE" and name == "conditional":
                continue  # it raises KeyError on choices nested two deep
            if contender == "Optuna TPE, grouped" and name != "conditional":
                continue  # the same as Optuna TPE
            if contender in ("PPOSampler", "SMAC3") and name not in problems.TABLES:
                continue
            if contender == "Optuna GP" and name not in problems.TABLES + problems.FUNCTIONS:
                continue
            if contender in ABLATIONS and name in problems.FUNCTIONS:
                continue  # there the gradient steps decide, not the candidates
            parallel = contender in (OURS, "Optuna TPE") and name in problems.TABLES
            for in_flight in (1, 8) if parallel else (1,):
                is_few = contender == "Optuna GP" or in_flight > 1
                for seed in range(min(seeds, FEW_SEEDS) if is_few else seeds):
                    yield Run(contender, name, in_flight, seed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", type=Path, default=Path("runs/tuners"))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=COMPARED)
    parser.add_argument("--problems", nargs="+", default=problems.ALL, help=", ".join(problems.ALL))
    parser.add_argument("--picture", type=Path, help="draw the regret curves into this file")
    options = parser.parse_args()

    runs = list(plan(options.contenders, options.problems, options.seeds))
    results = Results(options.store)
    missing = [run for run in runs if run not in results]
    with ProcessPoolExecutor(options.jobs) as pool:
        for count, (run, found) in enumerate(zip(missing, pool.map(search, missing), strict=True)):
            results[run] = found
            print(f"{count + 1}/{len(missing)}", *run, file=sys.stderr)
    finished = {run: results[run] for run in runs}
    tables.show(finished)
    if options.picture:
        from benchmarks.tuner.parts.picture import draw

        draw(finished, options.picture)


if __name__ == "__main__":
    main()
