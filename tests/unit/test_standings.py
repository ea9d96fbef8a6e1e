"""`recommend()` and the finals of a study."""

import contextlib
import re
from collections import Counter

import numpy as np
import pytest
from searching import PLANE, choice

from ppo_tuner import Study
from ppo_tuner.study.core import StudyCore
from ppo_tuner.study.finals import Finals
from ppo_tuner.study.settings import StudySettings

QUIET = {"show_progress_bar": False}


def scripted(sign=1, storage=None, **scores):
    """A study that has tried each name once, and the objective that gives their next scores."""
    left = {name: iter(own) for name, own in scores.items()}

    def objective(trial):
        assert trial.seed is not None
        return sign * next(left[trial.params["name"]])

    direction = "maximize" if sign > 0 else "minimize"
    study = Study({"name": choice(*scores)}, direction, seed=0, storage=storage)
    study.optimize(objective, len(scores), **QUIET)
    return study, objective


@pytest.mark.parametrize("sign", [1, -1])
def test_the_finals_see_through_luck_and_give_an_interval_over_seeds(sign, tmp_path):
    scores = {"lucky": (99, 50, 51, 52), "good": (80, 81, 82, 86), "fair": (70,) * 4, "poor": [1]}
    study, objective = scripted(sign, **scores)
    before = study.recommend()
    assert (before.params, before.mean, before.interval) == ({"name": "lucky"}, None, None)

    winner = study.finals(objective, **QUIET)
    assert (winner.params, winner.mean) == ({"name": "good"}, sign * 83)
    margin = 4.302653 * (7 / 3) ** 0.5  # Student's t for three values, whose variance is 7
    assert winner.interval == pytest.approx((sign * 83 - margin, sign * 83 + margin))
    assert [sign * trial.value for trial in winner.trials] == [80, 81, 82, 86]
    assert [trial.source for trial in study.trials[4:]] == ["finals"] * 9
    assert len({trial.seed for trial in study.trials}) == 13
    assert (study.best_params, study.recommend().params) == ({"name": "lucky"}, winner.params)
    page = re.sub(r"\s+", " ", study.report(tmp_path / "page.html").read_text())
    assert f"Trial {winner.trials[0].number} scored {sign * 80} in the search" in page
    assert "95% interval over seeds" in page


def test_stopped_finals_go_on_and_finished_ones_stand_until_the_search_does(tmp_path):
    def objective(trial):
        if trial.number in (7, 8):
            raise KeyboardInterrupt
        return trial.params["x"] + trial.seed % 100 / 1000

    Study(PLANE, seed=0, storage=tmp_path).optimize(objective, 5, **QUIET)
    for _ in range(4):
        with contextlib.suppress(KeyboardInterrupt):
            (study := Study(storage=tmp_path)).finals(objective, 2, 2, **QUIET)
    assert [trial.value is None for trial in study.trials[5:]] == [0, 0, 1, 1, 0, 0]
    assert len({trial.seed for trial in study.trials[7:10]}) == 1

    study.finals(objective, 2, 3, **QUIET)
    assert len(study.trials) == 13
    study.optimize(objective, 1, **QUIET)
    study.finals(objective, 2, 2, **QUIET)
    assert len(study.trials) == 18


def test_a_finalist_that_fails_ranks_below_one_that_does_not():
    study, objective = scripted(fragile=(9, 9, np.nan), sound=(5, 5, 6))
    assert study.finals(objective, n_seeds=2, **QUIET).params == {"name": "sound"}


def test_a_finalist_is_never_pruned():
    def objective(trial):
        for step in range(1, 11):
            trial.report(value := trial.params["x"] + (trial.number > 5) * 9 + 1 / step, step)
            asked.append((trial.source == "finals", trial.should_prune()))
        return value

    study, asked = Study(PLANE, seed=0), []
    study.optimize(objective, 7, **QUIET)
    study.finals(objective, 1, 1, **QUIET)
    assert (False, True) in asked
    assert (True, True) not in asked


def test_a_curves_end_counts_for_more_than_its_last_point():
    study = Study({"name": choice(*"abcdef")}, "maximize")
    ends = {"a": (5, 4, 5, 4, 9), "b": (8, 7, 8, 9, 7), "c": (3, 2, 3, 2, 3)}
    while trial := study.ask():
        for step, value in enumerate((0, 1, 2, 3, 4, *ends.get(trial.params["name"], ends["c"]))):
            trial.report(value, step)
        study.tell(trial, value)
    assert (study.best_params, study.recommend().params) == ({"name": "a"}, {"name": "b"})


def test_a_lone_peak_among_poor_neighbours_is_not_recommended():
    study = Study(PLANE, "maximize")
    for nth, x in enumerate(np.linspace(0, 1, 21)):
        study.enqueue_trial({"x": float(x), "y": 0.5})
        trial = study.ask()
        assert trial.seed is not None
        study.tell(trial, 1.1 if nth == 3 else x + 0.05 * (-1) ** nth)
    assert study.best_params["x"] == pytest.approx(0.15)
    assert study.recommend().params["x"] > 0.85


def test_there_is_no_winner_without_a_result_or_with_several_objectives():
    for call in Study.recommend, lambda study: study.finals(print):
        with pytest.raises(ValueError, match="No trial is complete"):
            call(Study(PLANE))
        with pytest.raises(ValueError, match="several objectives"):
            call(Study(PLANE, objectives={"a": "minimize", "b": "minimize"}))
    with pytest.raises(ValueError, match="finalists is 0"):
        Study(PLANE).finals(print, finalists=0)


@pytest.mark.parametrize(
    ("budget", "size"), [(32, (3, 3)), (18, (3, 3)), (17, (3, 2)), (11, (2, 2)), (7, None)]
)
def test_the_finals_leave_half_the_budget_to_the_search(budget, size):
    finals = Finals().within(budget)
    assert (finals and (finals.finalists, finals.n_seeds)) == size


def test_a_tuners_finals_take_the_last_trials_and_a_late_result_may_still_enter():
    core = StudyCore(PLANE, StudySettings(seed=0, finalists=2, final_seeds=2))
    *early, late = (core.ask(budget=9) for _ in range(5))
    for trial in early:
        core.tell(trial, trial.number)
    first = [core.ask(budget=9) for _ in range(2)]
    core.tell(late, 9)
    second = [core.ask(budget=9) for _ in range(2)]
    assert [t.params for t in first + second] == [early[3].params] * 2 + [late.params] * 2
    assert Counter(trial.source for trial in core.trials) == {"random": 5, "finals": 4}
    assert core.ask(budget=9).source != "finals"  # NNI asks for more than it runs
