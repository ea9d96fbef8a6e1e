"""`optimize(executor=...)` and `trial_timeout`, on real threads, processes and a Dask cluster."""

import contextlib
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest
from searching import choice

from ppo_tuner import Study, TrialPruned
from ppo_tuner.study.runners.mail import Outbox


@contextlib.contextmanager
def dask():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client.get_executor()


def processes():
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))


EXECUTORS = {"threads": lambda: ThreadPoolExecutor(2), "processes": processes, "dask": dask}


def in_order(*values, **options):
    listed = [{"x": x} for x in values]
    return Study({"x": choice(*values)}, "maximize", try_first=listed, **options)


@pytest.mark.parametrize("kind", EXECUTORS)
def test_trials_report_and_are_pruned_and_the_finals_run_there(kind):
    def objective(trial):
        x = trial.params["x"]
        trial.set_user_attr("where", [os.getpid(), threading.get_ident()])
        for step in range(1, 11):
            trial.report(x * step / 10, step)
            if trial.should_prune():
                raise TrialPruned
        return x + 0 * trial.seed

    study = in_order(10, 11, 12, -9, 13)
    with EXECUTORS[kind]() as executor:
        study.optimize(objective, 3, n_jobs=2, executor=executor)
        study.enqueue_trial({"x": 13})
        study.optimize(objective, 2, n_jobs=2, executor=executor)
        winner = study.finals(objective, 1, 2, 2, executor=executor)
        with pytest.raises(KeyError, match="absent"):
            in_order(1, 2).optimize(lambda trial: {}["absent"], executor=executor)
    *complete, pruned = study.trials[:5]
    assert [(t.value, t.last_step, t.used_seed) for t in complete] == [
        (x, 10, True) for x in (10, 11, 12, 13)
    ]
    assert (pruned.state, pruned.last_step < 10, winner.mean) == ("pruned", True, 13)
    assert [os.getpid(), threading.get_ident()] not in [t.user_attrs["where"] for t in study.trials]


def dying_once(trial):
    if trial.params["x"] == 2 and not (checkpoint := trial.folder / "checkpoint").exists():
        trial.report(-1, 1)
        checkpoint.write_text(str(trial.seed))
        os.kill(os.getpid(), signal.SIGKILL)
    return trial.params["x"]


def test_a_trial_whose_dask_worker_is_killed_goes_on_in_its_folder(tmp_path):
    study = in_order(1, 2, 3, storage=tmp_path)
    with dask() as executor:
        study.optimize(dying_once, n_jobs=2, executor=executor)
    assert [trial.value for trial in study.trials] == [1, 2, 3]
    assert (study.trials[1].folder / "checkpoint").read_text() == str(study.trials[1].seed)


def test_a_broken_executor_loses_nothing(tmp_path):
    study = in_order(1, 2, 3, storage=tmp_path)
    with processes() as executor, pytest.raises(ValueError, match="runs no more trials"):
        study.optimize(dying_once, executor=executor)
    with processes() as executor:
        study.optimize(dying_once, executor=executor)
    assert [trial.value for trial in study.trials] == [1, None, 2, 3]


def test_a_trial_that_breaks_every_executor_fails_the_second_time():
    study = in_order(1, 2)

    def objective(trial):
        return os._exit(1) if trial.params["x"] == 1 else 2

    for _ in range(2):
        with processes() as executor, pytest.raises(ValueError, match="runs no more trials"):
            study.optimize(objective, executor=executor)
    with processes() as executor:
        study.optimize(objective, executor=executor)
    assert [(t.value, t.interrupted) for t in study.trials] == [
        (None, True),
        (None, False),
        (2, False),
    ]


def test_workers_that_cannot_reach_the_study_bring_their_reports_along(monkeypatch, caplog):
    make = Outbox.__init__
    monkeypatch.setattr(Outbox, "__init__", lambda self, path, p: make(self, Path("/absent/x"), p))

    def objective(trial):
        trial.report(5, 1)
        return trial.should_prune()

    with ThreadPoolExecutor() as executor:
        (study := in_order(1, 2)).optimize(objective, executor=executor)
    assert [(t.value, t.intermediate_values) for t in study.trials] == [(0, {1: 5})] * 2
    assert caplog.text.count("neither pruned nor timed") == 1


@pytest.mark.parametrize("on_threads", [False, True])
def test_a_trial_that_takes_too_long_is_pruned_at_its_last_report(on_threads):
    def objective(trial):
        trial.report(0.5, 3)
        while trial.params["x"] == 2:
            time.sleep(0.05)
            if on_threads:  # where it cannot be killed, this raises
                trial.report(0.7, 3)
        return 1

    with ThreadPoolExecutor(1) as threads:
        executor = threads if on_threads else None
        (study := in_order(1, 2, 3)).optimize(objective, executor=executor, trial_timeout=2)
    assert [trial.state for trial in study.trials] == ["complete", "pruned", "complete"]
    assert study.trials[1].intermediate_values == {3: 0.5}


def test_what_is_no_executor_is_refused():
    with pytest.raises(ValueError, match=r"client.get_executor\(\)"):
        in_order(1).optimize(print, executor="dask")
    with pytest.raises(ValueError, match="trial_timeout is 0"):
        in_order(1).optimize(print, trial_timeout=0)
