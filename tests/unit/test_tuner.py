import inspect
import math
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nni
import pytest
import torch
from nni.tuner import Tuner
from schema import SchemaError
from searching import GRID, SMALL, choice, keys, search, started, total

from ppo_tuner import PPOClassArgsValidator, PPOTuner


def test_it_keeps_the_originals_signature():
    assert issubclass(PPOTuner, Tuner)
    assert " ".join(inspect.signature(PPOTuner).parameters) == (
        "optimize_mode trials_per_update epochs_per_update minibatch_size ent_coef lr vf_coef "
        "max_grad_norm gamma lam cliprange seed surrogate try_first constraints warm_start "
        "objectives metric_constraints related finalists final_seeds"
    )


def test_importing_is_light_and_constructing_adds_nothing_slow_to_nnis_ten_seconds():
    code = (
        "import sys, ppo_tuner; print('nni' in sys.modules);"
        "import nni.__main__; before = set(sys.modules); ppo_tuner.PPOTuner('maximize');"
        "print(any(n.startswith(('torch', 'scipy', 'numba')) for n in set(sys.modules) - before))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False"] * 2


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("optimize_mode", "max"),
        ("trials_per_update", 0),
        ("epochs_per_update", 1.5),
        ("minibatch_size", True),
        ("ent_coef", -1),
        ("lr", 0),
        ("lr", "fast"),
        ("vf_coef", math.nan),
        ("max_grad_norm", math.inf),
        ("gamma", 1.1),
        ("lam", None),
        ("cliprange", [0.2]),
        ("seed", -1),
        ("surrogate", "no"),
        ("try_first", [1]),
        ("constraints", {"a": 1}),
    ],
)
def test_a_bad_argument_is_refused_by_name(name, value):
    arguments = {"optimize_mode": "maximize", name: value}
    for check in PPOTuner, PPOClassArgsValidator().validate_class_args:
        with pytest.raises(SchemaError, match=f"{name} is .* Give "):
            check(**arguments)


def test_the_validator_names_unknown_and_missing_arguments():
    with pytest.raises(SchemaError, match="Did you mean 'cliprange'"):
        PPOClassArgsValidator().validate_class_args(optimize_mode="maximize", clip_range=0.1)
    with pytest.raises(SchemaError, match="needs optimize_mode"):
        PPOClassArgsValidator().validate_class_args()


@pytest.fixture(scope="module", params=[True, False], ids=["surrogate", "plain"])
def surrogate(request):
    return request.param


def rough(parameters):
    """No one configuration stands out, so any change to the policy shows in the proposals."""
    return total(parameters) % 3


@pytest.fixture(scope="module")
def usual_proposals(surrogate):
    return search(started(GRID, surrogate=surrogate), rough, 40)


def test_a_seed_repeats_and_numbers_may_come_as_yaml_and_nni_mangle_them(
    surrogate, usual_proposals
):
    before = torch.get_rng_state()
    mangled = started(GRID, vf_coef="5e-1", gamma=1, seed=0.0, surrogate=surrogate)
    assert search(mangled, rough, 40) == usual_proposals
    assert torch.get_rng_state().equal(before)


@pytest.mark.parametrize(
    "change",
    [
        {"mode": "minimize"},
        {"trials_per_update": 5},
        {"epochs_per_update": 1},
        {"minibatch_size": 3},
        {"ent_coef": 1.0},
        {"lr": 0.05},
        {"vf_coef": 50},
        {"max_grad_norm": 1e-5},
        {"gamma": 0.3},
        {"lam": 0.1},
        {"cliprange": 0.01},
        {"seed": 1},
    ],
    ids=str,
)
def test_every_argument_changes_the_search(change, surrogate, usual_proposals):
    assert search(started(GRID, surrogate=surrogate, **change), rough, 40) != usual_proposals


def test_a_result_overrides_an_earlier_end_and_only_the_first_counts(surrogate, usual_proposals):
    tuner, proposals = started(GRID, surrogate=surrogate), []
    for number in range(40):
        proposals.append(tuner.generate_parameters(number))
        tuner.trial_end(number, False)
        tuner.receive_trial_result(number, "", rough(proposals[-1]))
        tuner.receive_trial_result(number, "", -rough(proposals[-1]))
    tuner.trial_end(None, True)
    assert proposals == usual_proposals


