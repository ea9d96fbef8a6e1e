import math
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from searching import entry, inputs

from ppo_tuner.space.parse import SpaceError, parse_space
from ppo_tuner.space.scales import OutOfSpaceError, identity


def draws(spec, count=4000):
    """Values from the space's own prior."""
    space, random = parse_space({"x": spec}), np.random.default_rng(0)
    points = space.axes.draw(space.axes.walk(space.axes.weights, count, random), random)
    return [space.configuration(point)["x"] for point in points]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (entry("quniform", 0.1, 0.4, 0.1), [0.1, 0.2, 0.3, 0.4]),
        (entry("quniform", 32.0, 96.0, 32.0), [32, 64, 96]),
        (entry("quniform", 2, 10, 5), [2, 5, 10]),  # 2 rounds to 0, which is clipped
        (entry("quniform", 2.5, 10, 5), [5.0, 10.0]),
        (entry("quniform", 1, 2, 10), [1]),
        (entry("qloguniform", 1, 4, 1), [1, 2, 3, 4]),
        (entry("randint", -2, 2), [-2, -1, 0, 1]),
        (entry("randint", 7, 8), [7]),
        (entry("uniform", 3, 3), [3.0]),
        (entry("loguniform", "1e-5", "1e-5"), [1e-5]),
        (entry("quniform", 3, 3, 2), [3]),
    ],
)
def test_grids_hold_exactly_these_values(spec, expected):
    assert repr(sorted(set(draws(spec, 500)))) == repr(expected)


@pytest.mark.parametrize(
    ("spec", "warp", "mean", "std"),
    [
        (entry("uniform", -1, 5), float, 2, 6 / math.sqrt(12)),
        (entry("loguniform", "1e-4", 1), math.log10, -2, 4 / math.sqrt(12)),
        (entry("normal", 3, 2), float, 3, 2),
        (entry("lognormal", 1, 0.5), math.log, 1, 0.5),
        (entry("randint", 0, 10**9), lambda x: x / 1e9, 0.5, 1 / math.sqrt(12)),
        (entry("quniform", 0, 1, 0.5), float, 0.5, math.sqrt(1 / 8)),  # the ends get half a step
        (entry("qloguniform", 10, 1e5, 1), math.log10, 3, 4 / math.sqrt(12)),
        (entry("qnormal", 0, 2, 1), float, 0, math.sqrt(4 + 1 / 12)),
        (entry("qlognormal", 5, 1, 1), math.log, 5, 1),
    ],
)
def test_numbers_start_from_their_declared_distribution(spec, warp, mean, std):
    values = [warp(value) for value in draws(spec)]
    assert np.mean(values) == pytest.approx(mean, abs=0.06 * std)
    assert np.std(values) == pytest.approx(std, rel=0.05)


def test_continuous_values_lie_on_no_grid():
    assert len(set(draws(entry("uniform", 0, 1)))) == 4000


def test_options_that_look_alike_stay_distinct():
    options = [0, 1, True, "1", None, [1], {"a": 1}]
    assert {repr(value) for value in draws(entry("choice", *options, 1.0), 200)} == set(
        map(repr, options)
    )


def test_layer_choice_goes_by_index():
    found = {identity(value) for value in draws(entry("layer_choice", "", ""), 50)}
    assert found == {identity({"_value": "", "_idx": index}) for index in (0, 1)}


@pytest.mark.parametrize(
    ("n_chosen", "subsets", "sizes"),
    [
        (0, 1, {0}),
        (2, 3, {2}),
        ([0, 1], 4, {0, 1}),
        ([1, 3], 7, {1, 2, 3}),
        (None, 8, {0, 1, 2, 3}),
    ],
)
def test_input_choice_draws_every_legal_subset_evenly(n_chosen, subsets, sizes):
    values = draws(inputs(n_chosen))
    assert all(value["_value"] == ["abc"[index] for index in value["_idx"]] for value in values)
    counts = Counter(tuple(value["_idx"]) for value in values)
    assert {len(set(subset)) for subset in counts} == sizes
    assert list(counts.values()) == pytest.approx([4000 / subsets] * subsets, rel=0.15)


