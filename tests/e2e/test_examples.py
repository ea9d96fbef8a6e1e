"""The examples, on small budgets. The rest are with the feature they show."""

import csv
import json
import re
import shutil
from pathlib import Path

import library
import pytest
from commands import best_parameters, first_results, free_port, table, wait_for
from paths import ROOT
from without_nni import need_nni

from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.gym_agent.scoring import load_agent, score
from ppo_tuner.gym_agent.settings import Settings


def small_copy(shell, example, budget=""):
    for name in "examples", "search_spaces":
        shutil.copytree(ROOT / name, shell.folder / name)
    config = shell.folder / "examples" / example
    text = re.sub(r"(--steps|--turns) \d+", rf"\1 {budget}", config.read_text())
    config.write_text(re.sub(r"maxTrialNumber: \d+", "maxTrialNumber: 1", text))
    return config


def run(shell, config, *options):
    return shell.call("ppo-tuner", "run", config, "--port", free_port(), "--out", "out", *options)


@pytest.mark.parametrize("name", ["cartpole", "frozen_lake", "pendulum", "catch"])
def test_the_gymnasium_examples(shell, name, monkeypatch):
    finalists = int(name == "catch")  # whose retraining must find the environment's file
    options = "--finalists", finalists, "--engine", "nni" if finalists else "local"
    done = run(shell, small_copy(shell, f"gymnasium/{name}.yml", 512), *options)
    tests = json.loads((shell.folder / "out/winner.json").read_text())["tests"]
    assert list(tests) == ["winner", "default settings"][: 1 + finalists]
    # The figure is that of the kept model, which has the kept parameters.
    monkeypatch.syspath_prepend(ROOT / "examples/gymnasium")
    environment = re.search(r"--env (\S+)", (ROOT / f"examples/gymnasium/{name}.yml").read_text())[
        1
    ]
    agent = load_agent(shell.folder / "out/best", environment)
    kept = agent.settings.to_parameters()
    assert Settings.from_parameters(best_parameters(shell), **kept) == agent.settings
    assert tests["winner"]["return"] == pytest.approx(score(environment, agent, "test")["return"])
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
        shell.call("ppo-tuner", "report")
        page = (shell.folder / "report.html").read_text()
        assert f"<code>{job['trialJobId']}</code>" in page
        assert "--algo madpl" in page
        assert "I would like to find books" in page


def test_the_clinic_example_from_its_table_to_a_booking_in_sqlite(shell):
    config = small_copy(shell, "services/clinics/search.yml", "150000 --seed 0")
    # So short a training does not learn to read back with every setting and seed.
    first = "{learning_rate: 0.012, entropy_coef: 0.01, gamma: 0.95, hidden_size: 64}"
    pinned = f"maximize\n    seed: 0\n    try_first: [{first}]"
    config.write_text(config.read_text().replace("maximize", pinned))
    done = run(shell, config, "--data", config.parent, "--finalists", 0, "--engine", "local")
    assert "with realistic users on the test goals of the service clinic" in done.stdout
    assert "I need help with the clinic" in (shell.folder / "out/report.html").read_text()

    def serve(*turns):
        program = shell.start("python", config.with_name("serve.py"), "out/best", typing=True)
        lines = [json.dumps({"user": user, "acts": acts}) for user, acts in turns]
        return program.communicate("\n".join(lines), timeout=240)[0].splitlines()

    wishes = {"clinic": "elm surgery", "day": "friday", "patients": 2, "surname": "O'Brien"}
    informs = [["inform", "clinic", *pair] for pair in wishes.items()]
    *read_backs, error = serve(("ann", informs), ("bob", informs), ("ann", [["shout"]]))
    assert all("Please confirm that the clinic is Elm Surgery" in line for line in read_backs)
    assert "no act 'shout'" in error
    first, second = serve(("ann", [["affirm"]]), ("bob", [["affirm"]]))  # in a new process
    assert ("reference C00001" in first, "did not go through" in second) == (True, True)


def test_the_example_that_trades_success_against_size(shell):
    config = small_copy(shell, "dialogue/small_network.yml", 2048)
    config.write_text(config.read_text().replace(">= 0.5", ">= 0"))
    done = run(shell, config, "--trials", 2, "--finalists", 0, "--engine", "local")
    assert "Pareto front" in done.stdout
    with (shell.folder / "out/front.csv").open(encoding="utf-8-sig") as file:
        front = [float(row["metric.network_size"]) for row in csv.DictReader(file)]
    assert min(front) == min(float(row["metric.network_size"]) for row in table(shell))


def test_the_architecture_search(shell):
    done = run(shell, small_copy(shell, "nas_bench_201/config.yml"), "--trials", 12)
    cell = json.loads((shell.folder / "out/best_params.json").read_text())
    assert [set(edge) for edge in cell.values()] == [{"_value", "_idx"}] * 6
    results = shell.results("out/nni")
    scores = [value for _, value in results]  # which different cells may share
    assert (cell, max(scores)) in results
    assert float(done.stdout.split()[2]) == pytest.approx(max(scores), rel=1e-5)
    assert len({json.dumps(each, sort_keys=True) for each, _ in results}) == 12
    assert len(set(scores)) > 1
    assert "Op3" in (shell.folder / "out/report.html").read_text()


def test_scikit_learn_from_python(shell):
    need_nni()
    shell.activate()
    process = shell.start("python", ROOT / "examples/scikit_learn/search.py", 2, free_port())
    wait_for(shell.journal, process=process)
    assert shell.listening() == {"127.0.0.1"}
    printed, errors = process.communicate(timeout=240)
    assert process.returncode == 0, errors
    best = max(value for _, value in shell.results())
    assert float(re.search(r"Accuracy: (\S+)", printed)[1]) == pytest.approx(best, abs=1e-3)
    shell.call("ppo-tuner", "report", re.search(r"ppo-tuner report (\w+)", printed)[1])
    assert "kernel" in (shell.folder / "report.html").read_text()


def test_the_callback_logs_what_tensorboard_can_read(shell):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    shell.run("python", ROOT / "examples/tensorboard_callback.py", "logs")
    assert len(list(shell.folder.glob("logs/trial-*"))) == 12
    first = EventAccumulator(str(shell.folder / "logs/trial-0")).Reload()
    assert [each.step for each in first.Scalars("loss")] == list(range(1, 21))
    assert first.Scalars("score")[0].value == first.Scalars("loss")[-1].value
