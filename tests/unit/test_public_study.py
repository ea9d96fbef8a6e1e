"""`Study` in one process, as its users call it."""

import json
import math
import os
import shutil
import signal
import time

import numpy as np
import pytest
import torch
from paths import ROOT
from searching import PLANE, SMALL, choice, keys, search, started, total

from ppo_tuner import Study, TrialPruned
from ppo_tuner.study.journal import JOURNAL_NAME, FileJournal

TRADE = {"gain": "maximize", "cost": "minimize"}


def summed(trial):
    return total(trial.params)


def records(study):
    return [trial.__getstate__() for trial in study.trials]


def states(study):
    return [trial.state for trial in study.trials]


def told(results, **arguments):
    study = Study(PLANE, seed=0, **arguments)
    for result in results:
        study.tell(study.ask(), result)
    return study


def test_it_proposes_what_the_tuner_does_and_minimises_by_default():
    study = Study(PLANE, seed=0)
    study.optimize(summed, 12)
    tried = search(started(PLANE, "minimize"), total, 12)
    assert [trial.params for trial in study.trials] == tried
    assert study.best_params == min(tried, key=total)
    assert study.best_value == min(map(total, tried))


def test_a_spent_space_ends_the_search(tmp_path, caplog):
    (file := tmp_path / "space.json").write_text(json.dumps(SMALL))
    study = Study(file, "maximize", constraints="b < 4", try_first={"a": 1, "b": 2})
    study.optimize(summed, 50)
    assert (len(study.trials), study.best_params) == (8, {"a": 1, "b": 3})
    assert study.trials[0].params == {"a": 1, "b": 2}
    assert "Every configuration" in caplog.text
    assert study.ask() is None


def test_a_timeout_or_a_callback_ends_the_search():
    study = Study(PLANE)
    study.optimize(lambda trial: time.sleep(0.3) or 1, 5, timeout=0.25)
    assert states(study) == ["complete"]
    study.optimize(summed, callbacks=[lambda study, trial: trial.number == 3 and study.stop()])
    study.optimize(summed, 2)
    assert len(study.trials) == 6


def test_the_bar_shows_the_best_and_can_be_hidden(capsys):
    study = Study(PLANE, "maximize")
    study.optimize(lambda trial: [1.5, 2.5, None][trial.number], 3)
    assert "best 2.5 in trial 1, 1 failed" in capsys.readouterr().err
    study.optimize(summed, 1, show_progress_bar=False)
    assert not capsys.readouterr().err


def every_ending(trial):
    trial.params.clear()
    trial.report(torch.tensor([0.5]), np.int64(1))
    trial.report(9, 1)
    trial.report(0.75, 3)
    if trial.number == 1:
        raise TrialPruned
    return [np.float32(2), None, math.inf, {"default": 1, "size": 3}][trial.number]


def test_every_ending_is_stored_with_its_cause(tmp_path, caplog):
    study = Study(PLANE, storage=tmp_path)
    study.optimize(every_ending, 5)
    assert states(study) == ["complete", "pruned", "failed", "complete", "failed"]
    assert [trial.failure for trial in study.trials[1:]] == [
        None,
        "its result is inf, not a finite number",
        None,
        "IndexError: list index out of range",
    ]
    assert "in every_ending" in study.trials[4].traceback
    assert "in every_ending" in caplog.text
    assert all(trial.intermediate_values == {1: 0.5, 3: 0.75} for trial in study.trials)
    assert (set(study.best_params), study.best_trial.metrics) == ({"x", "y"}, {"size": 3})
    assert records(Study(storage=tmp_path)) == records(study)


def test_a_diverged_value_is_kept_as_nan(tmp_path):
    Study(PLANE, storage=tmp_path).ask().report(math.nan, 0)
    assert math.isnan(Study(storage=tmp_path).trials[0].intermediate_values[0])
    assert "NaN" not in (tmp_path / JOURNAL_NAME).read_text()


def test_without_a_result_the_best_trial_names_the_cause():
    study = Study(PLANE)
    study.optimize(lambda trial: trial.params["z"], 1)
    with pytest.raises(ValueError, match="1 failed so: KeyError: 'z'"):
        _ = study.best_params


