"""Plain nnictl, `Experiment` and `nni.nas`, which get our mends with no step by the user."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import library
import pytest
from commands import LIGHT, OURS, finish, first_results, free_port, wait_for
from paths import ROOT
from searching import choice, entry
from stand_ins import in_the_tuner, with_gpus
from without_nni import need_nni

from ppo_tuner import Study
from ppo_tuner.dialogue.evaluation import METRICS, evaluate
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.training.algorithms import read_settings
from ppo_tuner.integrations.nni.payloads import decode
from ppo_tuner.integrations.nni.rest import call, sent_to


def test_the_shipped_config_works_as_it_stands(shell, town):
    rest, defaults = shell.create(ROOT / "config.yml"), read_settings("ppo", town, {})
    rest.set_budget(2)
    results, trained = first_results(rest.get, 2), []
    for job, metrics in results:
        assert metrics["default"] == metrics["clean_success"]
        assert len(rest.get(f"metric-data/{job['trialJobId']}?type=PERIODICAL")) == 10
        # The portal's parameters and scores are those of the model that the job saved.
        model = load_model(Path(job["logPath"], "model"))
        shown = json.loads(job["hyperParameters"][0])["parameters"]
        assert model.settings == read_settings("ppo", town, shown)
        assert model.turns_trained == 100_000
        assert model.seed == json.loads(job["hyperParameters"][0])["seed"]
        trained.append(model.settings)
        again = evaluate(town.with_users(1), model.policy.act, "dev", mishear_rate=0.15)
        assert all(again[name] == metrics.get(name) for name in METRICS)
    # The job's seeds are random, and score 0.70 with a deviation of 0.07.
    assert results[trained.index(defaults)][1]["default"] > 0.3


def test_the_registered_name_works_and_a_resume_keeps_the_data(shell):
    need_nni()
    for name in "examples", "search_spaces":
        shutil.copytree(ROOT / name, shell.folder / name)
    config = shell.folder / "examples/registered/config.yml"
    text = re.sub(r"--turns \d+", "--turns 2048", config.read_text())
    config.write_text(text.replace("maxTrialNumber: ", "maxTrialNumber: 1 # "))
    assert "ppo-tuner register" in shell.refusal_of_nnictl(config)
    shell.run("ppo-tuner", "register")
    library.write(shell.folder / "data")
    shell.variables["PPO_TUNER_DATA"] = "data"  # which is not in the trials' folder
    finish(rest := shell.create(config))
    assert shell.listening() == {"127.0.0.1"}
    name = shell.stop(rest)

    del shell.variables["PPO_TUNER_DATA"]
    (rest := shell.nnictl_server("resume", name)).set_budget(2)
    models = [load_model(Path(job["logPath"], "model")) for job, _ in first_results(rest.get, 2)]
    assert [model.turns_trained for model in models] == [2048, 2048]
    assert models[0].origin == models[1].origin
    assert models[0].origin.data == "Schema-Guided Dialogue"
    assert models[0].settings != models[1].settings


# NNI would read 1e-4 and `no` otherwise, and its manager would turn 2.0 into 2.
CONFIG = """\N{BYTE ORDER MARK}searchSpace:
  x: {_type: randint, _value: [0, 1000000]}
  scale: {_type: choice, _value: [2.0, 4.0]}
  rate: {_type: choice, _value: [1e-4, 1e-3]}
  plan: {_type: choice, _value: [no, steps]}
trialCommand: python trial.py
trialConcurrency: 4
maxTrialNumber: 6
tuner: {className: ppo_tuner.PPOTuner, codeDirectory: ., classArgs: {optimize_mode: Maximize}}
trainingService: {platform: local}
"""
# The first dies before it asks, and the next ones ask in the reverse of their order.
OUT_OF_ORDER = """
import json, os, time
place = int(os.environ["NNI_TRIAL_SEQ_ID"])
assert place
while place < 3 and not os.path.exists(f"got{place + 1}"):
    time.sleep(0.1)
