"""Options that are tuples, classes, functions or other objects, in a study that is reopened."""

import pickle
import shutil

import pytest
from object_options import Blank, Scale, pairs, stored_in_fixtures, times
from paths import ROOT
from searching import choice, entry

from ppo_tuner import Study
from ppo_tuner.study.journal import JOURNAL_NAME


def is_option(found, option):
    """Dictionaries are copied for each trial."""
    return found == option if isinstance(option, dict) else found is option


@pytest.mark.parametrize("kind", pairs())
def test_they_come_back_as_the_same_objects_in_any_order_and_none_repeats(tmp_path, kind):
    before, after = pairs()[kind], pairs()[kind]
    first = Study({"o": choice(*before)}, storage=tmp_path, try_first={"o": before[1]})
    first.optimize(lambda trial: 1, 1)
    assert is_option(first.best_params["o"], before[1])
    study = Study({"o": choice(*after[::-1])}, storage=tmp_path, try_first={"o": after[1]})
    study.optimize(lambda trial: 2, 5)
    assert len(study.trials) == 2
    assert all(map(is_option, (trial.params["o"] for trial in study.trials), after[::-1]))


@pytest.mark.parametrize("kind", pairs())
def test_without_the_space_no_trial_runs_and_it_is_asked_for(tmp_path, caplog, kind):
    Study({"o": choice(*pairs()[kind]), "n": choice(1)}, storage=tmp_path).optimize(lambda t: 1, 1)
    before = (tmp_path / JOURNAL_NAME).read_bytes()
    study = pickle.loads(pickle.dumps(Study(storage=tmp_path)))
    study.optimize(lambda trial: 0, 1)
    assert "No trial has run. The options of 'o' are Python objects" in caplog.text
    with pytest.raises(ValueError, match="Give the space again"):
        study.ask()
    assert (study.best_value, (tmp_path / JOURNAL_NAME).read_bytes()) == (1, before)


def test_tuples_of_bounds_and_texts_like_reprs_need_no_space(tmp_path):
    branch = {"_name": "a", "x": {"_type": "uniform", "_value": (0, 1)}}
    space = {"o": {"_type": "choice", "_value": (branch,)}, "text": choice("<class 'int'>")}
    Study(space, storage=tmp_path)
    assert Study(storage=tmp_path).ask().params["text"] == "<class 'int'>"


def nested(high):
    branch = {"_name": Scale, "by": times, "sizes": choice((1,)), "x": entry("uniform", 0, high)}
    skips = {"_type": "input_choice", "_value": {"candidates": [(0, 1)]}}
    return {"model": choice(branch), "block": entry("layer_choice", times), 7: skips}


@pytest.mark.parametrize("high", [1, 0.1], ids=["as it was", "narrowed"])
def test_they_come_back_from_every_kind_of_choice(tmp_path, high):
    first = Study(nested(1), storage=tmp_path, try_first={"model": {"_name": Scale, "x": 0.5}})
    first.optimize(lambda trial: 1, 1)
    study = Study(nested(high), storage=tmp_path)
    assert study.best_params == first.best_params
    assert study.core.is_in_space(study.best_trial) == (high == 1)


def test_objects_that_trials_change_and_that_nothing_tells_apart_stay_known(tmp_path):
    def space():
        return {"scale": choice(Scale(2), Scale(3)), "blank": choice(Blank(), Blank())}

    same = space()
    for each in same, same, space():
        study = Study(each, storage=tmp_path)
        study.optimize(lambda trial: trial.params["scale"](1), 2)
    assert len({tuple(trial.params.values()) for trial in study.trials}) == len(study.trials) == 4


def test_another_closure_is_another_option(tmp_path):
    Study({"f": choice(times(2))}, storage=tmp_path).ask()
    assert Study({"f": choice(times(3))}, storage=tmp_path).ask().params["f"](1) == 3


@pytest.mark.parametrize("has_storage", [False, True])
def test_a_pickled_study_goes_on(tmp_path, has_storage):
    space = {"kind": choice(Blank(), Blank()), "shape": choice((1, 2), (3,))}
    study = Study(space, storage=tmp_path if has_storage else None)
    study.optimize(lambda trial: sum(trial.params["shape"]) + trial.number, 3)
    copy = pickle.loads(pickle.dumps(study))
    copy.optimize(lambda trial: 0)
    assert (len(copy.trials), copy.best_trial.number) == (4, 3)
    assert len({tuple(trial.params.values()) for trial in copy.trials}) == 4


def test_a_warm_start_knows_them(tmp_path):
    Study({"f": choice(*pairs()["lambdas"])}, storage=tmp_path).optimize(
        lambda trial: -trial.params["f"](5), 2
    )
    assert Study({"f": choice(*pairs()["lambdas"])}, warm_start=tmp_path).ask().params["f"](5) == 10


@pytest.mark.parametrize("fixture", ["study-addresses-format-1", "study-objects-format-1"])
def test_a_stored_study_opens_whole(tmp_path, fixture):
    storage = shutil.copytree(ROOT / "tests/fixtures" / fixture, tmp_path / "search")
    with pytest.raises(ValueError, match="Give the space again"):
        Study(storage=storage).ask()
    for count in 5, 6:
        study = Study(space := stored_in_fixtures(), storage=storage)
        options = space["option"]["_value"]
        assert all(trial.params["option"] is options[int(trial.value)] for trial in study.trials)
        assert len(study.trials) == count
        study.optimize(lambda trial, options=options: options.index(trial.params["option"]), 1)
    assert sorted(trial.value for trial in study.trials) == list(range(7))