def test_nested_choices_hold_only_their_active_keys():
    inner = entry("choice", {"_name": "deep", "n": entry("choice", 5)}, {"_name": "flat"})
    middle = entry("choice", {"_name": "m", "inner": inner})
    spec = entry(
        "choice",
        {"_name": "a", "n": entry("choice", 1, 2), "note": "kept"},
        {"_name": "b", "n": middle},
    )
    expected = [
        {"_name": "a", "n": 1, "note": "kept"},
        {"_name": "a", "n": 2, "note": "kept"},
        {"_name": "b", "n": {"_name": "m", "inner": {"_name": "deep", "n": 5}}},
        {"_name": "b", "n": {"_name": "m", "inner": {"_name": "flat"}}},
    ]
    assert set(map(identity, draws(spec, 200))) == set(map(identity, expected))


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        (entry("loguniform", -3, 1), "above 0"),
        (entry("uniform", 2, 1), "reversed"),
        (entry("choice"), "at least one option"),
        (entry("layer_choice"), "at least one option"),
        (entry("quniform", 0, 1, 0), "q is 0"),
        (entry("quniform", 0, 1), "[low, high, q]"),
        (entry("choise", 1), "Did you mean 'choice'"),
        (entry("randint", 3, 3), "empty"),
        (entry("randint", 0.5, 3), "whole numbers"),
        (entry("uniform", 0, math.inf), "finite"),
        (entry("uniform", 0, "many"), "finite"),
        (entry("uniform", False, True), "finite"),
        (entry("normal", 0, 0), "sigma"),
        (entry("lognormal", 1000, 1), "logarithm"),
        (inputs(4), "from 0 to 3"),
        (inputs([2, 1]), "n_chosen"),
        (entry("input_choice", "a"), "candidates"),
        (entry("choice", {"_name": "a"}, {"_name": "a"}), "repeat"),
        (entry("choice", {"n": entry("choice", 1)}), "_name"),
        ({"_type": ["choice"], "_value": [1]}, "no _type"),
        (0.1, "a choice of one option"),
    ],
)
def test_a_bad_entry_is_refused_by_key(spec, words):
    with pytest.raises(SpaceError, match=f"key 'rate'.*{re.escape(words)}"):
        parse_space({"fine": entry("choice", 1), "rate": spec})


def test_a_bad_nested_entry_is_named_in_full():
    with pytest.raises(SpaceError, match=r"'optimiser\.sgd\.momentum'"):
        parse_space({"optimiser": entry("choice", {"_name": "sgd", "momentum": entry("uniform")})})


@pytest.mark.parametrize("space", [None, {}, [1]])
def test_a_space_must_be_a_dictionary_of_entries(space):
    with pytest.raises(SpaceError, match="Give a dictionary"):
        parse_space(space)


def test_an_option_that_yaml_misread_is_pointed_out(caplog):
    parse_space({"rate": entry("choice", "1e-5", 0.1)})
    assert "'rate'" in caplog.text
    assert "1.0e-5" in caplog.text


def test_values_from_other_tuners_are_read_exactly():
    space = parse_space({"q": entry("quniform", 0, 1, 0.1), "n": entry("choice", 1.0, True)})
    assert (
        repr(space.configuration(space.locate({"q": 0.1 + 0.2, "n": 1}))) == "{'q': 0.3, 'n': 1.0}"
    )
    for misfit in {"q": 0.35, "n": 1}, {"q": 2, "n": 1}, {"q": 0.1}, {"q": "0.1", "n": 1}, "":
        with pytest.raises(OutOfSpaceError):
            space.locate(misfit)


bounds = st.lists(st.floats(1e-6, 1e6), min_size=2, max_size=2).map(sorted)
steps = st.sampled_from([0.001, 0.1, 0.25, 1, 7, 1000])
leaves = st.one_of(
    st.builds(lambda k, b: entry(k, *b), st.sampled_from(["uniform", "loguniform"]), bounds),
    st.builds(
        lambda k, b, q: entry(k, *b, q), st.sampled_from(["quniform", "qloguniform"]), bounds, steps
    ),
    st.builds(
        entry, st.sampled_from(["normal", "lognormal"]), st.floats(-5, 5), st.floats(0.01, 3)
    ),
    st.builds(
        entry,
        st.sampled_from(["qnormal", "qlognormal"]),
        st.floats(-5, 5),
        st.floats(0.01, 3),
        steps,
    ),
    st.builds(
        lambda low, n: entry("randint", low, low + n), st.integers(-99, 99), st.integers(1, 999)
    ),
    st.sampled_from([inputs([1, 2]), inputs(None, ["", ""]), entry("layer_choice", "a", "a", "b")]),
)


def nest(children):
    branches = st.lists(st.dictionaries(st.sampled_from("pq"), children), min_size=1, max_size=3)
    return branches.map(
        lambda found: entry("choice", *({"_name": n, **keys} for n, keys in enumerate(found)))
    )


@given(
    st.dictionaries(st.sampled_from("xyz"), st.recursive(leaves, nest, max_leaves=6), min_size=1)
)
def test_every_drawn_configuration_leads_back_to_its_decisions(spec):
    space, random = parse_space(spec), np.random.default_rng(0)
    paths = space.axes.walk(space.axes.weights, 20, random)
    points = space.axes.draw(paths, random)
    np.testing.assert_array_equal(space.axes.paths(points), paths)
    for point in points:
        drawn = space.configuration(point)
        assert space.configuration(space.locate(drawn)) == drawn
        for key, described in spec.items():
            if "uniform" in described["_type"]:
                assert described["_value"][0] <= drawn[key] <= described["_value"][1]
