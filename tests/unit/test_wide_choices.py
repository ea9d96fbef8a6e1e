"""Choices of thousands of texts."""

import tracemalloc

import numpy as np
import pytest
from searching import choice, entry, search, started

TEXTS = choice(*(f"text {n}" for n in range(10_000)))
FLOATS = {f"x{n}": entry("uniform", 0, 1) for n in range(9)}


@pytest.mark.parametrize(("surrogate", "megabytes"), [(True, 80), (False, 20)])
def test_memory_grows_with_the_options_alone(surrogate, megabytes):
    space = {"text": TEXTS, **FLOATS}
    tuner = started(space, surrogate=surrogate, trials_per_update=32)
    earlier = started(space, seed=1).generate_multiple_parameters(list(range(32)))
    tuner.import_data([{"parameter": p, "value": p["x0"]} for p in earlier])
    tracemalloc.start()
    try:
        tuner.generate_parameters(32)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < megabytes * 2**20


@pytest.mark.parametrize(("surrogate", "trials"), [(True, 22), (False, 80)])
def test_the_parameters_beside_a_wide_choice_are_learned(surrogate, trials):
    texts = choice(*TEXTS["_value"][:2000])
    narrow = {f"n{n}": choice(0) for n in range(10)}
    space = {"kind": choice(*"abc"), "text": texts, **narrow, "x": FLOATS["x0"]}
    found = search(
        started(space, surrogate=surrogate), lambda p: p["x"] + (p["kind"] == "b"), trials
    )
    assert np.mean([p["x"] + (p["kind"] == "b") for p in found[-8:]]) > 1.5  # chance: 0.83
