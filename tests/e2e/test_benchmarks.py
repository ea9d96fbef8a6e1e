"""Small runs of the benchmarks that need no ConvLab-2."""

import json

import library
import pytest
from paths import ROOT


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
        ("trial_cost.py", [], "Slowest of the shipped space"),
        ("speed.py", ["--alone"], "The simulator alone"),
        ("speed_against.py", [ROOT, "--rounds", 1], "The whole command"),
        ("long_training.py", ["--seeds", 1], "0"),
    ],
)
def test_the_cost_benchmarks_run(shell, script, options, row):
    assert number(table(shell, script, "--turns", 2048, *options)[row][0]) > 0


@pytest.mark.parametrize(
    ("name", "row", "column"), [("madpl", "MADPL", 0), ("offline", "Offline", 1)]
)
def test_a_benchmark_of_learning_from_logs_gives_what_train_does(
    shell, multiwoz_path, name, row, column
):
    budget = "--data", multiwoz_path, "--turns", 512
    found = number(table(shell, f"{name}.py", *budget, "--seeds", 1)[row][column])
    options = *budget, "--algo", name, "--json"
    trained = json.loads(shell.run("ppo-tuner", "train", *options).stdout)
    assert 0 < found == pytest.approx(trained["clean_success"], abs=1e-3)


def test_the_sgd_benchmark_accepts_the_six_faultless_dialogues(shell):
    data = library.write(shell.folder / "data", splits=["train", "dev"])
    found = table(shell, "sgd.py", "--data", data, "--turns", 512, "--seeds", 1)
    assert number(found["Accepted"][0]) == 6


def test_the_services_benchmark_scores_a_model_beside_the_rules(shell):
    options = "--domains", "clinics", "--turns", 2048, "--dialogues", 100
    found = table(shell, "services.py", "train", *options)
    assert number(found["clinics, rules"][0]) == 1 > number(found["clinics, trained"][0])


def test_the_serving_benchmark_finds_no_session_disturbed(shell):
    data = "--data", ROOT / "examples/services/travel"
    found = table(shell, "serving.py", "scripted", *data, "--sessions", 60)
    assert number(found["Sessions that booked"][0]) > 0
    assert number(found["Sessions that differ when interleaved"][0]) == 0
    assert number(found["kB a session after six turns"][0]) < 20


def test_the_realistic_benchmark_puts_an_untrained_policy_behind(shell, multiwoz_path):
    options = "--seeds", 1, "--turns", 512, "--dialogues", 100, "--probes", 10, "--people", 5
    found = table(shell, "realistic.py", "--data", multiwoz_path, *options)
    rules, ours = map(number, found["15% misheard"])
    assert ours < 0.5 < 0.9 < rules
    assert number(found["Books only with every detail, and asks for those missing"][0]) < 0.95


def test_the_report_benchmark_runs(shell):
    assert number(table(shell, "stored_search.py", "--trials", 5)["5"][2]) > 0


def test_the_tuner_benchmark_runs_resumes_and_draws(shell):
    options = "--problems", "protein_structure", "--seeds", 1, "--jobs", 1
    found = table(shell, "tuners.py", *options)
    random, policy, refined, uniform = (int(share[:-1]) for share in found["tables"])
    assert (random, policy + uniform, refined) == (5, 95, 0)
    assert policy > uniform > 0
    ours, ours_less_random = number(found["PPOTuner"][2]), number(found["Random search"][0])
    assert ours < (ours - ours_less_random) / 2
    stored = {path: path.read_text() for path in shell.folder.glob("runs/tuners/*")}
    assert table(shell, "tuners.py", *options, "--picture", "regret.png") == found
    assert {path: path.read_text() for path in stored} == stored
    assert (shell.folder / "regret.png").read_bytes().startswith(b"\x89PNG")


def test_the_curves_benchmark_shows_what_pruning_saves(shell, curves_path):
    options = "--data", curves_path, "--tasks", 1, "--seeds", 1, "--jobs", 1, "--slow-seeds", 0
    found = table(shell, "curves.py", "lcbench", *options)
    assert number(found["PPOTuner, pruning"][-1]) > number(found["PPOTuner"][-1]) == 24  # trials


def test_the_proposal_cost_benchmark_runs(shell):
    assert number(table(shell, "proposal_cost.py", "--cases", "4,20,2,2")["4"][3]) > 0


def test_the_engine_cost_benchmark_runs(shell):
    assert number(table(shell, "engine_cost.py", "--trials", 2)["The local engine"][2]) > 0


def test_the_dialogue_search_benchmark_runs(shell):
    options = "--turns", 20_000, "--trainings", 1, "--searches", 1, "--fresh-seeds", 1
    found = table(shell, "dialogue_search.py", *options, "--jobs", 1)
    ours = number(found["PPOTuner"][3])
    for name in "Random search", "Optuna TPE, median", "The defaults":
        theirs, lead = map(number, found[name][3:5])
        assert theirs != ours
        assert lead == pytest.approx(ours - theirs, abs=2e-3)


def test_the_shipped_search_benchmark_runs(shell):
    text = (ROOT / "config.yml").read_text().replace("--turns 1000000", "--turns 20000")
    text = text.replace("maxTrialNumber: 16", "maxTrialNumber: 1")
    (config := shell.folder / "job.yml").write_text(text.replace("File: ", f"File: {ROOT}/"))
    options = "--config", config, "--searches", 1, "--dialogues", 100, "--probes", 2
    found = table(shell, "shipped_search.py", *options)
    winner, defaults, lead, rule, behind = map(number, found["15%"][:5])
    assert (winner, lead) == (defaults, 0)  # the only trial has the default settings
    assert found["1"] == ["1"]
    assert behind == pytest.approx(winner - rule)
    assert behind < 0
    assert "Greets without facts" in found


def test_a_short_soak_loses_nothing(shell):
    _, kills, results, *faults = table(shell, "soak.py", "--trials", 40, "--kills", 3)["ours"]
    assert (kills, faults) == ("3", ["0", "0", "0"])
    assert int(results) > 20
