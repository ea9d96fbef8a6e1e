"""`ppo-tuner run` against the real NNI."""

import json
import signal
import socket

import psutil
import pytest
from commands import free_port, wait_for
from conftest import ROOT

from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.settings import Settings

REPORT_X = "import nni; nni.report_final_result(nni.get_next_parameter()['x'])"


def run(shell, *arguments, ok=True):
    done = shell.run("ppo-tuner", "run", *arguments, "--port", free_port(), "--out", "out", ok=ok)
    assert shell.processes() == []
    return done


def best_parameters(shell):
    return json.loads((shell.folder / "out" / "best_params.json").read_text())


def scores(done):
    return [float(part.split(";")[0]) for part in done.stderr.split(" scored ")[1:]]


def test_it_tunes_dialogue_training_and_keeps_the_best_model(shell, multiwoz_path):
    shell.run("ppo-tuner", "init")
    config = shell.folder / "config.yml"
    config.write_text(config.read_text().replace("400000", "60000"))
    done = run(shell, "--trials", 3, "--data", multiwoz_path)
    assert "Portal: http://127.0.0.1:" in done.stderr
    assert "on the test goals of MultiWOZ" in done.stdout
    assert len(scores(done)) == 3
    model = load_model(shell.folder / "out" / "best")
    assert model.origin.data == "MultiWOZ"
    assert model.policy.settings == Settings.from_parameters(best_parameters(shell))
    options = "--data", multiwoz_path, "--split", "dev", "--json"
    again = json.loads(shell.run("ppo-tuner", "evaluate", "out/best", *options).stdout)
    assert again["clean_success"] == max(scores(done))


def test_the_example_of_a_users_own_trial(shell):
    shell.variables["http_proxy"] = f"http://127.0.0.1:{free_port()}"  # nothing listens there
    done = run(shell, ROOT / "examples/own_trial/config.yml", "--trials", 4)
    assert len(scores(done)) == 4
    assert float(done.stdout.split()[2]) == pytest.approx(min(scores(done)), rel=1e-3)
    assert set(best_parameters(shell)) == {"ridge", "basis"}
    assert not (shell.folder / "out" / "best").exists()


def test_a_spent_space_ends_the_run_and_an_early_death_misfiles_nothing(shell):
    # The first job dies before asking, which shifts NNI's queue for all later ones.
    die_first = "import os; assert os.environ['NNI_TRIAL_SEQ_ID'] != '0'\n"
    shell.write_config(die_first + REPORT_X, maxTrialNumber=9, trialConcurrency=1)
    done = run(shell)
    assert "has no score: AssertionError" in done.stderr
    assert len(set(scores(done))) == 2
    assert best_parameters(shell) == {"x": max(scores(done))}


def test_it_follows_another_tuners_own_direction(shell):
    shell.write_config(REPORT_X, tuner={"name": "TPE"})
    done = run(shell)
    assert len(set(scores(done))) == 2
    assert best_parameters(shell) == {"x": min(scores(done))}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"trialCommand": "true"}, "without calling nni.report_final_result"),
        ({"trialCommand": "python -m ppo_tuner.trials.dialogue"}, "There is no parameter 'x'"),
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
        ({"trialConcurency": 1}, "trialconcurency"),
        ({"trialCommand": "python -m ppo_tuner.trials.dialogue --data gone"}, "no data at"),
    ],
)
def test_a_bad_config_is_refused_before_anything_starts(shell, changes, words):
    shell.write_config("", **changes)
    assert words.lower() in run(shell, ok=False).stderr.lower()
    assert not (shell.folder / "out").exists()


def test_a_busy_port_is_refused(shell):
    shell.write_config("")
    with socket.create_server(("127.0.0.1", 0)) as server:
        done = shell.run("ppo-tuner", "run", "--port", server.getsockname()[1], ok=False)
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
    ours = {found.pid for found in shell.processes()}
    listening = [c for c in psutil.net_connections() if c.pid in ours and c.status == "LISTEN"]
    assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
    process.send_signal(stop)
    assert "Stopped." in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert shell.processes() == []