import nni
parameters = nni.get_next_parameter()
open(f"got{place}", "w").write(json.dumps(parameters, sort_keys=True))
nni.report_final_result(parameters["x"])
"""


def test_a_search_with_nnis_own_client_gets_every_mend(shell):
    (shell.folder / "config.yml").write_text(CONFIG)
    (shell.folder / "trial.py").write_text(OUT_OF_ORDER)
    in_the_tuner(shell, "time.sleep(11)")
    shell.variables["http_proxy"] = "http://127.0.0.1:9"  # nothing listens there
    finish(rest := shell.create(activated=False))
    assert shell.listening() == {"127.0.0.1"}
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", int(rest.url.rpartition(":")[2])))

    del shell.variables["http_proxy"]
    name = rest.get("experiment")["id"]
    shell.run("nnictl", "experiment", "export", name, "--type", "json", "--filename", "export.json")
    exported = json.loads((shell.folder / "export.json").read_text())
    got = sorted(file.read_text() for file in shell.folder.glob("got*"))
    assert sorted(json.dumps(each["parameter"], sort_keys=True) for each in exported) == got
    assert [decode(e["value"]) for e in exported] == [e["parameter"]["x"] for e in exported]
    assert len(got) == 5
    listed = [
        json.dumps(sent_to(job)["parameters"], sort_keys=True) for job in rest.get("trial-jobs")
    ]
    assert sorted(listed[1:]) == got  # which is what the portal shows
    for parameters in map(json.loads, got):
        assert repr(parameters["scale"]) in ("2.0", "4.0")
        assert (parameters["rate"], parameters["plan"]) in [
            (rate, plan) for rate in (1e-4, 1e-3) for plan in ("no", "steps")
        ]

    shell.stop(rest)
    assert shell.nnictl_server("view", name).get("check-status")["status"] == "VIEWED"
    assert shell.listening() == {"127.0.0.1"}


WAITING = (
    LIGHT + "import time\nopen('got', 'a').write(f'{nni.get_next_parameter()}\\n')\ntime.sleep(600)"
)


def test_another_tuners_search_is_left_alone(shell):
    shell.need_own_network()
    ours = "className: ppo_tuner.PPOTuner, codeDirectory: ., classArgs: {optimize_mode: Maximize}"
    config = CONFIG.replace(ours, "name: Random").replace("Concurrency: 4", "Concurrency: 1")
    (shell.folder / "config.yml").write_text(config)
    (shell.folder / "trial.py").write_text(WAITING)
    rest = shell.create()
    assert rest.config()["searchSpace"]["rate"]["_value"] == ["1e-4", "1e-3"]
    assert shell.listening() <= {"::", "0.0.0.0"}
    assert not any(
        "preload" in each.environ().get("NODE_OPTIONS", "") for each in shell.processes()
    )
    assert not list(shell.folder.glob("home/**/ppo_tuner.json"))


@pytest.mark.parametrize(("switch", "is_open"), [("1", True), ("0", False)])
def test_one_switch_opens_the_portal_and_its_tensorboard(shell, switch, is_open):
    shell.need_own_network()
    (site := shell.folder / "site").mkdir()
    (site / "tensorboard.py").write_text("__version__ = '2.20'")
    (site / "tensorboard").write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > "{site}/arguments"\n')
    (site / "tensorboard").chmod(0o755)
    shell.activate()
    shell.variables["PATH"] = f"{site}{os.pathsep}{shell.variables['PATH']}"  # before the real one
    shell.variables |= {"PYTHONPATH": str(site), "PPO_TUNER_PUBLIC": switch}
    shell.write_config(WAITING, maxTrialNumber=1)
    rest = shell.nnictl_server("create", "--config", "config.yml")
    assert (shell.listening() != {"127.0.0.1"}) == is_open
    assert ("no authentication" in shell.printed) == is_open

    (job,) = wait_for(lambda: rest.get("trial-jobs"))
    call("POST", f"{rest.url}/api/v1/nni/tensorboard", {"trials": job["trialJobId"]})
    noted = site / "arguments"
    host, logs, _ = wait_for(lambda: noted.exists() and noted.read_text().splitlines())
    assert host == ("--bind_all" if is_open else "--host=127.0.0.1")
    assert str(shell.folder) in logs  # whose space must not split it


def test_the_only_gpu_is_granted_in_turn_and_too_few_are_an_error(shell):
    with_gpus(shell, count=1, wanted=1, maxTrialNumber=2)
    results = first_results((rest := shell.create()).get, 2)
    first, second = sorted((metrics for _, metrics in results), key=lambda each: each["start"])
    assert (first["gpus"], second["gpus"], first["end"] < second["start"]) == ("0", "0", True)
    assert len((shell.folder / "log").read_text()) < 15  # queries, each a process
    shell.stop(rest)

    with_gpus(shell, count=1, wanted=2)
    finish(rest := shell.create(), "ERROR")
    assert "trialGpuNumber is 2, but NNI finds only 1" in rest.get("check-status")["errors"][0]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"searchSpace": {"rate": entry("loguniform", -3, 1)}}, "Search space key 'rate'"),
        ({"trainingService": {"platform": "slurm"}}, "no platform 'slurm'"),
        ({"tuner": OURS | {"classArgs": {"optimize_mode": "up"}}}, "optimize_mode is 'up'"),
        ({"trialCommand": "python -m ppo_tuner.trials.dialogue"}, "There is no parameter 'x'"),
    ],
)
def test_a_bad_config_is_refused_at_once(shell, changes, words):
    shell.write_config("", **changes)
    assert words in shell.refusal_of_nnictl("config.yml")
    assert not list(shell.folder.glob("home/nni-experiments/*/log"))


def test_a_warm_start_is_found_beside_the_config_and_a_new_space_keeps_its_floats(shell):
    (folder := shell.folder / "elsewhere").mkdir()
    earlier = Study({"x": choice(1, 2, 3)}, direction="maximize", storage=folder / "earlier")
    earlier.optimize(lambda trial: trial.params["x"], 3, show_progress_bar=False)
    arguments = {"optimize_mode": "maximize", "warm_start": "earlier"}
    shell.write_config(WAITING, tuner=OURS | {"classArgs": arguments})
    for name in "config.yml", "trial.py":
        (shell.folder / name).rename(folder / name)
    rest = shell.create("elsewhere/config.yml")
    (job,) = wait_for(lambda: rest.get("trial-jobs"))
    assert sent_to(job)["parameters"] == {"x": 3}
    (shell.folder / "space.json").write_text(json.dumps({"x": choice(8.0, 9.0)}))
    shell.run("nnictl", "update", "searchspace", "--filename", "space.json")
    got = folder / "got"
    lines = wait_for(lambda: got.exists() and len(found := got.read_text().split()) == 4 and found)
    assert lines[3] in ("8.0}", "9.0}")


NAS = """
import sys, psutil, nni
from nni.nas.evaluator import FunctionalEvaluator
from nni.nas.experiment import NasExperiment
from nni.nas.nn.pytorch import ModelSpace
from ppo_tuner.nas import PPOStrategy