def test_ask_and_tell_in_any_order_and_from_a_later_process(tmp_path):
    study = Study(PLANE, storage=tmp_path)
    trials = [study.ask() for _ in range(4)]
    study.tell(trials[2], state="pruned")
    study.tell(trials[0], state="failed")
    Study(storage=tmp_path).tell(3, 0.5)
    assert states(study) == ["failed", "running", "pruned", "complete"]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda study, trial: study.tell(0, 1), "complete already"),
        (lambda study, trial: study.tell(-1, 1), "no trial of this study"),
        (lambda study, trial: study.tell(Study(PLANE).ask(), 1), "no trial of this study"),
        (lambda study, trial: study.tell(trial, state="done"), "Give 'pruned'"),
        (lambda study, trial: study.tell(trial, 1, "pruned"), "a value or a state"),
        (lambda study, trial: trial.report(3, 0.93), "whole number"),
        (lambda study, trial: trial.report("high", 1), "one number"),
        (lambda study, trial: study.trials[0].report(1, 1), "has ended"),
        (lambda study, trial: study.optimize(summed, -1), "n_trials"),
        (lambda study, trial: study.optimize(summed, 1, n_jobs=0), "n_jobs"),
        (lambda study, trial: study.optimize(3), "Give a function"),
        (lambda study, trial: Study(PLANE, "max"), "maximize, minimize"),
        (lambda study, trial: Study(PLANE, "maximize", objectives=TRADE), "not both"),
        (lambda study, trial: Study(PLANE, objectives=["gain"]), "a dictionary such as"),
        (lambda study, trial: Study(PLANE, metric_constraints=["cost"]), "Compare it"),
        (lambda study, trial: Study(PLANE, storage="sqlite:///a.db"), "not a URL"),
        (lambda study, trial: Study(storage="no such folder"), "holds no study"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(call, words):
    study = told([1])
    trial, before = study.ask(), records(study)
    with pytest.raises(ValueError, match=words):
        call(study, trial)
    assert records(study) == before


def test_a_storage_goes_on_and_keeps_its_direction(tmp_path):
    Study(SMALL, "maximize", 0, tmp_path, constraints=["b > 0"]).optimize(summed, 3)
    study = Study(storage=tmp_path, seed=0)
    study.optimize(summed)
    assert (len(keys(trial.params for trial in study.trials)), study.best_value) == (8, 5)
    for other in {"direction": "minimize"}, {"objectives": TRADE}:
        with pytest.raises(ValueError, match="a study of 'maximize'"):
            Study(SMALL, storage=tmp_path, **other)


@pytest.mark.parametrize("goal", [{"direction": "maximize"}, {"objectives": TRADE}])
def test_a_warm_start_gives_its_direction(tmp_path, goal):
    results = [{"default": gain, "gain": gain, "cost": 1} for gain in (1, 3, 2)]
    earlier = told(results, storage=tmp_path / "earlier", **goal)
    later = Study(PLANE, storage=tmp_path / "later", warm_start=tmp_path / "earlier")
    assert later.ask().params == earlier.trials[1].params
    assert Study(storage=tmp_path / "later").core.objectives.maximize


def test_a_warm_start_takes_the_direction_of_the_tuner(tmp_path, monkeypatch):
    monkeypatch.setenv("NNI_CHECKPOINT_DIRECTORY", str(tmp_path))
    tried = search(started(PLANE, "maximize"), total, 3)
    assert Study(PLANE, warm_start=tmp_path).ask().params == max(tried, key=total)
    assert Study(PLANE, "minimize", warm_start=tmp_path).ask().params == min(tried, key=total)


def test_a_table_needs_a_direction(tmp_path):
    (table := tmp_path / "trials.csv").write_text("score,parameter.a,parameter.b\n1,0,1\n2,1,3\n")
    with pytest.raises(ValueError, match="whether a higher or a lower score is better"):
        Study(SMALL, warm_start=table, storage=tmp_path / "search")
    study = Study(SMALL, "maximize", warm_start=table, storage=tmp_path / "search")
    assert study.ask().params == {"a": 1, "b": 3}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"space": SMALL | {"b": choice(0, 1)}}, "b: 4 is not an option"),
        ({"space": SMALL | {"c": choice(0, 1)}}, "'c' is missing"),
        ({"constraints": ["b < 4"]}, "it breaks 'b < 4'"),
    ],
)
def test_a_best_trial_outside_the_present_space_says_so(tmp_path, caplog, change, reason):
    first = [{"a": 1, "b": 4}, {"a": 0, "b": 0}]
    Study(SMALL, "maximize", storage=tmp_path, try_first=first).optimize(summed, 2)
    assert Study(SMALL, storage=tmp_path).best_params == first[0]
    assert not caplog.text
    study = Study(storage=tmp_path, **change)
    assert "of the 2 trials lie outside the present space" in caplog.text
    assert (study.best_params, study.best_value) == (first[0], 5)
    assert caplog.text.count(f"The best trial, 0, lies outside the present space: {reason}.") == 1


def test_reopenings_at_the_same_trials_give_the_same_proposals(tmp_path):
    def proposals(folder):
        for _ in range(2):
            (study := Study(PLANE, seed=0, storage=folder)).optimize(summed, 4)
        return [trial.params for trial in study.trials]

    assert proposals(tmp_path / "one") == proposals(tmp_path / "other")


