"""What goes wrong during a search, under plain nnictl. The journal must stay right."""

import json
import os

import psutil
import pytest
from commands import BIN, LIGHT, OURS, finish, wait_for
from searching import SMALL, choice, entry

from ppo_tuner.integrations.nni.interpreter import path_for_trials
from ppo_tuner.integrations.nni.payloads import decode
from ppo_tuner.integrations.nni.rest import ENDED, call, sent_to
from ppo_tuner.study.events import replay


def status(rest):
    return rest.get("check-status")["status"]


def test_a_small_space_is_run_once_and_ends_in_done_with_every_record_right(shell):
    trial = "p = nni.get_next_parameter(); nni.report_final_result(10 * p['a'] + p['b'])"
    shell.write_config(LIGHT + trial, searchSpace=SMALL, trialConcurrency=4, maxTrialNumber=20)
    rest = shell.create()
    finish(rest)
    exported = [(e["parameter"], decode(e["value"])) for e in rest.get("export-data")]
    assert len(rest.get("trial-jobs")) == 10
    for found in exported, wait_for(lambda: len(r := shell.results()) == 10 and r):
        assert sorted(value for _, value in found) == [0, 1, 2, 3, 4, 10, 11, 12, 13, 14]
        assert all(value == 10 * p["a"] + p["b"] for p, value in found)


MISHAPS = """
import sys, time
fate = nni.get_next_parameter()["fate"]
if fate == "slow":
    time.sleep(600)
if fate != "silent":
    odd = {"nan": float("nan"), "infinite": -float("inf"), "null": None, "text": "oops"}
    nni.report_final_result(odd.get(fate, 5))
if fate == "twice":
    nni.report_final_result(-5)
sys.exit(fate == "crash")
"""


def test_each_mishap_counts_once_and_never_looks_good(shell):
    fates = ["silent", "twice", "crash", "nan", "infinite", "null", "text", "slow"]
    shell.write_config(
        LIGHT + MISHAPS,
        searchSpace={"fate": choice(*fates)},
        maxTrialNumber=8,
        trialConcurrency=4,
        maxTrialDuration="6s",
    )
    finish(shell.create())

    def outcomes():
        return {t.params["fate"]: (t.state, t.value) for t in replay(shell.journal())}

    wait_for(
        lambda: outcomes() == dict.fromkeys(fates, ("failed", None)) | {"twice": ("complete", 5)},
        10,
    )
    assert len(shell.results()) == 6


def test_an_assessor_stops_a_trial_and_the_search_goes_on(shell):
    trial = (
        "import subprocess, time\nx = nni.get_next_parameter()['x']\n"
        "if x == 1: subprocess.Popen('trap \"\" INT; sleep 600', shell=True)\n"
        "nni.report_intermediate_result(x)\ntime.sleep(600 * (x == 1))\nnni.report_final_result(x)"
    )
    arguments = {"optimize_mode": "maximize", "try_first": [{"x": 2}, {"x": 1}]}
    shell.write_config(
        LIGHT + trial,
        trialConcurrency=1,
        maxTrialNumber=3,
        tuner=OURS | {"classArgs": arguments},
        assessor={"name": "Medianstop", "classArgs": {"optimize_mode": "maximize"}},
    )
    finish(shell.create())
    wait_for(lambda: shell.results() == [({"x": 2}, 2), ({"x": 3}, 3)], 10)
    (ended,) = (event for event in shell.journal() if event["event"] == "ended")
    assert (ended["trial"], ended["state"]) == (1, "pruned")
    assert "sleep" not in [each.name() for each in shell.processes()]


CURVE = """
import time
x = nni.get_next_parameter()["x"]
for step in range(1, 6):
    nni.report_intermediate_result({"default": 1 / x + 1 / step**3})
    time.sleep(600 * (x == 1 and step == 3))
nni.report_final_result(1 / x)
"""


def test_our_assessor_needs_no_argument_and_the_journal_keeps_the_curves(shell):
    arguments = {"optimize_mode": "minimize", "try_first": [{"x": x} for x in (7, 8, 9, 1)]}
    shell.write_config(
        LIGHT + CURVE,
        searchSpace={"x": {"_type": "choice", "_value": [1, 7, 8, 9]}},
        trialConcurrency=1,
        maxTrialNumber=4,
        tuner=OURS | {"classArgs": arguments},
        assessor={"className": "ppo_tuner.PPOAssessor", "codeDirectory": "."},
    )
    finish(shell.create())
    events = shell.journal()
    assert [(e["trial"], e["state"]) for e in events if e["event"] == "ended"] == [(3, "pruned")]
    reports = [e for e in events if e["event"] == "intermediate" and e["trial"] == 0]
    curve = sorted((e["step"], e["value"]) for e in reports)  # NNI may deliver them out of order
    assert curve == [(step, pytest.approx(1 / 7 + 1 / step**3)) for step in range(1, 6)]


WAITING = """
import os, time
x = nni.get_next_parameter()["x"]
while not os.path.exists("go"):
    time.sleep(0.1)
nni.report_final_result(x)
"""


