"""`ppo-tuner run` against the real NNI."""

import json
import re
import signal
import socket

import pytest
from commands import (
    BIN,
    LIGHT,
    OURS,
    best_parameters,
    free_port,
    resume,
    run,
    scores,
    table,
    wait_for,
)
from paths import ROOT
from searching import choice, entry

from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.training.algorithms import read_settings
from ppo_tuner.dialogue.worlds import open_world

WORKER = {"host": "worker", "user": "me", "password": "unused"}
REUSING = {"platform": "remote", "reuseMode": True, "machineList": [WORKER]}
REPORT_X = "nni.report_final_result(nni.get_next_parameter()['x'])"


def test_it_tunes_dialogue_training_and_keeps_the_best_model(shell, multiwoz_path):
    shell.call("ppo-tuner", "init")
    config = shell.folder / "config.yml"
    config.write_text(re.sub(r"\d+ --winner-turns \d+", "60000", config.read_text()))
    done = run(shell, "--trials", 3, "--finalists", 2, "--data", multiwoz_path)
    assert "Portal: http://127.0.0.1:" in done.stderr
    assert "on the test goals of MultiWOZ" in done.stdout
    assert len(scores(done)) == 3
    model = load_model(shell.folder / "out" / "best")
    assert model.origin.data == "MultiWOZ"
    assert model.settings == read_settings("ppo", open_world(multiwoz_path), best_parameters(shell))
    options = "--data", multiwoz_path, "--split", "dev", "--users", "realistic", "--json"
    again = json.loads(shell.call("ppo-tuner", "evaluate", "out/best", *options).stdout)
    winner = json.loads((shell.folder / "out/winner.json").read_text())
    own, fresh = float(done.stdout.split()[2]), (finalists := winner["finalists"])[winner["trial"]]
    assert again["clean_success"] == max(own, *fresh)
    assert f"it scored {sum(fresh) / 2:.4g} on average" in done.stdout
    means = [float(mean) for mean in re.findall(r", then (.*)", done.stderr)]
    assert means == pytest.approx([sum(each) / 2 for each in finalists.values()], abs=1e-4)
    default = min(table(shell), key=lambda row: int(row["number"]))
    assert default["trial"] in finalists
    assert len({row["seed"] for row in table(shell)}) == 3
    assert "default settings" in done.stdout
    page = (shell.folder / "out/report.html").read_text()
    assert winner.get("reason", f"It won the finals, in which {len(means)} ran again") in page
    assert "dev goals of MultiWOZ" in page
    assert [float(row["metric.clean_success"]) for row in table(shell)] == scores(done)


def test_the_example_of_a_users_own_trial(shell):
    shell.variables["http_proxy"] = f"http://127.0.0.1:{free_port()}"  # nothing listens there
    done = run(shell, ROOT / "examples/own_trial/config.yml", "--trials", 4)
    assert len(scores(done)) == 4
    assert float(done.stdout.split()[2]) == pytest.approx(min(scores(done)), rel=1e-3)
    assert set(best_parameters(shell)) == {"ridge", "basis"}
    assert not (shell.folder / "out" / "best").exists()
    assert "a single observation" in done.stdout
    assert len(table(shell)) == 4


MISHAPS = """
import os
assert os.environ["NNI_TRIAL_SEQ_ID"] != "0"  # which would shift NNI's queue for all later ones
import nni
x = nni.get_next_parameter()["x"]
assert x != 3, "three"
nni.report_final_result(x)
if x == 9:
    raise OSError("disk full while saving")
if x == 8:
    os.kill(os.getpid(), 9)
"""


