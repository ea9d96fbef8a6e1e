"""`Study` across processes: its workers, signals, and a storage that several write."""

import atexit
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest
from commands import wait_for
from searching import PLANE, choice, keys

from ppo_tuner import Study, TrialPruned
from ppo_tuner.study.runners import workers


def script(folder, body):
    header = f"import os, subprocess, sys, time\nfrom ppo_tuner import Study\nspace = {PLANE}\n"
    (folder / "search.py").write_text(header + body)
    return subprocess.Popen(
        [sys.executable, "search.py"],
        cwd=folder,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_workers_stay_warm_and_each_failure_is_its_own_trials(tmp_path):
    killed = tmp_path / "killed"

    def objective(trial):
        trial.report(trial.number, 1)
        assert trial.intermediate_values == {1: trial.number}
        assert trial.should_prune() is False
        if trial.number == 0:  # it is in flight while the other worker dies
            while not killed.exists():
                time.sleep(0.01)
            time.sleep(0.2)
        if trial.number == 1:
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if trial.number == 2:
            raise TrialPruned
        if trial.number == 3:
            sys.exit("no data")
        if trial.number == 4:
            trial.report({"other": 1}, 2)
        return {"default": 1, "pid": os.getpid(), "unpicklable": threading.Lock()}

    study = Study(PLANE)
    study.optimize(objective, 9, n_jobs=2)
    trials = study.trials
    assert [trial.state for trial in trials[:3]] == ["complete", "failed", "pruned"]
    assert "died with SIGKILL" in trials[1].failure
    assert trials[3].failure == "SystemExit: no data"
    assert "lacks 'default'" in trials[4].failure
    assert [trial.intermediate_values for trial in trials] == [{1: n} for n in range(9)]
    pids = {int(trial.metrics["pid"]) for trial in [trials[0], *trials[5:]]}
    assert len(pids) <= 2
    assert not any(map(psutil.pid_exists, pids))


def test_a_trial_begins_while_the_study_is_busy_with_other_things(tmp_path):
    runner = workers.Workers(lambda trial: (tmp_path / "begun").write_text("yes"), 1)
    try:
        runner.start(trial := Study(PLANE).ask())
        wait_for((tmp_path / "begun").exists, 120)
        runner.wait()
        assert [(ended, outcome.result) for ended, outcome in runner.collect()] == [(trial, 3)]
    finally:
        runner.close()


def test_what_a_worker_has_started_ends_with_it(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(workers, "_GRACE_SECONDS", 0.3)
    monkeypatch.setattr(workers, "_LONGEST_WATCH", 0)

    def objective(trial):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        (fork := multiprocessing.get_context("fork").Process(target=time.sleep, args=[600])).start()
        orphan = subprocess.check_output(
            "sleep 600 >/dev/null & echo $!", shell=True, start_new_session=True
        )
        stranger = subprocess.Popen(["/bin/sleep", "600"], env={}, start_new_session=True)
        pids = os.getpid(), fork.pid, int(orphan), stranger.pid
        (tmp_path / str(trial.number)).write_text(" ".join(map(str, pids)))
        for step in range(2):  # between these, the study looks at its workers
            trial.report(0, step)
        if trial.number == 0:
            os._exit(3)
        if not (copy := os.fork()):
            return 0  # which is not the trial's result
        os.waitpid(copy, 0)
        threading.Thread(target=time.sleep, args=[600]).start()
        return 1

    def have_ended(trial):
        return list(map(has_ended, map(int, (tmp_path / str(trial.number)).read_text().split())))

    study, at_its_end = Study(PLANE), {}
    note = [lambda study, trial: at_its_end.update({trial.number: have_ended(trial)})]
    study.optimize(objective, 2, n_jobs=2, callbacks=note)
    dead, complete = study.trials
    assert (dead.failure, complete.value) == ("its worker process died with exit code 3", 1)
    assert at_its_end == {0: [True] * 4, 1: [False] * 4}
    assert have_ended(complete) == [True] * 4
    assert "left a thread or a process running" in caplog.text


def test_workers_get_the_very_options_and_their_failures_stop_the_search(tmp_path):
    names = {(lambda: 0): "one", (lambda: 1): "other"}

    def objective(trial):
        atexit.register((tmp_path / "tidied").touch)
        raise ZeroDivisionError(names[trial.params["f"][0]])

    study = Study(PLANE | {"f": choice(*((function,) for function in names))})
    with pytest.raises(ZeroDivisionError, match=r"one|other") as raised:
        study.optimize(objective, n_jobs=2)
    assert len(study.trials) == 20
    assert "in objective" in str(raised.value.__cause__)
    assert (tmp_path / "tidied").exists()


def test_ctrl_c_ends_the_wait_for_a_thread_that_a_trial_has_left(monkeypatch):
    monkeypatch.setattr(workers, "_GRACE_SECONDS", 600)

    def objective(trial):
        def linger():
            threading.main_thread().join()  # until the worker is dismissed
            os.kill(os.getppid(), signal.SIGINT)
            time.sleep(600)

        threading.Thread(target=linger).start()
        return os.getpid()

    study = Study(PLANE)
    with pytest.raises(KeyboardInterrupt):
        study.optimize(objective, 1, n_jobs=2)
    assert has_ended(int(study.best_value))


def test_an_objective_that_cannot_be_sent_is_refused_before_any_trial():
    study, lock = Study(PLANE), threading.Lock()
    with pytest.raises(ValueError, match=r"cannot be sent.*lock.*n_jobs=1"):
        study.optimize(lambda trial: lock.locked(), 2, n_jobs=2)
    assert study.trials == []


STALLS = """
def objective(trial):
    if trial.number >= 2:
        orphan = subprocess.check_output("sleep 600 >/dev/null & echo $!", shell=True)
        for pid in os.getpid(), int(orphan):
            open(f"{pid}.pid", "w").close()
        time.sleep(600)
    return trial.number
Study(space, storage="search").optimize(objective, 9, n_jobs=2)
"""


@pytest.mark.parametrize("ctrl_c", [True, False], ids=["Ctrl-C", "kill"])
def test_a_stopped_search_leaves_no_worker_and_goes_on(tmp_path, ctrl_c):
    process = script(tmp_path, STALLS)
    until(lambda: len(list(tmp_path.glob("*.pid"))) == 4)
    assert sum(trial.state == "running" for trial in Study(storage=tmp_path / "search").trials) == 2
    os.killpg(process.pid, signal.SIGINT) if ctrl_c else process.kill()
    errors = process.communicate(timeout=60)[1]
    assert errors.count("Traceback") == ctrl_c
    until(lambda: all(has_ended(int(file.stem)) for file in tmp_path.glob("*.pid")))
    study = Study(storage=tmp_path / "search")
    study.optimize(lambda trial: 9, 2)
    assert [trial.value for trial in study.trials] == [0, 1, None, None, 9, 9]
    assert [t.params for t in study.trials[2:4]] == [t.params for t in study.trials[4:]]


SHARES = """
study = Study(space, seed=0, storage="search")
open(f"{os.getpid()}.pid", "w").close()
while sum(name.endswith(".pid") for name in os.listdir()) < 2:
    time.sleep(0.01)
def objective(trial):
    for step in range(30):
        trial.report(os.getpid(), step)
    time.sleep(0.05)
    return os.getpid()
study.optimize(objective, 2)
assert not {"torch", "nni", "pandas", "matplotlib"} & set(sys.modules)
"""


def test_two_processes_write_one_storage_and_load_no_torch_for_random_trials(tmp_path):
    processes = [script(tmp_path, SHARES) for _ in range(2)]
    for process in processes:
        errors = process.communicate(timeout=120)[1]
        assert process.returncode == 0, errors
    trials = Study(storage=tmp_path / "search").trials
    assert len(keys(trial.params for trial in trials)) == 4
    assert sorted(trial.value for trial in trials) == sorted(2 * [each.pid for each in processes])
    assert all(list(t.intermediate_values.values()) == [t.value] * 30 for t in trials)
