"""Constraints on text and null, on decimal numbers, and too tight for sampling."""

import itertools
import math
import re
from fractions import Fraction
from unittest import mock

import nni
import pytest
from hypothesis import given
from hypothesis import strategies as st
from searching import choice, entry, inputs, keys, search, started

from ppo_tuner.search import remaining, solver
from ppo_tuner.search.problem import Problem

WIDE = entry("randint", 1, 5000)
FACTORS = [{"a": 2**n, "b": 2 ** (12 - n)} for n in range(13)]


def everything(space, *constraints, **arguments):
    tuner = started(space, constraints=list(constraints), **arguments)
    found = tuner.generate_multiple_parameters(list(range(1000)))
    assert len(found) == len(keys(found))
    return found


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("m >= 0.5", [0.7]),
        ("m > 0.5", [0.7]),
        ("0.5 < m", [0.7]),
        ("m <= 0.5", [0.3]),
        ("0 < m <= m", [0.3, 0.7]),
        ("-m < -0.5", [0.7]),
        ("1 / m < 2", [0.7]),
        ("m * 0 == 0", [0.3, 0.7]),
        ("m - m in [0, 1]", [0.3, 0.7]),
        ("not m >= 0.5", [0.3, "sqrt", None]),
        ("m > 0.5 or m == null", [0.7, None]),
        ("m != 0.3", [0.7, "sqrt", None]),
        ("(m == 'sqrt') + (m > 0.5) >= 1", [0.7, "sqrt"]),
    ],
)
def test_text_and_null_have_no_order_and_no_arithmetic(text, expected):
    found = everything({"m": choice(0.3, 0.7, "sqrt", None)}, text)
    assert keys(found) == keys({"m": m} for m in expected)


def test_an_infinite_option_is_a_number():
    found = everything({"m": choice(-math.inf, 1, math.inf, None)}, "m > 0")
    assert {p["m"] for p in found} == {1, math.inf}


@pytest.mark.parametrize(
    ("text", "tenths"),
    [
        ("b - 0.3 == 0", [3]),
        ("b % 0.1 == 0", [0, 1, 2, 3, 4, 5]),
        ("b - 0.3 != 0", [0, 1, 2, 4, 5]),
        ("b - 0.3 > 0", [4, 5]),
        ("b // 0.1 == 3", [3]),
        ("b / 0.1 % 2 == 1", [1, 3, 5]),
        ("b ** 2 - 0.09 == 0", [3]),
        ("1 / (b - 0.3) > 0", [4, 5]),
        ("b + 1e-14 > 0.5", [5]),
    ],
)
@pytest.mark.parametrize(
    "b", [entry("quniform", 0, 0.5, 0.1), choice(0.0, 0.1, 0.2, 0.3, 0.4, 0.5)], ids=["q", "choice"]
)
def test_decimal_numbers_are_exact(b, text, tenths):
    assert sorted(p["b"] for p in everything({"b": b}, text)) == [n / 10 for n in tenths]


def test_large_whole_numbers_are_told_apart():
    space = {"n": entry("randint", 10**14 - 3, 10**14 + 3)}
    assert everything(space, f"n == {10**14}") == [{"n": 10**14}]
    assert everything({"n": choice(60, 61)}, "2**n % 3 == 1") == [{"n": 60}]


DECIMALS = {"a": entry("quniform", -0.7, 0.7, 0.1), "b": choice(0.05, 0.3, 1.1, 3)}
terms = st.recursive(
    st.sampled_from(["a", "b", "3", "0.1", "0.3", "-0.2"]),
    lambda inner: st.builds(
        "({} {} {})".format, inner, st.sampled_from(["+", "-", "*", "/", "//", "%"]), inner
    ),
    max_leaves=5,
)


@given(terms, st.sampled_from(["<", "<=", "==", "!=", ">", ">="]), terms)
def test_the_proposals_are_those_of_rational_arithmetic(left, comparison, right):
    text = f"a + {left} {comparison} {right}"
    rational = compile(re.sub(r"[\d.]+", r"Fraction('\g<0>')", text), "text", "eval")

    def holds(a, b):
        try:
            return eval(
                rational, {"a": Fraction(str(a)), "b": Fraction(str(b)), "Fraction": Fraction}
            )
        except ZeroDivisionError:
            return False

    grid = itertools.product([n / 10 for n in range(-7, 8)], DECIMALS["b"]["_value"])
    if expected := [{"a": a, "b": b} for a, b in grid if holds(a, b)]:
        assert keys(everything(DECIMALS, text)) == keys(expected)
    else:
        with pytest.raises(ValueError, match="there is none"):
            everything(DECIMALS, text)


