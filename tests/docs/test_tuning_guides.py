"""The examples of the guides to tuning and to data run, as they are written."""

import inspect
import json
import re
import shlex

import pytest
import yaml
from commands import best_parameters, finish, table
from paths import ROOT
from slurm import one_node
from test_manual import blocks, run

from ppo_tuner import Study, models
from ppo_tuner.space.parse import parse_space


def commands(page, nth=0):
    lines = blocks(page, "sh")[nth].replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True) for line in lines]


def into_out(words):
    """The folder that the tests' helpers read."""
    return [re.sub("^results", "out", word) for word in words]


def write_the_script(shell):
    (shell.folder / "train.py").write_text(blocks("scripts.md", "python")[0])
    (shell.folder / "space.json").write_text(blocks("scripts.md", "json")[0])


@pytest.mark.slow
def test_the_guide_to_nni(shell):
    (shell.folder / "trial.py").write_text(blocks("nni.md", "python")[0])
    config = yaml.safe_load(blocks("nni.md", "yaml")[0])
    (shell.folder / "config.yml").write_text(json.dumps(config | {"maxTrialNumber": 2}))
    create, report, _ = commands("nni.md")
    finish(shell.create(create[-1]))
    shell.call(*report)
    results = shell.results()
    assert [score for _, score in results] == [abs(each["rate"] - 0.01) for each, _ in results]
    assert len(results) == 2
    assert "python trial.py" in (shell.folder / "report.html").read_text()


@pytest.mark.slow
def test_the_guide_to_scripts(shell):
    write_the_script(shell)
    (tune,) = commands("scripts.md")
    done = shell.call(*into_out(tune))
    assert len(table(shell)) == 12
    assert len(json.loads((shell.folder / "out/winner.json").read_text())["finalists"]) == 2
    assert f"train.py --rate {best_parameters(shell)['rate']}" in done.stdout.splitlines()[-1]


@pytest.mark.slow
def test_the_guide_to_studies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run("study.md")
    assert (len(names["table"]), len(names["again"].trials)) == (20, 26)
    assert names["study"].best_params["layers"] == 3
    assert {metrics["latency"] for _, metrics in names["front"]} <= {2, 4}
    assert (tmp_path / "report.html").is_file()
    assert names["later"].trials[0].params["layers"] == 3
    low, high = names["winner"].interval
    assert low < names["objective"](names["winner"]) < high
    assert names["other"].trials[0].params["layers"] == 3


@pytest.mark.slow
def test_the_guide_to_optuna():
    assert run("optuna.md")["study"].best_params["layers"] == 2


@pytest.mark.slow
def test_the_guide_to_running_a_search(shell):
    init, search, chat = map(into_out, commands("running.md"))
    shell.call(*init)
    config = shell.folder / "config.yml"
    config.write_text(re.sub(r"turns \d+", "turns 4096", config.read_text()))
    done = shell.call(*search, "--trials", 1, "--finalists", 0, "--engine", "local")
    assert done.stdout.endswith(f"Talk to it: {' '.join(chat)}\n")
    assert "Goodbye" in shell.call(*chat).stdout


@pytest.mark.slow
def test_the_guide_to_executors(tmp_path, monkeypatch):
    import distributed

    monkeypatch.chdir(tmp_path)
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": scheduler}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        connect = distributed.Client
        monkeypatch.setattr(distributed, "Client", lambda address: connect(cluster))
        trials = run("machines.md")["study"].trials
    assert [trial.value for trial in trials] == [trial.params["x"] ** 2 for trial in trials]
    assert len(trials) == 8


@pytest.mark.slow
def test_the_guide_to_slurm(shell):
    write_the_script(shell)
    words = into_out(commands("machines.md")[0])
    small = "--partition", "long", "--cpus", 1, "--gpus", 0, "--memory", "200M", "--trials", 1
    with one_node() as cluster:
        shell.variables |= cluster.variables
        shell.call(*words[: words.index("--")], *small, *words[words.index("--") :])
    assert [row["state"] for row in table(shell)] == ["complete"]


def test_the_guide_to_the_tuner():
    sources = [trial.source for trial in run("tuner.md")["study"].trials]
    assert sources[:5] == ["random"] * 5
    assert set(sources[5:]) <= {"policy", "refined"}


def test_the_guide_to_search_spaces():
    plain, nested = map(json.loads, blocks("search-spaces.md", "json"))
    assert parse_space(nested).axes.widths == [2, 8, 8]
    study = Study(plain, seed=0, **yaml.safe_load("".join(blocks("search-spaces.md", "yaml"))))
    first, *others = (study.ask().params for _ in range(30))
    assert (first["width"], first["layers"]) == (512, 2)
    for each in others:
        assert each["width"] * each["layers"] <= 1024
        assert each["rate"] < 0.01 or each["layers"] < 4


@pytest.mark.slow
def test_the_guide_to_data(shell, multiwoz_path):
    (shell.folder / "data").mkdir()
    (shell.folder / "data/multiwoz").symlink_to(multiwoz_path)
    (shell.folder / "p.yml").write_text("cloning_epochs: 1")
    (_, check, offline), (madpl, evaluate) = commands("data.md"), commands("data.md", 1)
    shell.call(*check)
    for train in offline, madpl:
        shell.call(*train, "--turns", 512, "--params", "p.yml")
    assert (shell.folder / "model/policy.safetensors").is_file()
    assert json.loads(shell.call(*evaluate, "--json").stdout)["users"] == "agenda"


def test_the_models_have_the_arguments_that_the_manual_gives():
    text = (ROOT / "docs/running.md").read_text().partition("### `ppo_tuner.models`")[2]
    calls = re.findall(r"`(?:(\w+)\.)?(\w+)\(([^`]*)\)`", text.replace("`fit(", ""))
    assert len(calls) == 9
    for module, name, arguments in calls:
        found = getattr(getattr(models, module) if module else models, name)
        listed = [each.partition("=")[0] for each in arguments.split(", ")]
        assert list(inspect.signature(found).parameters)[: len(listed)] == listed


@pytest.mark.parametrize("call", [Study, Study.optimize, Study.finals])
def test_the_guide_to_studies_names_every_argument(call):
    words = set(re.findall(r"\w+", (ROOT / "docs/study.md").read_text()))
    assert set(inspect.signature(call).parameters) - {"self"} <= words
