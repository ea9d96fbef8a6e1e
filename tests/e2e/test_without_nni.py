"""The package in an environment that has only what it installs on Apple Silicon."""

import json
import re

import pytest
from commands import table
from scripts import tune_arguments
from without_nni import APPLE_SILICON, make_environment, required

from ppo_tuner.dialogue.model_file import load_model

INTEL = {"platform_machine": "x86_64", "python_version": "3.13"}
NEEDS_NNI = r"needs NNI, which (is not installed|has no build|does not run on Python)"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return make_environment(tmp_path_factory.mktemp("environment"))


@pytest.mark.parametrize(
    ("platform", "has_nni"),
    [
        (INTEL, True),
        (INTEL | {"platform_machine": "AMD64"}, True),
        (INTEL | {"python_version": "3.14"}, False),
        (INTEL | {"platform_machine": "aarch64"}, False),
        (INTEL | APPLE_SILICON, False),
    ],
)
def test_nni_is_required_only_where_it_installs_and_imports(platform, has_nni):
    assert ("nni" in {each.name for each in required(platform)}) == has_nni


def test_the_shipped_job_runs_and_compares_its_winner(shell, python):
    shell.run(python, "-m", "ppo_tuner.cli", "init")
    config = shell.folder / "config.yml"
    budgets = "--turns 4096 --winner-turns 8192"
    config.write_text(re.sub(r"--turns \d+ --winner-turns \d+", budgets, config.read_text()))
    options = "--trials", 1, "--finalists", 0, "--out", "out"
    done = shell.run(python, "-m", "ppo_tuner.cli", "run", *options)
    assert "so the local engine runs the trials" in done.stderr
    assert shell.processes() == []

    (row,), policy = table(shell), load_model(shell.folder / "out/best").policy
    assert load_model(shell.folder / "out/best").turns_trained == 8192
    assert float(row["metric.network_size"]) == sum(each.numel() for each in policy.parameters())
    assert 0 < float(row["metric.training_seconds"]) < float(row["seconds"])
    assert int(row["last_step"]) >= 1
    winner = json.loads((shell.folder / "out/winner.json").read_text())
    lead = winner["leads"]["rule policy"]
    assert lead["theirs"] > 0.7  # which so short a training is far from
    ours = winner["tests"]["winner"]["clean_success"]
    assert lead["difference"] == pytest.approx(ours - lead["theirs"])
    assert lead["low"] < lead["difference"] < lead["high"] < 0
    assert re.search(r"over the rule policy, .* so it is behind", done.stdout)
    assert done.stdout.endswith("Talk to it: ppo-tuner chat out/best\n")
    assert "<td>behind</td>" in (shell.folder / "out/report.html").read_text()


@pytest.mark.parametrize(
    "arguments",
    [("register",), ("run", "--engine", "nni")],
)
def test_a_command_that_needs_it_says_so(shell, python, arguments):
    done = shell.run(python, "-m", "ppo_tuner.cli", *arguments, ok=False)
    assert re.search(NEEDS_NNI, done.stderr)


def test_a_script_is_tuned_and_extras_say_how_to_get_them(shell, python):
    shell.run(python, "-m", "ppo_tuner.cli", *tune_arguments(shell, "--trials", 3))
    assert sorted(row["score"] for row in table(shell)) == ["1.0", "2.0", "3.0"]
    refused = shell.run(python, "-m", "ppo_tuner.cli", "dashboard", "out", ok=False)
    assert "pip install 'ppo-tuner[dashboard]'" in refused.stderr


def test_a_study_works_and_the_tuner_points_to_it(shell, python):
    program = """
import ppo_tuner
study = ppo_tuner.Study({"x": {"_type": "choice", "_value": [2, 1]}})
study.optimize(lambda trial: trial.params["x"], n_trials=2)
print(study.best_params)
try:
    from ppo_tuner import PPOTuner
except ImportError as error:
    print(error)
"""
    printed = shell.run(python, "-c", program).stdout
    assert re.fullmatch(rf"{{'x': 1}}\nPPOTuner {NEEDS_NNI}.*ppo_tuner.Study.*\n", printed)
