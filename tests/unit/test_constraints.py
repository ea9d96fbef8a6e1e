"""Constraints between parameters, and configurations to try first."""

import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from searching import PLANE, choice, entry, inputs, keys, search, started, total

from ppo_tuner.search.problem import Problem

TEN = {key: entry("randint", 0, 11) for key in "ab"}
MIXED = {
    "a": entry("randint", -3, 4),
    "b": entry("quniform", 0, 0.5, 0.1),
    "kind": choice("relu", "tanh", None),
    "drop rate": choice(False, True),
}


def everything(space, constraints, **arguments):
    tuner = started(space, constraints=constraints, **arguments)
    return tuner.generate_multiple_parameters(list(range(1000)))


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("a + 10 * b <= 2", lambda a, b, kind, drop: a + round(10 * b) <= 2),
        ("b + 0.1 == 0.3", lambda a, b, kind, drop: b == 0.2),
        ("-1 < a <= 2 and not b > 0.25", lambda a, b, kind, drop: -1 < a <= 2 and b <= 0.25),
        ("a % 2 == 1 or a ** 2 == 4", lambda a, b, kind, drop: a % 2 == 1 or a * a == 4),
        ("a // 2 != -1", lambda a, b, kind, drop: a // 2 != -1),
        ("6 / a >= 3", lambda a, b, kind, drop: a in (1, 2)),  # a division by 0 does not hold
        ("kind != 'relu' or a > 1", lambda a, b, kind, drop: kind != "relu" or a > 1),
        ("kind in ['tanh', null]", lambda a, b, kind, drop: kind != "relu"),
        ("`drop rate` or b == 0", lambda a, b, kind, drop: drop or b == 0),
    ],
)
def test_exactly_the_lawful_configurations_are_proposed(text, holds):
    grid = itertools.product(
        range(-3, 4), [n / 10 for n in range(6)], ["relu", "tanh", None], [False, True]
    )
    expected = [dict(zip(MIXED, values, strict=True)) for values in grid if holds(*values)]
    found = everything(MIXED, [text])
    assert len(found) == len(expected)
    assert keys(found) == keys(expected)


def test_inputs_can_be_counted_and_named():
    found = everything({"skips": inputs(None)}, ["len(skips) == 2", "'a' in skips"])
    assert sorted(p["skips"]["_value"] for p in found) == [["a", "b"], ["a", "c"]]


def test_a_constraint_on_a_branch_leaves_the_others_alone():
    branches = choice({"_name": "sgd", "steps": choice(1, 2)}, {"_name": "adam"})
    found = everything({"n": choice(1, 2), "solver": branches}, "solver.steps < n")
    assert keys(found) == keys(
        [{"n": n, "solver": {"_name": "adam"}} for n in (1, 2)]
        + [{"n": 2, "solver": {"_name": "sgd", "steps": 1}}]
    )


def test_masks_alone_keep_a_sum_that_chance_would_never_meet():
    space = {f"x{n}": entry("randint", 0, 10) for n in range(20)}
    problem = Problem(space, [" + ".join(space) + " <= 5"])
    random = np.random.default_rng(0)
    paths = problem.axes.walk(problem.constraints.weights, 200, random)
    assert problem.axes.draw(paths, random).sum(1).max() == 5


@pytest.mark.parametrize("surrogate", [True, False])
def test_it_holds_while_the_search_presses_against_it(surrogate):
    tuner = started(PLANE, constraints=["x + y <= 1"], surrogate=surrogate)
    sums = [total(p) for p in search(tuner, total, 40)]
    assert 0.98 < max(sums) <= 1


numbers = st.sampled_from(["a", "b", "2", "0.5", "-1"])
terms = st.recursive(
    numbers,
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner),
    max_leaves=5,
)


@given(terms, st.sampled_from(["<", "<=", "==", "!=", ">"]), terms)
def test_masks_never_hide_a_lawful_point(left, comparison, right):
    text = f"a + b + {left} {comparison} {right}"
    space = {"a": entry("randint", -8, 9), "b": entry("randint", -2, 3)}
    grid = list(itertools.product(range(-8, 9), range(-2, 3)))
    feasible = np.array([p for p in grid if eval(text, dict(zip("ab", p, strict=True)))], float)
    if not len(feasible):
        with pytest.raises(ValueError, match="No configuration"):
            Problem(space, [text])
        return
    problem = Problem(space, [text])
    assert problem.constraints.hold(np.array(grid, float)).sum() == len(feasible)
    paths = problem.axes.paths(feasible)
    for step, decisions in enumerate(paths.T):
        weights = problem.constraints.weights(paths[:, :step])
        assert weights[np.arange(len(paths)), decisions].all()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a + b > 99", "No configuration"),
        ("a + c <= 1", "no parameter 'c'"),
        ("a + b", "not true or false"),
        ("a <", "cannot be read"),
        ("kind == 'rleu'", "no option"),
        ("kind > 1", "not a number"),
        ("1 < 2", "names no parameter"),
        ("open('ran', 'w') == a", "no option"),
        ("print(a) == a", "not allowed"),
        ("a.__class__ == 1", "no parameter"),
        ("-" * 1000 + "a < 1", "deep"),
        ("a < 1" + " " * 9000, "long"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_constraint_is_refused_and_never_run(text, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=re.escape(words)):
        started(MIXED, constraints=[text])
    assert list(tmp_path.iterdir()) == []


def test_the_users_configurations_come_first_and_as_often_as_they_are_listed():
    wanted = [{"a": 9, "b": 1}, {"a": 9, "b": 1}, {"b": 10}]
    found = everything(TEN, ["a + b <= 10"], try_first=wanted)
    assert found[:3] == [*wanted[:2], {"a": 0, "b": 10}]
    assert (len(found), len(keys(found))) == (67, 66)


def test_architectures_to_try_first_may_be_given_by_name():
    space = {"block": entry("layer_choice", "dense", "gated"), "skips": inputs([0, 2])}
    tuner = started(space, try_first={"block": "gated", "skips": ["c"]})
    assert tuner.generate_parameters(0) == {
        "block": {"_value": "gated", "_idx": 1},
        "skips": {"_value": ["c"], "_idx": [2]},
    }


@pytest.mark.parametrize(
    ("wanted", "words"),
    [({"a": 11}, "a: 11 is not"), ({"c": 1}, "'c' is not in"), ({"a": 9, "b": 9}, "breaks")],
)
def test_a_first_configuration_must_fit(wanted, words):
    with pytest.raises(ValueError, match=f"try_first.*{words}"):
        started(TEN, try_first=[wanted], constraints=["a + b <= 10"])
