"""Trials that end badly: none wins, and a search of nothing else stops with the cause."""

import math
import weakref

import numpy as np
import optuna
import pandas as pd
import pytest
from searching import PLANE, choice

from ppo_tuner import Study, TrialPruned
from ppo_tuner.study.failures import all_fail_alike
from ppo_tuner.study.trial import Trial, TrialState

MISSING = {
    "a masked mean": np.ma.masked_invalid([math.nan] * 3).mean(),
    "a masked array": np.ma.array([[0.0]], mask=True),
    "pandas' mean": pd.Series([None], dtype="Float64").mean(),
    "a series": pd.Series([None], dtype="Float64"),
}


@pytest.mark.parametrize("missing", MISSING.values(), ids=MISSING)
def test_a_missing_value_is_no_number(missing):
    def objective(trial):
        trial.report(missing, 0)
        trial.report({"default": missing}, 1)
        return [
            {"default": np.ma.array([5.0], mask=False), "cost": 1, "other": missing},
            {"default": missing, "cost": 1},
            {"default": 1, "cost": missing},
        ][trial.number]

    study = Study(PLANE, metric_constraints="cost < 2")
    study.optimize(objective, 3)
    study.tell(study.ask(), missing)
    assert [trial.value for trial in study.trials] == [5, None, None, None]
    assert study.best_trial.metrics == {"cost": 1, "other": None}
    assert np.isnan(list(study.best_trial.intermediate_values.values())).tolist() == [True, True]


def test_a_trial_that_crashes_after_its_result_does_not_win(tmp_path):
    def objective(trial):
        if trial.number:
            study.tell(trial, 0)
            raise OSError("disk full while saving")
        return 1

    study = Study(PLANE, storage=tmp_path)
    study.optimize(objective, 2)
    for each in study, Study(storage=tmp_path):
        assert (each.best_value, each.trials[1].failure) == (1, "OSError: disk full while saving")


def test_optunas_exception_prunes():
    class HopelessError(optuna.TrialPruned):
        pass

    def objective(trial):
        raise [optuna.TrialPruned, HopelessError, TrialPruned][trial.number]

    study = Study(PLANE)
    study.optimize(objective, 3)
    assert [trial.state for trial in study.trials] == ["pruned"] * 3


def test_twenty_alike_failures_raise_their_cause_whatever_came_before():
    study = Study(PLANE)
    study.optimize(lambda trial: 1, 1)
    with pytest.raises(KeyError, match="z1") as raised:
        study.optimize(lambda trial: trial.params[f"z{trial.number}"])
    assert (len(study.trials), raised.traceback[-1].name) == (21, "<lambda>")
    study.optimize(lambda trial: trial.params["z"], 2)  # a trial is complete, and two are few


def test_with_no_complete_trial_the_commonest_cause_is_raised_at_the_end():
    def objective(trial):
        raise [KeyError, TrialPruned, OSError, OSError][trial.number]

    with pytest.raises(OSError, match=r"^$"):
        Study(PLANE).optimize(objective, 4)
    with pytest.raises(ValueError, match="2 trials failed as trial 0 did: its result is nan"):
        Study(PLANE).optimize(lambda trial: math.nan, 2)


def ended(*failures):
    return [Trial(0, {}, "", TrialState.FAILED, failure=each) for each in failures]


def test_which_failures_are_alike():
    keys = ended(*(f"KeyError: {letter!r}" for letter in "abcdefghijklmnopqrst"))
    assert all_fail_alike([*keys, Trial(0, {}, "")])
    assert all_fail_alike(ended(*(f"its result is [{n}.5], not a number" for n in range(20))))
    assert not all_fail_alike(keys[1:])
    assert all_fail_alike(keys[1:], expected=1)
    assert not all_fail_alike([], expected=20)
    assert not all_fail_alike([*keys, *ended("MemoryError")])
    for state in TrialState.PRUNED, TrialState.COMPLETE:
        assert not all_fail_alike([*keys, Trial(0, {}, "", state)])


def test_a_failed_trial_keeps_no_memory():
    models = []

    def objective(trial):
        if models:
            return float(models[0]() is None)
        model = np.zeros(3)
        models.append(weakref.ref(model))
        raise MemoryError

    study = Study(PLANE)
    study.optimize(objective, 2)
    assert study.best_value == 1


def test_escapes_reach_no_log_and_no_terminal(caplog, capsys):
    def objective(trial):
        raise ValueError(f"unknown {trial.params['kind']}") from OSError(trial.params["kind"])

    study = Study({"kind": choice("\x1b[2J\x1b]0;title\x07", "\x9b2J\r\u202e")})
    with pytest.raises(ValueError, match="unknown") as raised:
        study.optimize(objective, 2)
    shown = [*caplog.messages, str(raised.value), *(trial.traceback for trial in study.trials)]
    assert "".join(shown).replace("\n", "").isprintable()
    assert "\x1b" not in capsys.readouterr().err
    assert (raised.value.__cause__, raised.value.__context__) == (None, None)
