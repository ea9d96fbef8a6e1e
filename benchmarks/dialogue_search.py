"""Three tuners on the shipped job's space, with realistic users, at equal turns of training.

python benchmarks/dialogue_search.py [--data MULTIWOZ] [--picture docs/dialogue-search.png]

None is given the defaults to try first. Each search's best configuration, halfway and at the end,
is retrained on fresh seeds and scored on the test goals. Finished searches are kept in --store, so
a second call goes on where the first stopped.
"""

import argparse
import contextlib
import functools
import io
import itertools
import json
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from harness import header, row, with_margin
from tuning.contenders import CONTENDERS, OURS
from tuning.problems import choice
from tuning.runs import Results

from ppo_tuner import TrialPruned
from ppo_tuner.trials.dialogue import DialogueTrial

SPACE = json.loads((Path(__file__).parents[1] / "search_spaces/policy.json").read_text())
# The same configurations, in the types that the peers know.
PLAIN_SPACE = SPACE | {
    "block_1": choice(SPACE["block_1"]["_value"]),
    "block_2": choice(SPACE["block_2"]["_value"]),
    "skips": choice([[], ["input"], ["stem"], ["input", "stem"]]),
}
RANDOM, DEFAULTS = "Random search", "The defaults"
TUNERS = OURS, "Optuna TPE, median", RANDOM
STEPS, FIRST_FRESH_SEED = 10, 100


@contextlib.contextmanager
def quiet_trial(options, seed):
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        flags = "--turns", options.turns, "--seed", seed, "--out", folder
        yield DialogueTrial([*map(str, flags)], Path(), options.data)


def retrained(options, parameters, nth):
    """Return the mean test score over fresh seeds, which every tuner's `nth` search shares."""
    scores, first = [], FIRST_FRESH_SEED + nth * options.fresh_seeds
    for seed in range(first, first + options.fresh_seeds):
        with quiet_trial(options, seed) as trial:
            trial(parameters, lambda metrics: None)
            scores.append(trial.test(trial.options.out)["clean_success"])
    return float(np.mean(scores))


def search(options, name, nth):
    """Return the number of trials, and the best score with its parameters after each step.

    A step is a tenth of a training.
    """
    tuner = CONTENDERS[name](SPACE if name == OURS else PLAIN_SPACE, nth)
    bests, budget = [(-1.0, {})], options.trainings * STEPS

    def report(number, steps, metrics):
        step = next(steps)
        bests.append(bests[-1])
        is_poor = name != RANDOM and tuner.report(number, -metrics["default"], step)
        if step < STEPS and (is_poor or len(bests) > budget):
            raise TrialPruned

    numbers = itertools.count()
    while len(bests) <= budget:
        parameters = tuner.ask(number := next(numbers))
        try:
            with quiet_trial(options, nth) as trial:
                score = trial(parameters, functools.partial(report, number, itertools.count(1)))
        except TrialPruned:
            if name != RANDOM:
                tuner.prune(number)
            continue
        tuner.tell(number, -score["default"])
        bests[-1] = max(bests[-1], (score["default"], parameters), key=lambda best: best[0])
    return next(numbers), bests[1:]


def play(options, key):
    name, nth, *_ = key
    if name == DEFAULTS:
        return dict.fromkeys(("half", "test"), retrained(options, {}, nth))
    trials, bests = search(options, name, nth)
    # Until a trial ends, a search has nothing better to offer than the defaults.
    winner, halfway = bests[-1][1], bests[len(bests) // 2 - 1][1]
    test = retrained(options, winner, nth)
    half = test if halfway == winner else retrained(options, halfway, nth)
    return {"curve": [best[0] for best in bests], "trials": trials, "half": half, "test": test}


def draw(results, options):
    from matplotlib.figure import Figure
    from tuning.picture import COLOURS

    figure = Figure(figsize=(6, 3.4), layout="constrained")
    panel = figure.subplots()
    for name in TUNERS:
        curves = np.array([each["curve"] for each in results[name]])[:, STEPS - 1 :]
        turns = np.arange(STEPS, STEPS + curves.shape[1]) * options.turns / STEPS / 1e6
        colour, margin = COLOURS[name.partition(",")[0]], curves.std(0) / len(curves) ** 0.5
        panel.plot(turns, mean := curves.mean(0), c=colour, label=name)
        panel.fill_between(turns, mean - margin, mean + margin, fc=colour, alpha=0.15)
    panel.set(xlabel="Millions of turns trained", ylabel="Best clean success on the dev goals")
    panel.spines[["top", "right"]].set_visible(False)
    panel.legend(frameon=False, loc="lower right")
    figure.savefig(options.picture, dpi=120)


def main(options):
    store = Results(options.store)
    job = options.turns, options.trainings, options.fresh_seeds, str(options.data)
    keys = [(name, nth, *job) for nth in range(options.searches) for name in (*TUNERS, DEFAULTS)]
    missing = [key for key in keys if key not in store]
    with ProcessPoolExecutor(options.jobs) as pool:
        for key, found in zip(
            missing, pool.map(functools.partial(play, options), missing), strict=True
        ):
            store[key] = found
    results = {name: [store[key] for key in keys if key[0] == name] for name in (*TUNERS, DEFAULTS)}

    def column(name, key):
        return np.array([each[key] for each in results[name]])

    header("Winner of", "Trials", "Halfway", "Our lead", "At the end", "Our lead")
    for name in results:
        cells = [f"{column(name, 'trials').mean():.0f}" if name in TUNERS else ""]
        for key in "half", "test":
            scores = column(name, key)
            cells += with_margin(scores), with_margin(column(OURS, key) - scores) * (name != OURS)
        row(name, *cells)
    lead = with_margin(column(OURS, "half") - column(RANDOM, "test"))
    print(f"\nOur winner halfway leads random search's at the end by {lead}.")
    ours, theirs = (column(name, "curve").mean(0) for name in (OURS, RANDOM))
    reached = np.flatnonzero(ours >= theirs[-1])
    share = f"with {(reached[0] + 1) / len(ours):.0%} of its turns" if len(reached) else "never"
    print(f"On the dev goals, {OURS} reaches random search's final score {share}.")
    if options.picture:
        draw(results, options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--turns", type=int, default=200_000, help="of one full training")
    parser.add_argument("--trainings", type=int, default=32, help="a search's budget")
    parser.add_argument("--fresh-seeds", type=int, default=4, help="for each winner")
    parser.add_argument("--searches", type=int, default=8)
    parser.add_argument("--store", type=Path, default=Path("runs/dialogue-search"))
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--picture", type=Path)
    main(parser.parse_args())
