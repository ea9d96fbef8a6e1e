"""Spaces whose options are Python's objects. Each call makes them anew, as a new process would."""

import enum
import functools
import statistics
from pathlib import PurePosixPath

import numpy as np


class Size(enum.IntEnum):
    SMALL = 1
    LARGE = 2


class Scale:
    def __init__(self, factor):
        self.factor, self.calls = factor, 0

    def __call__(self, x):
        self.calls += 1
        return self.factor * x


class Terse(Scale):
    def __repr__(self):
        return "Terse()"


class Blank:
    pass


def times(factor):
    def scaled(x):
        return factor * x

    return scaled


def pairs():
    """Two options of each kind."""
    return {
        "tuples": [(64,), (64, (32, 16))],
        "classes": [Scale, np.float32],
        "functions": [times, abs],
        "namesakes": [np.mean, statistics.mean],
        "lambdas": [lambda x: x + 1, lambda x: x * 2],
        "closures": [times(2), times(3)],
        "partials": [functools.partial(times, 2), functools.partial(times, 3)],
        "methods": [Scale(2).__call__, Scale(3).__call__],
        "instances": [Scale(2), Scale(3)],
        "one repr": [Terse(2), Terse(3)],
        "enums": list(Size),
        "arrays": [np.zeros(2), np.ones(2)],
        "sets": [{"a", "b", "c"}, frozenset("de")],
        "paths": [PurePosixPath("a"), PurePosixPath("b")],
        "keys": [{0: 1, None: 2}, {(1, 2): 1, True: 2}],
        "within": [{"f": (Terse(2), 1)}, {"f": (Terse(3), 1)}],
    }


def stored_in_fixtures():
    options = [times, Scale, (1, 2), lambda x: x + 1, lambda x: x * 2, Scale(2), Scale(3)]
    return {"option": {"_type": "choice", "_value": options}}
