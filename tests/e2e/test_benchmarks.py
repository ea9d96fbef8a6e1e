"""Small runs of the benchmarks that need no ConvLab-2, and the manual's examples."""

import json
import re

import library
import pytest
import yaml
from paths import ROOT
from searching import choice, started

from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.gym_agent.settings import Settings as GymSettings
from ppo_tuner.space.parse import parse_space


def table(shell, script, *options):
    printed = shell.run("python", ROOT / "benchmarks" / script, *options).stdout
    rows = [line.strip("| ").split(" | ") for line in printed.splitlines() if line]
    return {row[0]: row[1:] for row in rows}


def number(cell):
    return float(cell.split()[0].replace(",", ""))


def test_baselines(shell, multiwoz_path):
    found = table(shell, "baselines.py", "--data", multiwoz_path, "--turns", 2048)
    assert number(found["Silence"][0]) == 0
    assert number(found["Random acts under the masks"][1]) < 0.05
    assert number(found["Reciting everything"][0]) > 0.9
    assert number(found["Reciting everything"][1]) < 0.2
    assert number(found["Scripted"][1]) > 0.97


@pytest.mark.parametrize(
    ("script", "options", "row"),
    [
        ("trial_cost.py", [], "Slowest of the joint space"),
        ("speed.py", ["--alone"], "The simulator alone"),
        ("long_training.py", ["--seeds", 1], "0"),
    ],
)
def test_the_cost_benchmarks_run(shell, script, options, row):
    assert number(table(shell, script, "--turns", 2048, *options)[row][0]) > 0


@pytest.mark.parametrize(
    ("script", "row"),
    [("madpl.py", "Cloned"), ("offline.py", "Offline"), ("sgd.py", "Accepted")],
)
def test_the_benchmarks_of_learning_from_logs_run(shell, script, row):
    data = library.write(shell.folder / "data", splits=["train", "dev"])
    found = table(shell, script, "--data", data, "--turns", 512, "--seeds", 1)
    assert 0 <= number(found[row][0]) <= 6


def test_the_report_benchmark_runs(shell):
    assert number(table(shell, "stored_search.py", "--trials", 5)["5"][2]) > 0


def test_the_tuner_benchmark_runs_resumes_and_draws(shell):
    options = "--problems", "protein_structure", "--seeds", 1, "--jobs", 1
    found = table(shell, "tuners.py", *options)
    assert found["tables"] == ["10%", "90%", "0%"]  # random, policy, refined
    assert number(found["PPOTuner"][2]) < number(found["Random search"][2]) / 2
    stored = {path: path.read_text() for path in shell.folder.glob("runs/tuners/*")}
    assert table(shell, "tuners.py", *options, "--picture", "regret.png") == found
    assert {path: path.read_text() for path in stored} == stored
    assert (shell.folder / "regret.png").read_bytes().startswith(b"\x89PNG")


def test_the_proposal_cost_benchmark_runs(shell):
    assert number(table(shell, "proposal_cost.py", "--cases", "4,20,2")["4"][2]) > 0


def test_the_dialogue_search_benchmark_runs(shell):
    options = "--job", "harder", "--turns", 256, "--trials", 2, "--searches", 1, "--retrainings", 1
    found = table(shell, "dialogue_search.py", *options, "--jobs", 1)
    assert 0 <= number(found["PPOTuner's best"][0]) <= 1


def test_a_short_soak_loses_nothing(shell):
    _, kills, results, *faults = table(shell, "soak.py", "--trials", 40, "--kills", 3)["ours"]
    assert (kills, faults) == ("3", ["0", "0", "0"])
    assert int(results) > 20


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_manuals_examples_run(multiwoz_path, monkeypatch):
    names = {}
    exec(blocks("tuner.md", "python")[0], names)
    assert min(names["tried"])[1] == pytest.approx(2, abs=0.05)
    assert parse_space(json.loads(blocks("search-spaces.md", "json")[0])).axes.widths == [2, 8, 8]
    arguments = yaml.safe_load("".join(blocks("search-spaces.md", "yaml")))
    space = {"width": choice(64, 512), "layers": choice(2, 8), "activation": choice("relu", "tanh")}
    proposals = started(space, **arguments).generate_multiple_parameters(list(range(8)))
    assert (proposals[0]["width"], len(proposals)) == (512, 5)
    exec(blocks("running.md", "python")[0], names)
    assert names["parameters"] == {"rate": 0.01}
    exec(blocks("world.md", "python")[0], names)
    assert names["rewards"].shape == (256,)
    exec(blocks("gymnasium.md", "python")[0], names)
    assert names["error"] < 1e-3
    monkeypatch.setenv("PPO_TUNER_DATA", str(multiwoz_path))
    exec(blocks("convlab.md", "python")[0], names)
    assert ["Inform", "Police", "Phone"] in [act[:3] for act in names["acts"]]


@pytest.mark.parametrize(
    ("pages", "settings"),
    [(["dialogue.md", "madpl.md", "offline.md"], Settings()), (["gymnasium.md"], GymSettings())],
)
def test_the_manual_gives_every_parameter_with_its_default(pages, settings):
    text = "".join((ROOT / "docs" / page).read_text() for page in pages)
    tables = "".join(re.findall(r"\| Parameter \| Default .*?\n\n", text, re.DOTALL))
    listed = dict(re.findall(r"^\| `(\w+)` \| `?(.+?)`? \|.*\|$", tables, re.MULTILINE))
    assert listed.keys() == settings.to_parameters().keys()
    for name, default in settings.to_parameters().items():
        if not isinstance(default, tuple):
            assert type(default)(listed[name]) == default
