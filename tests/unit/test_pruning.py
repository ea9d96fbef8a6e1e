"""The pruning rule, what a pruned trial teaches, and searches with several objectives."""

import math

import numpy as np
import pytest
from searching import PLANE, choice, entry, search, started

import ppo_tuner
from ppo_tuner import Study, TrialPruned
from ppo_tuner.search.curves import Curve, estimate_results

STEPS = np.arange(1, 11)


def rising(top, steps=STEPS):
    return top * (1 - 0.5**steps)


def stopped_at(finished, curve, direction="maximize", flying=0, **settings):
    """Return the step at which a study would stop the curve, or None."""
    study = Study(PLANE, direction=direction, seed=0, **settings)
    trials = [study.ask() for _ in range(len(finished) + flying + 1)]
    for trial in trials[len(finished) : -1]:
        trial.report(100.0, 1)
    for trial, values in zip(trials, finished, strict=False):
        for step, value in enumerate(values, 1):
            trial.report(value, step)
        study.tell(trial, values[-1])
    for step, value in enumerate(curve, 1):
        trials[-1].report(value, step)
        if trials[-1].should_prune():
            return step
    return None


FINISHED = [rising(top) for top in (0.7, 0.8, 0.9)]


@pytest.mark.parametrize("flying", [0, 4])
@pytest.mark.parametrize(("direction", "sign"), [("maximize", 1), ("minimize", -1)])
def test_a_poor_curve_is_stopped_early_and_a_leading_one_never(direction, sign, flying):
    finished = [sign * curve for curve in FINISHED]
    assert stopped_at(finished, sign * rising(0.3), direction, flying) == 2
    assert stopped_at(finished, sign * rising(0.95), direction, flying) is None


def test_nothing_is_stopped_before_three_trials_have_finished():
    assert stopped_at(FINISHED[:2], rising(0.1)) is None


def test_noise_buys_a_trial_time():
    noisy = [curve + 0.2 * (-1) ** STEPS * (STEPS < 10) for curve in FINISHED]
    assert stopped_at(FINISHED, rising(0.7)) < (stopped_at(noisy, rising(0.7)) or 10)


def test_a_curve_that_has_not_begun_is_spared_until_its_like_have_come_to_nothing():
    late, dead = np.where(STEPS < 7, 0.1, 1.0), np.full(10, 0.1)
    assert stopped_at(FINISHED, late) is None
    assert stopped_at(FINISHED, dead) == 7
    assert stopped_at([*FINISHED, dead, dead], dead) == 2
    assert stopped_at([*FINISHED, dead, dead, 0.95 * late], late) is None


def test_poor_trials_go_on_being_let_finish_ever_more_seldom():
    study = Study(PLANE, direction="maximize", seed=0)
    for top in 0.7, 0.8, 0.9, *[0.3] * 40:
        trial = study.core.add({"x": top, "y": len(study.trials) / 100}, "user")
        for step, value in enumerate(rising(top), 1):
            trial.report(value, step)
            if trial.should_prune():
                study.tell(trial, state="pruned")
                break
        else:
            study.tell(trial, value)
    # After 3, 12 and 27 have been pruned.
    assert [t.number for t in study.trials[3:] if t.state == "complete"] == [6, 16, 32]


def test_jagged_curves_are_not_judged_early_or_by_few():
    jagged = [rising(top) + 0.03 * (-1) ** STEPS for top in np.linspace(0.4, 0.9, 6)]
    assert stopped_at(jagged[1:], rising(0.2)) is None
    assert stopped_at(jagged, rising(0.2)) == 4


def test_nothing_is_stopped_before_the_warm_up_steps():
    assert stopped_at(FINISHED, rising(0.3), n_warmup_steps=6) == 6
    assessor = ppo_tuner.PPOAssessor(n_warmup_steps=6)
    for job, curve in enumerate(FINISHED):
        assessor.assess_trial(job, list(curve))
        assessor.trial_end(job, True)
    verdicts = [assessor.assess_trial("new", list(rising(0.3))[:step]).value for step in STEPS]
    assert verdicts.index(False) + 1 == 6


def test_a_steady_climber_is_spared_if_it_is_on_its_way_to_the_top():
    assert stopped_at(FINISHED, 0.1 * STEPS) is None
    assert stopped_at(FINISHED, 0.05 * STEPS) == 2


def test_curves_may_differ_in_length():
    finished = [
        rising(top, np.arange(1, length)) for top, length in ((0.7, 4), (0.8, 30), (0.9, 9))
    ]
    assert stopped_at(finished, rising(0.3, np.arange(1, 60))) == 2
    assert stopped_at(finished, rising(0.95, np.arange(1, 60))) is None


def test_one_nan_is_forgiven_and_two_are_a_divergence():
    good = rising(0.95)
    assert stopped_at(FINISHED, np.where(STEPS == 4, math.nan, good)) is None
    assert stopped_at(FINISHED, np.where(STEPS >= 4, math.nan, good)) == 5


