"""Small spaces, and a search through the public tuner class."""

import json

import ppo_tuner


def entry(kind, *value):
    return {"_type": kind, "_value": list(value)}


def choice(*options):
    return entry("choice", *options)


def inputs(n_chosen, names="abc"):
    return {"_type": "input_choice", "_value": {"candidates": list(names), "n_chosen": n_chosen}}


GRID = {f"x{n}": choice(*range(5)) for n in range(6)}
SMALL = {"a": choice(0, 1), "b": choice(*range(5))}
PLANE = {key: entry("uniform", 0, 1) for key in "xy"}


def started(space, mode="maximize", **arguments):
    tuner = ppo_tuner.PPOTuner(mode, **{"seed": 0, **arguments})
    tuner.update_search_space(space)
    return tuner


def search(tuner, objective, trials, first=0):
    proposals = []
    for number in range(first, first + trials):
        proposals.append(tuner.generate_parameters(number))
        tuner.receive_trial_result(number, proposals[-1], objective(proposals[-1]))
        tuner.trial_end(number, True)
    return proposals


def total(parameters):
    return sum(parameters.values())


def keys(proposals):
    return {json.dumps(proposal, sort_keys=True) for proposal in proposals}
