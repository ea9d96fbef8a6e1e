"""CPU time and memory of one proposal, for long histories and wide spaces."""

import argparse
import json
import time

import numpy as np

from benchmarks.harness import ROOT, header, measured, row
from benchmarks.tuner.parts.contenders import Optuna
from benchmarks.tuner.parts.problems import choice, uniform
from ppo_tuner import PPOTuner
from ppo_tuner.space.parse import parse_space

JOINT = ROOT / "search_spaces" / "joint.json"
PROPOSALS = 20  # enough to include a fit of the kernel


def space_of(size):
    if size == "joint":
        return json.loads(JOINT.read_text())
    if size == "wide":
        texts = choice([f"text {n}" for n in range(10_000)])
        return {"text": texts} | {f"x{n}": uniform(0, 1) for n in range(9)}
    kinds = [uniform(0, 1), choice("abcde"), choice([1, 2, 4, 8]), uniform(1e-5, 1, "loguniform")]
    return {f"x{n}": kinds[n % len(kinds)] for n in range(int(size))}


def result(parameters):
    """A smooth function of the numbers, whichever they are."""
    return sum(np.sin(value) for value in parameters.values() if isinstance(value, int | float))


def results(parameters):
    numbers = [value for value in parameters.values() if isinstance(value, int | float)]
    return {"default": result(parameters), "other": np.cos(numbers).sum()}


def history(size, trials):
    space, random = parse_space(space_of(size)), np.random.default_rng(0)
    points = space.axes.draw(space.axes.walk(space.axes.weights, trials, random), random)
    return map(space.configuration, points)


def timed(propose_and_tell):
    seconds = []
    for number in range(PROPOSALS):
        start = time.process_time()
        propose_and_tell(number)
        seconds.append(time.process_time() - start)
    return seconds


def ours(size, trials, in_flight, objectives):
    """CPU seconds of each proposal after `trials` results, with `in_flight` more pending."""
    goal = {"objectives": {"default": "maximize", "other": "maximize"}} if objectives > 1 else {}
    tuner = PPOTuner(seed=0, **goal or {"optimize_mode": "maximize"})
    tuner.update_search_space(space_of(size))
    tuner.import_data([{"parameter": p, "value": results(p)} for p in history(size, trials)])
    sent = tuner.generate_multiple_parameters(list(range(in_flight)))

    def propose_and_tell(number):
        sent.append(tuner.generate_parameters(len(sent)))
        tuner.receive_trial_result(number, sent[number], results(sent[number]))

    return timed(propose_and_tell)


def optuna_tpe(size, trials):
    """The same for Optuna's TPE. It has no masks, so each input of a choice is a switch."""
    space = {}
    for name, entry in space_of(size).items():
        kind, values = entry["_type"], entry["_value"]
        if kind == "input_choice":
            space |= {f"{name}.{each}": choice(["off", "on"]) for each in values["candidates"]}
        else:
            space[name] = choice(values) if kind == "layer_choice" else entry
    tuner = Optuna(space, 0, "TPESampler", n_startup_trials=trials)
    for number in range(trials):
        tuner.tell(number, result(tuner.ask(number)))
    return timed(lambda number: tuner.tell(number, result(tuner.ask(number))))


def measure(size, trials, in_flight, objectives):
    ours(2, 20, 0, objectives)  # loads torch, which a process does once
    has_peer = trials <= 100 and size != "wide" and objectives == 1
    return ours(size, trials, in_flight, objectives), has_peer and optuna_tpe(size, trials)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cases",
        nargs="+",
        default=[
            "joint,100,0,1",
            "joint,100,0,2",
            "joint,5000,0,1",
            "200,100,0,1",
            "200,5000,0,1",
            "joint,1000,256,1",
            "wide,100,0,1",
        ],
        metavar="PARAMETERS,TRIALS,IN_FLIGHT,OBJECTIVES",
    )
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        size, *counts = options.worker.split(",")
        print(json.dumps(measure(size, *map(int, counts))))
        return
    columns = "Parameters", "Results", "In flight", "Objectives"
    header(*columns, "Mean CPU ms", "Slowest", "Peak MB", "Optuna TPE")
    for case in options.cases:
        (seconds, beside), _, megabytes = measured("-m", __spec__.name, "--worker", case)
        milliseconds = (f"{1000 * value:.0f}" for value in (np.mean(seconds), max(seconds)))
        peer = f"{1000 * np.mean(beside):.0f}" if beside else ""
        row(*case.split(","), *milliseconds, f"{megabytes:.0f}", peer)


if __name__ == "__main__":
    main()