class Network(ModelSpace):
    def __init__(self):
        super().__init__()
        self.add_mutable(nni.choice("width", [4, 8]))

class Looking(PPOStrategy):
    def _run(self):
        sockets = sum((child.net_connections() for child in psutil.Process().children()), [])
        print("Listening:", {each.laddr.ip for each in sockets if each.status == "LISTEN"})

experiment = NasExperiment(Network(), FunctionalEvaluator(abs), Looking())
experiment.run(int(sys.argv[1]))
experiment.stop()
"""


def test_the_default_engine_of_nas_listens_on_loopback(shell):
    need_nni()
    shell.activate()
    (shell.folder / "search.py").write_text(NAS)
    process = shell.start("python", "search.py", free_port())
    printed, errors = process.communicate(timeout=240)
    assert "Listening: {'127.0.0.1'}" in printed, errors


def imported(code):
    program = f"import sys; {code}; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd="/")
    return set(done.stdout.split())


def test_nnictl_does_not_warn_of_pkg_resources(shell):
    need_nni()
    assert "pkg_resources" not in shell.run("nnictl", "--version").stderr


def test_the_hook_imports_nothing_until_nni_is_and_then_nothing_of_weight():
    assert {name for name in imported("pass") if "ppo_tuner" in name and "edit" not in name} == {
        "_ppo_tuner_hook"
    }
    need_nni()
    others = "[each for each in sys.meta_path if each.__module__ != '_ppo_tuner_hook']"
    unhooked = imported(f"sys.meta_path = {others}; import nni")
    added = imported("import nni") - unhooked
    assert {name.partition(".")[0] for name in added} == {"ppo_tuner"}