def test_updates_imports_and_customised_trials_while_trials_run(shell):
    shell.write_config(LIGHT + WAITING, searchSpace={"x": choice(1, 2)}, maxTrialNumber=6)
    rest = shell.create()
    wait_for(lambda: len(rest.get("trial-jobs")) == 2)
    shell.run("nnictl", "update", "concurrency", "--value", 3)  # which the space cannot fill
    wait_for(lambda: status(rest) == "TUNER_NO_MORE_TRIAL")
    (shell.folder / "space.json").write_text(json.dumps({"x": choice(2, 3, 4, 5)}))
    shell.run("nnictl", "update", "searchspace", "--filename", "space.json")
    wait_for(lambda: len(rest.get("trial-jobs")) == 3)
    third = sent_to(rest.get("trial-jobs")[2])["parameters"]["x"]
    known = min({3, 4, 5} - {third})
    entries = [{"parameter": {"x": known}, "value": value} for value in ("oops", str(known))]
    call("POST", f"{rest.url}/api/v1/nni/experiment/import-data", entries)
    call("POST", f"{rest.url}/api/v1/nni/trial-jobs", {"x": 99})
    (shell.folder / "go").touch()
    finish(rest)
    wait_for(lambda: len(shell.results()) == 6, 10)
    assert sorted(shell.results(), key=lambda r: r[1]) == [
        ({"x": x}, x) for x in (1, 2, 3, 4, 5, 99)
    ]


def test_a_bad_update_ends_visibly_and_a_resume_goes_on(shell):
    shell.write_config(LIGHT + WAITING, maxTrialNumber=3)
    rest = shell.create()
    wait_for(lambda: len(rest.get("trial-jobs")) == 2)
    (shell.folder / "space.json").write_text(json.dumps({"rate": entry("loguniform", -3, 1)}))
    shell.run("nnictl", "update", "searchspace", "--filename", "space.json")
    finish(rest, "ERROR")
    wait_for(lambda: "Search space key 'rate'" in shell.manager_log(), 10)
    name = shell.stop(rest)
    (shell.folder / "go").touch()
    finish(shell.nnictl_server("resume", name))
    wait_for(lambda: sorted(value for _, value in shell.results()) == [1, 2, 3], 10)


@pytest.fixture
def bare_python(shell):
    """It has no package, and is the first on PATH."""
    (other := shell.folder / "other").mkdir()
    (other / "python").write_text(f'#!/bin/sh\nexec {psutil.Process().exe()} -I -S "$@"\n')
    (other / "python").chmod(0o755)
    shell.activate()
    shell.variables["PATH"] = f"{other}{os.pathsep}{os.defpath}"
    return other / "python"


def test_a_python_that_cannot_report_is_passed_over_and_one_that_can_is_kept(
    shell, bare_python, monkeypatch
):
    monkeypatch.setenv("PATH", path := shell.variables["PATH"])
    service = {"platform": "local", "trialCommand": "python a.py", "trialCodeDirectory": "/"}
    assert path_for_trials(service) == f"{BIN}{os.pathsep}{path}"
    bare_python.write_text(f'#!/bin/sh\nexec {BIN / "python"} "$@"\n')
    assert path_for_trials(service) == path


def test_a_wrong_python_that_is_asked_for_is_named_and_the_experiment_is_not_done(
    shell, bare_python
):
    shell.write_config("", trialCommand="other/python -m ppo_tuner.trials.dialogue")
    assert "which lacks ppo-tuner" in shell.refusal_of_nnictl("config.yml")
    shell.write_config("import nni", trialCommand="env other/python trial.py", maxTrialNumber=50)
    finish(shell.create(), "ERROR")
    wait_for(lambda: "Trials fail with \"No module named 'nni'\"" in shell.manager_log(), 10)


def test_a_plain_trials_results_stay_right_after_an_early_death_and_a_killed_manager(shell):
    trial = (
        "import os, time\nassert os.path.exists('second') or open('second', 'w').close()\n"
        "import nni\nx = nni.get_next_parameter()['x']\n"
        "while os.path.exists('hold'): time.sleep(0.1)\n"
        "nni.report_final_result(x)\nopen('hold' if not os.path.exists('go') else 'go', 'w')"
    )
    space = {"x": entry("randint", 0, 10**6)}
    shell.write_config(trial, searchSpace=space, trialConcurrency=1, maxTrialNumber=5)
    rest = shell.create()
    wait_for(lambda: [job["status"] for job in rest.get("trial-jobs")][2:] == ["RUNNING"])
    (exported,) = rest.get("export-data")
    assert decode(exported["value"]) == exported["parameter"]["x"]
    name = rest.get("experiment")["id"]
    victims = [p for p in shell.processes() if p.name() == "node" or "trial.py" in p.cmdline()]
    for process in victims:
        process.kill()
    psutil.wait_procs(victims, 30)  # nnictl takes a manager that is not yet reaped for running
    (shell.folder / "hold").rename(shell.folder / "go")
    rest = shell.nnictl_server("resume", name)
    finish(rest)
    assert all(job["status"] in ENDED for job in rest.get("trial-jobs"))
    found = wait_for(lambda: len(r := shell.results()) == 4 and r, 10)
    assert all(value == p["x"] for p, value in found)
    assert len({value for _, value in found}) == 4


def test_a_tuner_that_is_killed_ends_the_experiment_in_error(shell):
    shell.write_config(LIGHT + WAITING)
    rest = shell.create()
    wait_for(lambda: rest.get("trial-jobs"))
    next(each for each in shell.processes() if "--exp_params" in each.cmdline()).kill()
    finish(rest, "ERROR")
    assert "The tuner has exited" in rest.get("check-status")["errors"][0]