def test_it_never_waits_for_results():
    assert len(keys(started(GRID).generate_multiple_parameters(list(range(100))))) == 100


NESTED = choice(
    {"_name": "a", "n": {"_type": "randint", "_value": [0, 150]}},
    {"_name": "b"},
    {
        "_name": "c",
        "n": {"_type": "input_choice", "_value": {"candidates": ["", ""], "n_chosen": None}},
    },
)


@pytest.mark.parametrize(
    ("space", "size"),
    [
        (SMALL, 10),
        ({"only": choice("one", "one")}, 1),
        ({"nested": NESTED}, 155),
        ({"tiny": {"_type": "uniform", "_value": [1, 1 + 4 * 2**-52]}}, 5),
    ],
)
def test_a_finite_space_is_proposed_once_each_and_then_ends(space, size, surrogate):
    # A policy that collapses must still find the rest.
    tuner = started(space, lr=0.2, surrogate=surrogate)
    proposals = search(tuner, lambda p: len(str(p)), size - 1)
    proposals += tuner.generate_multiple_parameters([size, size + 1], st_callback=None)
    assert len(proposals) == len(keys(proposals)) == size
    assert tuner.generate_multiple_parameters([size + 2]) == []
    with pytest.raises(nni.NoMoreTrialError):
        tuner.generate_parameters(size + 3)


def test_imported_data_is_not_repeated_and_misfits_are_skipped(caplog):
    tuner = started(SMALL)
    known = [{"a": 0, "b": b} for b in range(5)]
    misfits = [{"parameter": {"a": 7, "b": 0}, "value": 1}, {"parameter": {"a": 1, "b": 0}}, 3]
    tuner.import_data([{"parameter": p, "value": 1.0} for p in known] + misfits)
    assert caplog.text.count("Skipped") == 3
    assert keys(tuner.generate_multiple_parameters(list(range(9)))) == keys(
        {"a": 1, "b": b} for b in range(5)
    )


def test_a_new_space_keeps_what_fits_and_accepts_late_results(surrogate):
    tuner = started(SMALL, trials_per_update=1, surrogate=surrogate)
    first = tuner.generate_multiple_parameters(list(range(10)))
    tuner.update_search_space({"a": choice(1, 2), "b": choice(*range(5))})
    for number, parameters in enumerate(first):
        tuner.receive_trial_result(number, parameters, total(parameters))
    later = tuner.generate_multiple_parameters(list(range(10, 20)))
    assert keys(later) == keys({"a": 2, "b": b} for b in range(5))


def test_a_bad_space_leaves_the_old_one_in_place():
    tuner = started(SMALL)
    with pytest.raises(ValueError, match="'rate'"):
        tuner.update_search_space({"rate": choice()})
    assert set(tuner.generate_parameters(0)) == {"a", "b"}


def test_callers_cannot_change_the_space_through_a_proposal():
    tuner = started({"layers": choice([1, 2]), "b": choice(0, 1)})
    tuner.generate_parameters(0)["layers"].append(3)
    assert tuner.generate_parameters(1)["layers"] == [1, 2]


def test_it_asks_for_a_space_first_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="update_search_space"):
        PPOTuner("maximize").generate_parameters(0)
    search(started(GRID), total, 10)
    assert list(tmp_path.iterdir()) == []


def test_threads_share_it_without_repeats():
    tuner = started({f"x{n}": choice(*range(5)) for n in range(3)}, trials_per_update=3)

    def trial(number):
        parameters = tuner.generate_parameters(number)
        calls = [
            lambda: tuner.trial_end(number, True),
            lambda: tuner.receive_trial_result(number, parameters, total(parameters)),
        ]
        for call in random.Random(number).sample(calls, 2):
            call()
        return parameters

    with ThreadPoolExecutor(4) as pool:
        assert len(keys(pool.map(trial, range(125)))) == 125