def test_each_crash_is_filed_under_its_own_parameters_and_one_after_a_result_does_not_win(shell):
    arguments = {"optimize_mode": "maximize", "try_first": [{"x": 1}]}
    space, tuner = {"x": choice(1, 2, 3, 8, 9)}, OURS | {"classArgs": arguments}
    shell.write_config(MISHAPS, searchSpace=space, tuner=tuner, maxTrialNumber=9)
    done = run(shell)
    assert {row["parameter.x"]: (row["score"], row["failure"]) for row in table(shell)} == {
        "1": ("", "AssertionError"),
        "2": ("2.0", ""),
        "3": ("", "AssertionError: three"),
        "8": (
            "",
            "it reported 8, and then failed: it was killed by SIGKILL, as when memory runs out",
        ),
        "9": ("", "it reported 9, and then failed: OSError: disk full while saving"),
    }
    assert best_parameters(shell) == {"x": 2}
    assert "Every configuration of the space" in done.stderr
    for text in done.stderr, (shell.folder / "out/report.html").read_text():
        assert "disk full while saving" in text


def test_it_gives_up_when_twenty_trials_fail_alike(shell):
    space = {"x": entry("uniform", 0, 1)}
    shell.write_config(
        "", searchSpace=space, trialCommand="exit 3", trialConcurrency=8, maxTrialNumber=None
    )
    assert "It gave up" in run(shell, ok=False).stderr
    assert 20 <= len(table(shell)) < 60


def test_it_follows_another_tuners_own_direction(shell):
    shell.write_config(LIGHT + REPORT_X, tuner={"name": "TPE"})
    done = run(shell)
    assert len(set(scores(done))) == 2
    assert best_parameters(shell) == {"x": min(scores(done))}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"trialCommand": "true"}, "without calling nni.report_final_result"),
        ({"trialCommand": "python -c 1/0"}, "ZeroDivisionError"),
        (
            {"tuner": {"className": "nowhere.Tuner", "codeDirectory": "."}},
            "No module named 'nowhere'",
        ),
        (
            {"tuner": {"name": "TPE"}, "searchSpace": {"x": {"_type": "uniform", "_value": [1]}}},
            "IndexError",
        ),
    ],
    ids=["silent trials", "crashing trials", "no such tuner", "an error in the tuner"],
)
def test_a_failed_experiment_ends_with_its_cause(shell, changes, words):
    shell.write_config("", **changes)
    assert words in run(shell, ok=False).stderr.partition("\nError: ")[2]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"searchSpace": {"rate": {"_type": "choise", "_value": [1]}}}, "key 'rate'"),
        ({"tuner": {"className": "ppo_tuner.PPOTuner", "codeDirectory": "."}}, "optimize_mode"),
        ({"tuner": {"className": "ppo_tuner.PPOTuner"}}, "className with codeDirectory"),
        ({"trainingService": {"platform": "slurm"}}, "no platform 'slurm'"),
        ({"trainingService": [{"platform": "pbs"}]}, "no platform 'pbs'"),
        ({"trainingService": "local"}, "it needs `trainingService: {platform: local}`"),
        ({"trainingService": REUSING, "nniManagerIp": "192.0.2.1"}, "set PPO_TUNER_PUBLIC=1"),
        (
            {"tuner": OURS | {"classArgs": {"optimize_mode": "maximize", "warm_start": "gone"}}},
            "to start from",
        ),
        ({"trialConcurency": 1}, "trialconcurency"),
        ({"trialCommand": "python -m ppo_tuner.trials.dialogue --data gone"}, "no data at"),
        ({"trialCommand": "python -m ppo_tuner.trials.dialogue"}, "There is no parameter 'x'"),
        (
            {
                "trialCommand": "python -m ppo_tuner.trials.dialogue --algo madpl",
                "searchSpace": {"epochs": {"_type": "choice", "_value": [1]}},
            },
            "data fetch multiwoz",
        ),
        ({"tuner": {"name": "PPOTuner"}}, "write `className: ppo_tuner.PPOTuner`"),
        ({"assessor": {"name": "Median"}}, "no tuner or assessor named 'Median'"),
        ({"useAnnotation": True, "searchSpace": None}, "Write `useAnnotation: false`"),
        ({"trainingService": {"platform": "local", "reuseMode": True}}, "`reuseMode: false`"),
        ({"searchSpace": {"x": {"_type": "choice", "_value": [1e999]}}}, "infinity"),
        ({"trialCommand": "python2.1 trial.py"}, "python2.1, which is not found"),
    ],
)
def test_a_bad_config_is_refused_before_anything_starts(shell, changes, words):
    shell.write_config("", **changes)
    assert words.lower() in run(shell, ok=False).stderr.lower()
    assert not (shell.folder / "out").exists()


