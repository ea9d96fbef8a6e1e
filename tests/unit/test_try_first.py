"""Each entry of `try_first` runs once, however often its study is opened."""

import pytest
from searching import PLANE, SMALL, choice, entry, keys, started

from ppo_tuner import Study


def listed(study, count=6):
    """The parameters of those among its next trials that come from the list."""
    trials = [study.ask() for _ in range(count)]
    return [trial.params for trial in trials if trial and trial.source == "user"]


def test_one_configuration_three_times_runs_three_times_across_reopenings(tmp_path):
    thrice = [{"x": 0.5, "y": 0.5}] * 3
    assert listed(Study(PLANE, storage=tmp_path, try_first=thrice), 2) == thrice[:2]
    assert listed(Study(PLANE, storage=tmp_path, try_first=thrice)) == thrice[2:]
    assert listed(Study(PLANE, storage=tmp_path, try_first=thrice)) == []


def test_of_a_new_list_the_new_entries_run(tmp_path):
    one, two = {"x": 0.1, "y": 0.2}, {"x": 0.9, "y": 0.2}
    listed(Study(PLANE, storage=tmp_path, try_first=[one]))
    later = listed(Study(PLANE, storage=tmp_path, try_first=[{"x": 0.1}, two, one]))
    assert [params["x"] for params in later] == [0.1, 0.9]
    assert one not in later


def test_entries_that_fit_each_others_trials_do_not_run_again(tmp_path):
    space = SMALL | {"b": choice(2), "c": choice(3), "d": entry("uniform", 0, 1)}
    wanted = [{"a": 1}, {"b": 2, "c": 3}, {}]
    for seed in range(4):
        for expected in 3, 0:
            study = Study(space, seed=seed, storage=tmp_path / str(seed), try_first=wanted)
            assert len(listed(study, 4)) == expected


def test_keys_that_are_left_out_are_drawn_so_that_nothing_repeats():
    found = listed(Study(SMALL, seed=0, try_first=[{"a": 1}] * 6))
    assert (len(found), len(keys(found[:5]))) == (6, 5)


def test_what_has_run_need_not_fit_a_narrower_space(tmp_path):
    space = {"block": entry("layer_choice", "plain", "gated"), "b": entry("randint", 0, 9)}
    wanted = {"block": "gated", "b": 8}
    listed(Study(space, storage=tmp_path, try_first=wanted), 1)
    narrower = {"block": entry("layer_choice", "plain"), "b": entry("randint", 0, 4)}
    assert listed(Study(narrower, storage=tmp_path, try_first=wanted), 2) == []
    with pytest.raises(ValueError, match="try_first holds"):
        Study(narrower, storage=tmp_path, try_first={"b": 7})


def test_two_studies_on_one_storage_share_the_list(tmp_path):
    wanted = [{"x": 0.1}, {"x": 0.2}, {"x": 0.3}]
    pair = [Study(PLANE, storage=tmp_path, try_first=wanted) for _ in range(2)]
    found = [params for study in pair * 3 for params in listed(study, 1)]
    assert [params["x"] for params in found] == [0.1, 0.2, 0.3]


def test_the_tuner_resumes_with_a_new_list_and_names_what_a_new_space_rules_out(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv("NNI_CHECKPOINT_DIRECTORY", str(tmp_path))
    started(SMALL, try_first={"b": 0}).generate_parameters(0)
    tuner = started(SMALL, try_first=[{"b": 0}, {"b": 1}, {"b": 4}, {"b": 2}])
    assert tuner.generate_parameters(1)["b"] == 1
    tuner.update_search_space(SMALL | {"b": choice(0, 1, 2)})
    assert tuner.generate_parameters(2)["b"] == 2
    assert "left out: try_first holds {'b': 4}" in caplog.text
