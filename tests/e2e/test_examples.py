"""The examples, on small budgets, under the real NNI. The rest are with the feature they show."""

import json
import re
import shutil
from pathlib import Path

import library
import pytest
from commands import first_results, free_port
from paths import ROOT

from ppo_tuner.dialogue.model_file import load_model


def small_copy(shell, example, budget=""):
    for name in "examples", "search_spaces":
        shutil.copytree(ROOT / name, shell.folder / name)
    config = shell.folder / "examples" / example
    text = re.sub(r"(--steps|--turns) \d+", rf"\1 {budget}", config.read_text())
    config.write_text(re.sub(r"maxTrialNumber: \d+", "maxTrialNumber: 1", text))
    return config


def run(shell, config, *options):
    return shell.run("ppo-tuner", "run", config, "--port", free_port(), "--out", "out", *options)


@pytest.mark.parametrize(
    ("name", "worst", "best"),
    [("cartpole", 8, 500), ("frozen_lake", 0, 1), ("pendulum", -1900, 0), ("catch", -1, 1)],
)
def test_the_gymnasium_examples(shell, name, worst, best):
    finalists = int(name == "catch")  # whose retraining must find the environment's file
    done = run(shell, small_copy(shell, f"gymnasium/{name}.yml", 512), "--finalists", finalists)
    tests = json.loads((shell.folder / "out/winner.json").read_text())["tests"]
    assert list(tests) == ["winner", "default settings"][: 1 + finalists]
    assert worst <= tests["winner"]["return"] <= best
    assert "100 test episodes of" in done.stdout
    assert "--evaluate out/best" in (shell.folder / "out/report.html").read_text()


@pytest.mark.parametrize("name", ["madpl", "offline", "sgd"])
def test_the_dialogue_examples_under_nnictl_with_a_report(shell, name):
    shell.variables["PPO_TUNER_DATA"] = str(library.write(shell.folder / "data"))
    rest = shell.create(small_copy(shell, f"dialogue/{name}.yml", 4096))
    ((job, metrics),) = first_results(rest.get, 1)
    assert (metrics["turns_trained"], metrics["default"]) == (4096, metrics["clean_success"])
    if name == "madpl":  # NNI is still running
        assert load_model(Path(job["logPath"], "model"), "user").turns_trained == 4096
        shell.run("ppo-tuner", "report")
        page = (shell.folder / "report.html").read_text()
        assert f"<code>{job['trialJobId']}</code>" in page
        assert "--algo madpl" in page
        assert "I would like to find books" in page


def test_the_architecture_search(shell):
    done = run(shell, small_copy(shell, "nas_bench_201/config.yml"), "--trials", 12)
    cell = json.loads((shell.folder / "out/best_params.json").read_text())
    assert [set(edge) for edge in cell.values()] == [{"_value", "_idx"}] * 6
    assert 80 < float(done.stdout.split()[2]) < 95
    assert "Op3" in (shell.folder / "out/report.html").read_text()


def test_scikit_learn_from_python(shell):
    shell.activate()
    done = shell.run("python", ROOT / "examples/scikit_learn/search.py", 2, free_port())
    assert 0.09 < float(re.search(r"Accuracy: (\S+)", done.stdout)[1]) < 1
    shell.run("ppo-tuner", "report", re.search(r"ppo-tuner report (\w+)", done.stdout)[1])
    assert "kernel" in (shell.folder / "report.html").read_text()