@pytest.mark.parametrize("surrogate", [True, False])
def test_every_point_of_a_tight_constraint_is_proposed(surrogate):
    space = {"a": WIDE, "b": WIDE}
    tuner = started(space, constraints=["a * b == 4096"], surrogate=surrogate, trials_per_update=4)
    assert keys(search(tuner, lambda p: p["a"], 13)) == keys(FACTORS)
    assert tuner.generate_multiple_parameters([13]) == []


@pytest.fixture
def no_sampling(monkeypatch):
    """The solver finds every point."""
    monkeypatch.setattr(remaining, "_ATTEMPTS", ())


@pytest.mark.usefixtures("no_sampling")
def test_tight_constraints_beside_branches_inputs_and_free_parameters():
    space = {
        "a": WIDE,
        "skips": inputs(2),
        "way": choice({"_name": "one"}, {"_name": "two", "b": WIDE, "free": choice("x", None)}),
    }
    found = everything(
        space,
        "a * way.b == 4096",
        "a % 2048 == 0 or a == 1",
        "way == 'two' or a > 1",
        "'a' in skips",
    )
    ways = [(a, {"_name": "one"}) for a in (2048, 4096)] + [
        (a, {"_name": "two", "b": 4096 // a, "free": free})
        for a in (1, 2048, 4096)
        for free in ("x", None)
    ]
    assert keys(found) == keys(
        {"a": a, "way": way, "skips": {"_value": ["a", "abc"[n]], "_idx": [0, n]}}
        for a, way in ways
        for n in (1, 2)
    )


@pytest.mark.usefixtures("no_sampling")
def test_the_surrogate_chooses_among_the_solvers_points():
    space = {"a": WIDE, "b": WIDE, "x": entry("uniform", 0, 1)}
    tuner = started(space, constraints=["a * b == 4096"])
    found = search(tuner, lambda p: math.log2(p["a"]) - 9 * abs(p["x"] - 0.3), 30)
    assert {p["a"] * p["b"] for p in found} == {4096}
    assert sum(p["a"] >= 2048 and abs(p["x"] - 0.3) < 0.15 for p in found[-10:]) >= 5


def test_a_tight_constraint_is_accepted_and_completes_a_first_configuration():
    space = {key: entry("randint", 2, 10**6) for key in "abc"}
    tuner = started(space, constraints=["a * b * c == 101 * 103 * 107"], try_first={"a": 103})
    assert sorted(tuner.generate_parameters(0).values()) == [101, 103, 107]


HUGE = {key: entry("randint", 1, 10**9) for key in "ab"}
HARD = "(a * 7 + b * 14) % 7 == 1"  # never, which no interval shows


@pytest.fixture
def little_patience(monkeypatch):
    monkeypatch.setattr(remaining, "_ATTEMPTS", (8,))
    monkeypatch.setattr(solver, "_ROUNDS", 100)


@pytest.mark.usefixtures("little_patience")
@pytest.mark.parametrize(("other", "words"), [("a < 0", "Every config"), (HARD, "gave up")])
def test_the_tuner_tells_giving_up_from_the_end(other, words):
    tuner = started({"a": choice(1), "b": choice(1)}, constraints=[f"a + b == 2 or {other}"])
    assert tuner.generate_parameters(0) == {"a": 1, "b": 1}
    with mock.patch.object(Problem, "_check_feasible"):  # it would give up, too
        tuner.update_search_space(HUGE)
    with pytest.raises(nni.NoMoreTrialError, match=words):
        tuner.generate_parameters(1)


@pytest.mark.usefixtures("little_patience")
def test_a_refusal_says_when_the_search_gave_up():
    with pytest.raises(ValueError, match=r"No configuration was found.*gave up"):
        started(HUGE, constraints=[HARD])
    space = {**HUGE, "easy": choice(False, True)}
    with pytest.raises(ValueError, match=r"try_first.*gave up"):
        started(space, constraints=[f"easy or {HARD}"], try_first={"easy": False})
