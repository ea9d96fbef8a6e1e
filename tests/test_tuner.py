import inspect
import json
import math
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nni
import numpy as np
import pytest
import torch
from nni.tuner import Tuner
from schema import SchemaError

from ppo_tuner import PPOClassArgsValidator, PPOTuner
from ppo_tuner.search.engine import rank_rewards


def choice(*options):
    return {"_type": "choice", "_value": list(options)}


GRID = {f"x{n}": choice(*range(5)) for n in range(6)}
SMALL = {"a": choice(0, 1), "b": choice(*range(5))}


def started(space, mode="maximize", **arguments):
    tuner = PPOTuner(mode, **{"seed": 0, **arguments})
    tuner.update_search_space(space)
    return tuner


def search(tuner, objective, trials):
    proposals = []
    for number in range(trials):
        proposals.append(tuner.generate_parameters(number))
        tuner.receive_trial_result(number, proposals[-1], objective(proposals[-1]))
        tuner.trial_end(number, True)
    return proposals


def total(parameters):
    return sum(parameters.values())


def keys(proposals):
    return {json.dumps(proposal, sort_keys=True) for proposal in proposals}


def test_it_keeps_the_originals_signature():
    assert issubclass(PPOTuner, Tuner)
    assert " ".join(inspect.signature(PPOTuner).parameters) == (
        "optimize_mode trials_per_update epochs_per_update minibatch_size ent_coef lr vf_coef "
        "max_grad_norm gamma lam cliprange seed"
    )


def test_importing_is_light_and_constructing_needs_no_torch():
    code = (
        "import sys, ppo_tuner; print('nni' in sys.modules);"
        "ppo_tuner.PPOTuner('maximize'); print('torch' in sys.modules)"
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


@pytest.fixture(scope="module")
def usual_proposals():
    return search(started(GRID), total, 48)


def test_a_seed_repeats_and_numbers_may_come_as_yaml_and_nni_mangle_them(usual_proposals):
    before = torch.get_rng_state()
    mangled = started(GRID, vf_coef="5e-1", gamma=1, epochs_per_update=4.0)
    assert search(mangled, total, 48) == usual_proposals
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
def test_every_argument_changes_the_search(change, usual_proposals):
    assert search(started(GRID, **change), total, 48) != usual_proposals


@pytest.mark.parametrize(("mode", "sign"), [("maximize", 1), ("minimize", -1)])
def test_it_learns_in_either_direction_at_any_scale(mode, sign):
    proposals = search(started(GRID, mode), lambda p: {"default": sign * 1e9 * total(p)}, 100)
    assert np.mean([total(p) for p in proposals[-20:]]) > 18  # chance gives 12, the best 24


def test_it_learns_continuous_values():
    space = {key: {"_type": "uniform", "_value": [0, 1]} for key in "xy"}
    found = search(started(space), lambda p: -abs(p["x"] - 0.3) - abs(p["y"] - 0.8), 120)[-20:]
    assert np.median([[p["x"], p["y"]] for p in found], 0) == pytest.approx([0.3, 0.8], abs=0.08)


def test_it_learns_a_choice_that_depends_on_an_earlier_one():
    # Neither choice is better alone, so this takes the LSTM's memory or a shared preference.
    space = {
        "a": choice(0, 1, 2),
        "pad": {"_type": "uniform", "_value": [0, 1]},
        "b": choice(0, 1, 2),
    }
    found = search(started(space), lambda p: p["a"] == p["b"], 160)[-30:]
    assert np.mean([p["a"] == p["b"] for p in found]) > 0.8


@pytest.mark.parametrize("mode", ["maximize", "minimize"])
@pytest.mark.parametrize("failure", [math.nan, math.inf, None, "oops", {"loss": 1}, "silence"])
def test_the_search_moves_away_from_failures(mode, failure):
    tuner, failed = started({**GRID, "crash": choice(False, True)}, mode), []
    for number in range(64):
        parameters = tuner.generate_parameters(number)
        failed.append(parameters["crash"])
        if not (failed[-1] and failure == "silence"):
            tuner.receive_trial_result(number, parameters, failure if failed[-1] else 5.0)
        tuner.trial_end(number, True)
    assert sum(failed[-20:]) <= 3


def test_a_result_overrides_an_earlier_end_and_only_the_first_counts(usual_proposals):
    tuner, proposals = started(GRID), []
    for number in range(48):
        proposals.append(tuner.generate_parameters(number))
        tuner.trial_end(number, False)
        tuner.receive_trial_result(number, "", total(proposals[-1]))
        tuner.receive_trial_result(number, "", -total(proposals[-1]))
    tuner.trial_end(None, True)
    assert proposals == usual_proposals


def test_rewards_are_ranks_and_a_failure_is_the_worst():
    scores = np.array([-np.inf, -np.inf, 1, 1, 1e9])
    assert rank_rewards(scores, scores) == pytest.approx([-1, -1, 0.2, 0.2, 0.8])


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
def test_a_finite_space_is_proposed_once_each_and_then_ends(space, size):
    tuner = started(space, lr=0.2)  # a policy that collapses must still find the rest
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


def test_imported_data_teaches_the_policy():
    earlier = started(GRID, seed=5).generate_multiple_parameters(list(range(60)))
    tuner = started(GRID)
    tuner.import_data([{"parameter": p, "value": total(p)} for p in earlier])
    assert np.mean([total(p) for p in tuner.generate_multiple_parameters(list(range(100)))]) > 13


def test_a_new_space_keeps_what_fits_and_accepts_late_results():
    tuner = started(SMALL, trials_per_update=1)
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
