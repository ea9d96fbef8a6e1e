"""Where a noisy search looks: near its leaders, off the bounds, and as related tasks say."""

import shutil

import numpy as np
import optuna
import pytest
from searching import PLANE, choice, entry, search, started

from ppo_tuner import Study
from ppo_tuner.optuna import PPOSampler
from ppo_tuner.search.neighbourhood import around
from ppo_tuner.search.surrogate_ppo import SurrogatePPO
from ppo_tuner.space.parse import parse_space

QUIET = {"show_progress_bar": False}
CUBE = {name: entry("uniform", 0, 1) for name in "abcde"}


def miss(params, best=0.8):
    return sum((params.get(name, best) - best) ** 2 for name in "abc")


def places(trials):
    return np.array([list(trial.params.values()) for trial in trials])


def test_draws_around_a_point_are_near_it_and_reflected_at_a_bound():
    axes = parse_space(PLANE | {"kind": choice("p", "q", "r")}).axes
    random, centres = np.random.default_rng(0), np.tile([0.0, np.nan, 2], (4000, 1))
    x, y, kind = axes.draw(axes.walk(around(centres, axes, axes.weights), 4000, random), random).T
    # 35% ignore their centre. Of the others, 68% lie within one standard deviation, 0.15.
    assert (x < 0.15).mean() == pytest.approx(0.65 * 0.683 + 0.35 * 0.15, abs=0.03)
    assert (x < 0.01).mean() < 0.05
    assert (y < 0.15).mean() == pytest.approx(0.15, abs=0.03)
    assert (kind == 2).mean() == pytest.approx(0.65 + 0.35 / 3, abs=0.03)


def test_a_noisy_search_goes_to_a_bound_only_where_that_pays():
    def objective(trial):
        return trial.params["a"] + np.random.default_rng(trial.seed).normal(0, 0.03)

    (study := Study(CUBE, "maximize", seed=0)).optimize(objective, 30, **QUIET)
    late = places(study.trials[15:])
    assert np.median(late[:, 0]) > 0.85
    assert (abs(late[:, 1:] - 0.5) > 0.45).mean() < 0.05  # at random, a tenth


def test_the_search_begins_near_what_is_tried_first():
    def near(**arguments):
        study = Study(CUBE, seed=0, **arguments)
        return np.median(places([study.ask() for _ in range(40)])[1::2])

    assert near(try_first=dict.fromkeys(CUBE, 0.9)) > 0.7 > 0.6 > near()


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """Searches with their best at 0.8: on other scales, in either direction, in other spaces."""
    folder, random = tmp_path_factory.mktemp("related"), np.random.default_rng(0)
    wider = {name: entry("uniform", -0.2, 1.2) for name in "abc"} | {"other": choice(1, 2)}
    for name, space, scale in ("pong", CUBE, 1), ("breakout", wider, -1000):
        study = Study(space, "minimize" if scale > 0 else "maximize", 0, folder / name)
        for trial in [study.ask() for _ in range(40)]:
            study.tell(trial, scale * (miss(trial.params) + random.normal(0, 0.02)) + 7)
        study.trials_dataframe().to_csv(folder / f"{name}.csv")
    return folder


def first_misses(study, count=3):
    return np.mean([miss(study.ask().params) for _ in range(count)])


@pytest.mark.parametrize("names", [["pong", "breakout"], ["breakout"], ["pong.csv"]])
def test_related_tasks_guide_the_first_proposals(earlier, names):
    study = Study(CUBE, "minimize", seed=0, related=[earlier / name for name in names])
    assert first_misses(study) < 0.2  # at random, 0.52
    assert [trial.source for trial in study.trials] == ["policy"] * 3


def test_the_policy_itself_learns_from_them(earlier, monkeypatch):
    def keep(strategy, history):
        written.extend(strategy._write(strategy.remaining.feasible_weights, 200)[1].points)
        return strategy.evaluate(strategy.random_points())

    written = []
    monkeypatch.setattr(SurrogatePPO, "candidates", keep)
    Study(CUBE, seed=0, related=[earlier / "pong", earlier / "breakout"]).ask()
    assert np.mean([miss(dict(zip(CUBE, point, strict=True))) for point in written]) < 0.3


def test_a_search_goes_on_without_its_related_sources(earlier, tmp_path):
    source = shutil.copytree(earlier / "pong", tmp_path / "pong")
    Study(CUBE, storage=tmp_path / "new", related=source)
    shutil.rmtree(source)
    for again in {}, {"related": source}:
        assert Study(storage=tmp_path / "new", **again).ask().source == "policy"


def test_misleading_tasks_are_soon_given_up(earlier):
    study = Study(CUBE, seed=0, related=[earlier / "pong", earlier / "breakout"])
    study.optimize(lambda trial: miss(trial.params, best=0.2), 24, **QUIET)
    assert study.best_value < 0.03


def test_the_tuner_and_the_sampler_take_related_tasks(earlier):
    tuner = started(CUBE, "minimize", related=[earlier / "breakout"])
    assert np.mean([miss(each) for each in search(tuner, miss, 3)]) < 0.2

    study = optuna.create_study(sampler=PPOSampler(0, related=[earlier / "breakout"]))
    study.optimize(lambda t: miss({n: t.suggest_float(n, 0, 1, step=0.01) for n in "abc"}), 3)
    assert np.mean([trial.value for trial in study.trials[1:]]) < 0.2


def test_parameters_that_no_task_has_are_named(earlier, caplog):
    Study(CUBE, related=[earlier / "breakout"])
    assert "No related search has d, e," in caplog.text


def test_a_task_with_nothing_in_common_is_named_and_changes_nothing(earlier, caplog):
    study = Study(PLANE, seed=0, related=[earlier / "pong"])
    assert f"Nothing is learnt from {earlier / 'pong'}" in caplog.text
    assert study.ask().params == Study(PLANE, seed=0).ask().params


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent", "There is no"), ("builtin:chess", "builtin:dialogue, builtin:gym")],
)
def test_a_source_that_is_not_there_is_refused(name, message):
    with pytest.raises(ValueError, match=message):
        Study(PLANE, related=[name])


@pytest.mark.parametrize("name", ["builtin:dialogue", "builtin:gym"])
def test_the_shipped_experience_knows_that_a_tiny_learning_rate_is_poor(name):
    study = Study({"learning_rate": entry("loguniform", 1e-4, 0.02)}, seed=0, related=name)
    assert study.ask().params["learning_rate"] > 8e-4