def test_two_studies_with_one_seed_share_a_storage(tmp_path):
    pair = [Study(PLANE, seed=0, storage=tmp_path) for _ in range(2)]
    first, second = (study.ask() for study in pair)
    pair[0].tell(second, 1)
    assert (second.number, pair[1].best_value) == (1, 1)
    assert math.dist(first.params.values(), second.params.values()) > 0.1


def test_a_storage_that_was_made_anew_is_left_alone(tmp_path):
    old = told([1], storage=tmp_path / "search")
    shutil.rmtree(tmp_path / "search")
    told([1, 2, 3], storage=tmp_path / "search")
    with pytest.raises(ValueError, match="Make a new Study"):
        old.ask()
    assert len(Study(storage=tmp_path / "search").trials) == 3


def interrupt(*arguments):
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(0.01)


def test_an_interrupted_trial_is_tried_again_each_time():
    study = told([1])
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            study.optimize(interrupt, 5)
    study.optimize(summed, 1)
    _, first, second, third = study.trials
    assert first.params == second.params == third.params
    assert states(study) == ["complete", "failed", "failed", "complete"]
    assert study.core._history().failed.tolist() == [False] * 4


@pytest.mark.parametrize("during", ["trial", "result"])
def test_ctrl_c_while_it_writes_loses_and_doubles_nothing(tmp_path, monkeypatch, during):
    study, append = Study(PLANE, storage=tmp_path), FileJournal.append

    def interrupted(journal, events):
        append(journal, events)
        if events[0]["event"] == during:
            interrupt()

    with monkeypatch.context() as patch:
        patch.setattr(FileJournal, "append", interrupted)
        with pytest.raises(KeyboardInterrupt):
            study.optimize(summed, 3)
    study.optimize(summed, 1)
    assert states(study) == ["failed" if during == "trial" else "complete", "complete"]
    assert records(Study(storage=tmp_path)) == records(study)


RESULTS = [(5, 5), (4, 2), (3, 3), (9, 8), (4, 2), (1, 1), (5, 6), (7, None)]


def trade(**arguments):
    return told([{"gain": gain, "cost": cost} for gain, cost in RESULTS], **arguments)


def test_the_pareto_front(tmp_path):
    study = trade(objectives=TRADE, storage=tmp_path)
    assert [trial.number for trial in study.best_trials] == [3, 0, 1, 4, 5]
    assert (study.trials[3].value, study.trials[3].values) == (9, [9, 8])
    assert "a finite number under 'cost'" in study.trials[7].failure
    with pytest.raises(ValueError, match="Use best_trials"):
        _ = study.best_trial
    limited = Study(storage=tmp_path, metric_constraints=["2 <= cost < 8"])
    assert [trial.number for trial in limited.best_trials] == [0, 1, 4]


def test_the_best_trial_meets_the_constraints():
    study = trade(objectives={"gain": "maximize"}, metric_constraints=["cost * 2 <= gain"])
    assert (study.best_trial.number, study.best_value) == (1, 4)
    study = told([{"default": 1, "a b": 3}], metric_constraints="`a b` < 3")
    assert study.best_trials == []
    with pytest.raises(ValueError, match="None of the 1 complete trials meets"):
        _ = study.best_value


def test_the_data_frame():
    assert list(Study(PLANE).trials_dataframe())[:3] == ["number", "value", "state"]
    frame = trade(objectives=TRADE, metric_constraints=["cost < 5"]).trials_dataframe()
    assert list(frame)[:6] == [
        "number",
        "values_gain",
        "values_cost",
        "params_x",
        "params_y",
        "feasible",
    ]
    assert frame[frame.feasible].values_gain.tolist() == [4, 3, 4, 1]
    assert frame.state.tolist() == ["complete"] * 7 + ["failed"]
    assert (frame.duration.dt.total_seconds() >= 0).all()


def test_the_report_names_the_feasible_winner(tmp_path):
    study = trade(objectives={"gain": "maximize"}, metric_constraints=["cost < 5"])
    page = study.report(tmp_path / "new" / "report.html").read_text()
    assert "<code>study.trials[1].params</code>" in page
    assert "get_next_parameter" not in page


def test_a_format_1_storage_opens_whole(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/study-format-1", tmp_path / "search")
    study = Study(storage=tmp_path / "search")
    assert states(study) == ["complete", "pruned", "failed", "complete", "failed"]
    assert [trial.values for trial in study.best_trials] == [[3, 3], [0, 0]]
    assert study.trials[1].intermediate_values == {1: 0.5}
    assert study.trials[2].failure == "MemoryError: too large"
    assert study.ask().params == study.trials[4].params


def test_a_format_1_journal_of_the_tuner_opens_as_a_storage(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/journal-format-1", tmp_path / "search")
    with pytest.raises(ValueError, match="Give direction="):
        Study(storage=tmp_path / "search")
    assert Study(direction="maximize", storage=tmp_path / "search").best_params == {"a": 0, "b": 4}
