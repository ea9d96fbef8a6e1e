"""`--engine slurm`, on a real Slurm."""

import json
import os
import signal

import psutil
import pytest
from commands import best_parameters, table, wait_for
from paths import ROOT
from scripts import ASSESSOR, SCRIPT, starts, tune_arguments, write_job
from slurm import one_node

RUN = "run", "--engine", "slurm", "--out", "out"


@pytest.fixture
def cluster(shell):
    with one_node() as running:
        shell.variables |= running.variables
        yield running


def until_waiting(shell, process, count):
    wait_for(
        lambda: len(list(shell.folder.glob("out/local/*/trials/*/waiting"))) == count, 90, process
    )


def test_a_job_has_its_resources_and_a_pruned_one_is_cancelled(shell, cluster):
    refused = shell.call("ppo-tuner", *tune_arguments(shell, *RUN[1:3], "--partition=no"), ok=False)
    assert "invalid partition" in refused.stderr
    trials = [{"x": 10}, {"x": 11}, {"x": 12}, {"fate": "crashes"}, {"x": -9, "fate": "lags"}]
    write_job(shell, trials, assessor=ASSESSOR, trialConcurrency=2)
    resources = "--partition", "long", "--time", "90m", "--cpus", 2, "--memory", "200M"
    shell.call("ppo-tuner", *RUN, *resources, "--finalists", 1)
    assert sorted((row["trial"], row["state"], row["failure"]) for row in table(shell))[2:] == [
        ("2", "complete", ""),
        ("3", "failed", "ZeroDivisionError: as planned"),
        ("4", "pruned", ""),
    ]
    wait_for(lambda: not shell.processes(), 40)
    assert cluster.jobs("%P %l %c %m", "all") == ["long 1:30:00 2 200M"] * 7
    assert wait_for(lambda: cluster.jobs("%j", "CANCELLED"), 30)[0].startswith("ppo-tuner-4-")
    assert json.loads((shell.folder / "out/winner.json").read_text())["finalists"] == {
        "2": [12, 12]
    }


def test_jobs_outlive_their_driver_and_are_requeued_or_killed(shell, cluster):
    write_job(shell, [{"x": x, "fate": "waits"} for x in (1, 2, 3)], trialConcurrency=3)
    until_waiting(shell, driver := shell.start("ppo-tuner", *RUN), 3)
    driver.kill()
    driver.communicate()
    jobs = cluster.jobs()
    cluster.call("scontrol", "requeue", jobs[1])
    driver = shell.start("ppo-tuner", "resume", "out")
    psutil.Process(starts(shell)["2"][0]["pid"]).parent().kill()
    os.kill(starts(shell)["2"][0]["pid"], signal.SIGKILL)
    wait_for(lambda: len(starts(shell)["1"]) == 2, 90, driver)
    (shell.folder / "go").touch()
    assert "Following the jobs of trials 0, 1, 2." in driver.communicate(timeout=120)[1]
    rows = sorted((row["trial"], row["score"], row["failure"][:14]) for row in table(shell))
    assert rows == [("0", "1.0", ""), ("1", "2.0", ""), ("2", "", "its job failed")]
    assert cluster.jobs(states="all") == jobs
    assert [len(runs) for runs in starts(shell).values()] == [1, 2, 1]


def test_ctrl_c_cancels_the_jobs_and_a_resume_goes_on_in_their_folders(shell, cluster):
    command = *SCRIPT, "--fate=waits", "--dir={folder}", "--seed={seed}"
    arguments = tune_arguments(shell, *RUN[1:3], "--jobs=2", "--cpus=3", command=command, x=[1, 2])
    until_waiting(shell, driver := shell.start("ppo-tuner", *arguments), 2)
    driver.send_signal(signal.SIGINT)
    assert "ppo-tuner resume out" in driver.communicate(timeout=60)[1]
    wait_for(lambda: len(cluster.jobs(states="CANCELLED")) == 2 and not shell.processes(), 60)
    (shell.folder / "go").touch()
    shell.call("ppo-tuner", "resume", "out")
    assert best_parameters(shell) == {"x": 2}
    assert [len({run["seed"] for run in runs}) / len(runs) for runs in starts(shell).values()] == [
        0.5
    ] * 2
    assert cluster.jobs("%c", "all") == ["3"] * 4


def test_a_pre_empted_trial_runs_again_in_its_folder(shell, cluster):
    shell.variables["SQUEUE_PARTITION"] = "long"  # which must not hide the job
    write_job(shell, [{"x": 1, "fate": "waits"}])
    until_waiting(shell, driver := shell.start("ppo-tuner", *RUN), 1)
    cluster.call("sbatch", "-p", "urgent", "-c", "8", "-o", "/dev/null", "--wrap", "true")
    wait_for(lambda: len(starts(shell)["0"]) == 2, 90, driver)
    (shell.folder / "go").touch()
    driver.communicate(timeout=120)
    assert [(row["trial"], row["source"], row["score"]) for row in table(shell)] == [
        ("1", "retried", "1.0")
    ]
    assert len(cluster.jobs(states="PREEMPTED")) == 1


def test_a_builtin_trial_and_its_finals_run_as_jobs(shell, cluster):
    shell.variables["PYTHONPATH"] = f"{ROOT}:{ROOT}/tests/support"
    shell.write_config(
        "", trialCommand="python -m fated_trial", trialConcurrency=4, maxTrialNumber=3
    )
    shell.run("python", "-m", "fated_trial", "cli", *RUN, "--finalists", 1)
    assert json.loads((shell.folder / "out/best/model.json").read_text())[0] == 3
    assert len(cluster.jobs(states="COMPLETED")) == 3 + 2 + 2