def test_a_busy_port_is_refused(shell):
    shell.write_config("")
    with socket.create_server(("127.0.0.1", 0)) as server:
        done = shell.call("ppo-tuner", "run", "--port", server.getsockname()[1], ok=False)
    assert "is in use" in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_it_listens_on_loopback_and_an_interrupt_stops_everything(shell, stop):
    shell.write_config(
        "import pathlib, subprocess, time\n"
        "subprocess.Popen(['sleep', '600'], start_new_session=True)\n"
        "pathlib.Path('started').touch(); time.sleep(600)"
    )
    process = shell.start("ppo-tuner", "run", "--port", free_port())
    wait_for((shell.folder / "started").exists)
    assert shell.listening() == {"127.0.0.1"}
    process.send_signal(stop)
    assert "Stopped." in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert shell.processes() == []


COUNTING = """
import os, time
x = nni.get_next_parameter()["x"]
with open("started", "a") as file:
    file.write(".")
while os.path.getsize("started") > 3 and not os.path.exists("go"):
    time.sleep(0.1)
nni.report_final_result(x)
"""


@pytest.mark.parametrize("victim", ["run", "--exp_params", "nni_node/main.js"])
def test_resume_goes_on_after_a_kill_with_each_result_once(shell, victim):
    space = {"x": {"_type": "randint", "_value": [0, 999]}}
    shell.write_config(LIGHT + COUNTING, searchSpace=space, maxTrialNumber=6, trialConcurrency=1)
    process = shell.start("ppo-tuner", "run", "--port", free_port(), "--out", "out")
    started = shell.folder / "started"
    wait_for(lambda: started.exists() and started.read_text() == "....")
    if victim == "run":  # which leaves NNI running
        assert "is running in out" in shell.call("ppo-tuner", "resume", "out", ok=False).stderr
        process.kill()
    else:
        next(p for p in shell.processes() if victim in " ".join(p.cmdline())).kill()
        errors = process.communicate(timeout=60)[1]
        assert (
            f"{'tuner' if victim == '--exp_params' else 'manager'} was killed by SIGKILL" in errors
        )
        assert "ppo-tuner resume out" in errors
    process.wait()
    before = shell.results("out/nni")
    (shell.folder / "go").touch()
    done = resume(shell)
    after = shell.results("out/nni")
    assert after[:3] == before
    assert [value for _, value in after] == [p["x"] for p, _ in after] == scores(done)
    assert len(set(scores(done))) == 6
    assert best_parameters(shell) == {"x": max(scores(done))}
    assert shell.processes() == []


def test_a_finished_search_can_be_extended_from_a_python_with_spaces_in_its_path(shell):
    shell.write_config(LIGHT + REPORT_X)
    (shell.folder / "mön env").symlink_to(BIN.parent)
    python = shell.folder / "mön env/bin/python", "-m", "ppo_tuner.cli"
    assert len(scores(shell.run(*python, "run", "--port", free_port(), "--out", "out"))) == 2
    done = shell.run(*python, "resume", "out", "--port", free_port(), "--trials", 9)
    assert sorted(scores(done)) == [1, 2, 3]
    assert "ended after 3 trials. Every configuration of the space" in done.stderr


def test_resume_names_a_folder_that_run_did_not_write(shell):
    assert "holds no run.json" in shell.call("ppo-tuner", "resume", ".", ok=False).stderr