def test_a_pruned_trials_result_is_estimated_from_where_it_stood():
    def flat(level, length):
        return Curve(dict.fromkeys(range(1, length + 1), level), 1)

    finished, results = [flat(level, 10) for level in (1, 2, 3)], np.array([10.0, 20, 40])
    pruned = [flat(2.5, 3), flat(0.5, 3), Curve({}, 1)]
    assert estimate_results(pruned, finished, results) == pytest.approx([30, 9.5, 9.5])


@pytest.mark.parametrize("state", ["pruned", "failed"])
def test_the_search_learns_from_pruned_trials_alone_and_not_from_failed_ones(state):
    study, line = Study({"x": entry("uniform", 0, 1)}, direction="maximize", seed=0), []
    for _ in range(14):
        trial = study.ask()
        trial.report(-abs(trial.params["x"] - 0.3), 1)
        study.tell(trial, state=state)
        line.append(trial.params["x"])
    assert (np.median(np.abs(np.array(line[8:]) - 0.3)) < 0.05) == (state == "pruned")


def test_pruning_saves_steps_and_still_finds_the_best():
    steps = []

    def objective(trial):
        for step, value in enumerate(rising(1 - abs(trial.params["x"] - 6) / 10), 1):
            steps.append(step)
            trial.report(value, step)
            if trial.should_prune():
                raise TrialPruned
        return value

    study = Study({"x": choice(*range(12))}, direction="maximize", seed=0)
    study.optimize(objective, n_trials=12, show_progress_bar=False)
    assert study.best_params == {"x": 6}
    assert len(steps) < 80


@pytest.mark.parametrize(("mode", "sign"), [(None, 1), ("minimize", -1)])
@pytest.mark.parametrize("top", [0.3, 0.7, 0.95])
def test_the_assessor_stops_where_a_study_would(mode, sign, top):
    assessor = ppo_tuner.PPOAssessor(mode)

    def first_bad(job, curve):
        reports = [{"default": sign * value} for value in curve]
        verdicts = (assessor.assess_trial(job, reports[:step]).value for step in STEPS)
        return next((step for step, is_good in enumerate(verdicts, 1) if not is_good), None)

    for job, curve in enumerate(FINISHED):
        assert first_bad(job, curve) is None
        assessor.trial_end(job, True)
    assert first_bad("new", rising(top)) == stopped_at(FINISHED, rising(top))


def test_two_objectives_spread_the_tuner_along_the_front():
    def measure(p):  # the front is y = 0.5, at any x
        miss = abs(p["y"] - 0.5)
        return {"gain": p["x"] ** 0.5 - miss, "cost": p["x"] + miss}

    tuner = started(PLANE, None, objectives={"gain": "maximize", "cost": "minimize"})
    on_front = [p["x"] for p in search(tuner, measure, 30) if abs(p["y"] - 0.5) < 0.03]
    assert len(on_front) > 10
    assert np.ptp(on_front) > 0.7


@pytest.mark.parametrize("seed", range(4))
def test_a_constraint_on_results_holds_the_tuner_at_its_limit(seed):
    def measure(p):
        return {"default": p["x"] + p["y"], "seconds": 100 ** p["x"]}

    found = search(started(PLANE, metric_constraints=["seconds <= 10"], seed=seed), measure, 25)
    assert max(p["x"] + p["y"] for p in found if p["x"] <= 0.5) > 1.47
    assert np.median([p["x"] for p in found[15:]]) < 0.55


TWO = {"objectives": {"default": "minimize", "other": "minimize"}}
ONE = {"direction": "minimize"}


@pytest.mark.parametrize(
    ("goal", "reports"),
    [
        (TWO, False),
        (TWO, True),
        (ONE, False),
        (ONE | {"metric_constraints": ["other < 0.8"]}, False),
    ],
)
def test_a_region_whose_trials_are_pruned_is_left_however_well_it_looks(goal, reports):
    study = Study(PLANE, seed=0, **goal)
    for _ in range(22):
        x, y = (trial := study.ask()).params.values()
        if x > 0.4:
            study.tell(trial, {"default": x + y / 5, "other": x if "direction" in goal else -x})
            continue
        if reports:
            trial.report(x, 1)
        study.tell(trial, state="pruned")
    assert sum(trial.state == "pruned" for trial in study.trials[10:]) < 4  # at random, 4.8
    assert min(trial.value for trial in study.trials if trial.value) < 0.5


def test_in_a_long_study_an_early_leader_still_sets_the_bar():
    def is_pruned(first):
        core = Study({"x": {"_type": "uniform", "_value": [0, 1]}}, "maximize").core
        for level in first, *np.linspace(0, 1, 200).tolist(), 2:
            trial = core.start({"x": 0.5}, "random")
            for step in range(1, 6 if level == 2 else 11):
                trial.report(level + min(step, 2), step)
            if level != 2:
                core.tell(trial, level + 2)
        return trial.should_prune()

    assert (is_pruned(first=50), is_pruned(first=0)) == (True, False)
