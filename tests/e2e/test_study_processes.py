"""`Study` across processes: its workers, signals, and a storage that several write."""

import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest
from searching import PLANE, keys

from ppo_tuner import Study, TrialPruned


def script(folder, body):
    header = f"import os, sys, time\nfrom ppo_tuner import Study\nspace = {PLANE}\n"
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


def test_an_objective_that_cannot_be_sent_is_refused_before_any_trial():
    study, lock = Study(PLANE), threading.Lock()
    with pytest.raises(ValueError, match=r"cannot be sent.*lock.*n_jobs=1"):
        study.optimize(lambda trial: lock.locked(), 2, n_jobs=2)
    assert study.trials == []


STALLS = """
def objective(trial):
    if trial.number >= 2:
        open(f"{os.getpid()}.pid", "w").close()
        time.sleep(600)
    return trial.number
Study(space, storage="search").optimize(objective, 9, n_jobs=2)
"""


@pytest.mark.parametrize("ctrl_c", [True, False], ids=["Ctrl-C", "kill"])
def test_a_stopped_search_leaves_no_worker_and_goes_on(tmp_path, ctrl_c):
    process = script(tmp_path, STALLS)
    until(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
    workers = [psutil.Process(int(file.stem)) for file in tmp_path.glob("*.pid")]
    assert sum(trial.state == "running" for trial in Study(storage=tmp_path / "search").trials) == 2
    os.killpg(process.pid, signal.SIGINT) if ctrl_c else process.kill()
    errors = process.communicate(timeout=60)[1]
    assert errors.count("Traceback") == ctrl_c
    until(lambda: not any(w.is_running() and w.status() != psutil.STATUS_ZOMBIE for w in workers))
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
