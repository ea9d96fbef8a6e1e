"""Small runs of the benchmarks that need no ConvLab-2, in the test's own process."""

import contextlib
import io
import json
import re
import subprocess
from unittest import mock

import library
import pytest
from calls import call
from paths import ROOT

from benchmarks import harness
from benchmarks.dialogue import trial_cost
from benchmarks.tuner import driver_load, engine_cost
from benchmarks.tuner.parts.dialogue_job import TURNS
from ppo_tuner import Study
from ppo_tuner.common.mishearing import Mishearing
from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.dialogue.worlds import open_world
from ppo_tuner.trials.base import BuiltinTrial
from ppo_tuner.trials.registry import TRIALS

measured = harness.measured  # the real one


@pytest.fixture(autouse=True)
def runs(monkeypatch, tmp_path):
    """What the commands that a benchmark measures have printed.

    They run here too. The nth takes 100 n seconds and 7 n MB, so a table shows whose cost it gives.
    """
    printed = []

    def measured_here(*arguments):
        kind, *rest = map(str, arguments)
        if kind == "-m":
            output = call("python", kind, *rest).stdout
        else:
            argv = [kind, *rest[1:]]
            with mock.patch("sys.argv", argv), contextlib.redirect_stdout(io.StringIO()) as out:
                exec(rest[0], {})
            output = out.getvalue()
        printed.append(json.loads(output.splitlines()[-1]))
        return printed[-1], 100 * len(printed), 7 * len(printed)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(harness, "measured", measured_here)
    return printed


def rows(printed):
    cells = [line.strip("| ").split(" | ") for line in printed.splitlines() if line]
    return {row[0]: row[1:] for row in cells}


def table(script, *options):
    return rows(call("python", "-m", f"benchmarks.{script}", *options).stdout)


def number(cell):
    return float(cell.split()[0].replace(",", ""))


def test_compiling_is_timed_for_each_kind_of_data(runs, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "")  # so that the script's own is undone
    found = table("dialogue.compiling", ROOT / "examples/services/clinics")
    assert found["the built-in town"][:2] == ["100", "200"]
    assert found[runs[2]["data"]] == ["300", "400", "0"]


def test_the_timetables_benchmark_scores_unseen_tables_and_books_in_a_large_one(monkeypatch):
    for shape, least in (Mishearing.MEASURED, 0.9), (Mishearing.UNIFORM, 0.95):
        monkeypatch.setattr(
            "ppo_tuner.dialogue.worlds.open_world",
            lambda data, shape=shape: open_world(data).with_mishearing(shape),
        )
        found = table("serving.timetables", "--dialogues", 200)
        assert all(float(found[n][1]) > least for n in ("gym", "cinema", "cottages", "ferries"))
    monkeypatch.setattr("ppo_tuner.dialogue.worlds.open_world", open_world)
    found = table("serving.timetables", "speed", "--rows", 2000)
    assert all(int(found[turns][2]) > 100 for turns in ("acts", "sentences"))


def test_baselines(multiwoz_path):
    found = table("dialogue.baselines", "--data", multiwoz_path, "--turns", 512, "--dialogues", 400)
    assert number(found["Silence"][0]) == 0
    assert number(found["Random acts under the masks"][1]) < 0.05
    assert number(found["Reciting everything"][0]) > 0.9
    assert number(found["Reciting everything"][1]) < 0.2
    assert number(found["Scripted"][1]) > 0.97


def test_a_measured_command_gives_its_result_and_its_own_cost_or_its_error():
    work = "import time\nwhile time.process_time() < 0.2: pass\nprint('noise\\n[1]')"
    result, seconds, _ = measured("-c", work)
    assert (result, seconds >= 0.2) == ([1], True)
    with pytest.raises(SystemExit, match="ZeroDivisionError"):
        measured("-c", "1 / 0")


def test_the_trial_cost_leaves_out_the_run_that_compiles(runs):
    found = table("dialogue.trial_cost", "--turns", 512)
    assert found["Default"][:2] == ["200", "14"]
    assert found["Slowest of the shipped space"][:2] == ["300", "21"]
    assert runs[2]["network_size"] > runs[1]["network_size"]
    space = json.loads((ROOT / "search_spaces/policy.json").read_text())
    for name, end in (
        ("batch_turns", min),
        ("minibatch_size", min),
        ("epochs", max),
        ("hidden_size", max),
    ):
        assert trial_cost.SLOWEST[name] == end(space[name]["_value"]), name


def test_the_speed_benchmarks_parts_add_up_to_the_whole_command():
    found = table("dialogue.speed", "--alone", "--turns", 2000)
    parts = (
        "Simulator",
        "Policy, while sampling",
        "PPO updates",
        "Imports, loading and final scoring",
    )
    assert sum(number(found[part][0]) for part in parts) == pytest.approx(100, abs=0.21)
    assert number(found["The same with our start-up and final scoring"][0]) == 2000 / 100


def test_the_long_training_is_ten_times_as_long(runs):
    turns, success, _, seconds, _ = table("dialogue.long_training", "--turns", 6000, "--seeds", 1)[
        "0"
    ]
    assert (turns, seconds) == ("60,000", "300")
    assert number(success) == pytest.approx(runs[2]["success"], abs=1e-3)
    assert runs[2]["success"] > runs[1]["success"]


@pytest.mark.parametrize(
    ("name", "row", "column"), [("madpl", "MADPL", 0), ("offline", "Offline", 1)]
)
def test_a_benchmark_of_learning_from_logs_gives_what_train_does(multiwoz_path, name, row, column):
    budget = "--data", multiwoz_path, "--turns", 512
    found = number(table(f"dialogue.{name}", *budget, "--seeds", 1)[row][column])
    options = *budget, *harness.AGENDA, "--algo", name, "--json"
    trained = json.loads(call("ppo-tuner", "train", *options).stdout)
    assert 0 < found == pytest.approx(trained["clean_success"], abs=1e-3)


def test_the_sgd_benchmark_accepts_the_six_faultless_dialogues(tmp_path):
    data = library.write(tmp_path / "data", splits=["train", "dev"])
    found = table("dialogue.sgd", "--data", data, "--turns", 512, "--seeds", 1)
    assert number(found["Accepted"][0]) == 6


def test_the_outside_user_is_served_by_the_rules_and_the_shipped_model():
    found = table("dialogue.services", "outside", "--domains", "clinics", "--dialogues", 100)
    assert found["clinics, scripted"][0] == found["clinics, default"][0] == "1.000"


def test_the_search_for_default_settings_starts_from_them_and_costs_no_more_a_turn():
    short = "--turns", 512, "--trials", 3, "--fresh-seeds", 1, "--dialogues", 20
    assert "The winner" in table("dialogue.default_settings", *short)
    first, *others = Study(storage="runs/default-settings").trials
    assert Settings.from_parameters(first.params) == Settings()
    assert max(t.params["epochs"] / t.params["minibatch_size"] for t in others) <= 2 / 1024


def test_the_benchmarks_of_the_shipped_job_have_its_budget():
    assert f"--turns {TURNS} " in (ROOT / "config.yml").read_text()


def test_the_default_models_benchmark_trains_one_and_compares_it(tmp_path):
    data = library.write(tmp_path / "library", splits=["train", "dev"])
    short = "--dialogues", 100, "--turns", 2048
    found = table(
        "dialogue.default_model", "train", "--data", data, "--out", "own/clinics-0", *short
    )
    assert number(found["the built-in town"][0]) < 0.5 < number(found["the built-in town"][1])
    options = "--domains", "clinics", "--seeds", 1, "--own", "own"
    ours, theirs, lead, *_ = table("dialogue.default_model", "compare", *options, *short)["clinics"]
    assert number(lead) == pytest.approx(number(ours) - number(theirs))
    assert number(lead) > 0.5


def test_the_serving_benchmark_finds_no_session_disturbed():
    data = "--data", ROOT / "examples/services/travel"
    found = table("serving.sessions", "scripted", *data, "--sessions", 60)
    assert number(found["Sessions that booked"][0]) > 0
    assert number(found["Sessions that differ when interleaved"][0]) == 0
    assert number(found["kB a session after six turns"][0]) < 20


def test_the_realistic_benchmark_puts_an_untrained_policy_behind(multiwoz_path, multiwoz):
    options = "--seeds", 1, "--turns", 512, "--dialogues", 100, "--probes", 10, "--people", 5
    found = table("dialogue.realistic", "--data", multiwoz_path, *options)
    rules, ours = map(number, found["15% misheard"])
    world = multiwoz.with_users(1)
    assert rules == play(world, world.scripted_system(), "test", 100, 0.15)["clean_success"].mean()
    assert ours < 0.5 < 0.8 < rules
    assert number(found["5% misheard"][0]) > 0.9
    assert number(found["Books only with every detail, and asks for those missing"][0]) < 0.95


def test_the_report_benchmark_gives_the_size_of_the_page(runs):
    seconds, _, megabytes = table("tuner.stored_search", "--trials", 5)["5"]
    assert (seconds, megabytes) == ("100.0", f"{runs[0] / 2**20:.2f}")
    assert 10_000 < runs[0] < 2**20


def test_the_tuner_benchmark_runs_resumes_and_draws(tmp_path):
    options = "--problems", "protein_structure", "--seeds", 1, "--jobs", 1
    # Optuna's GP costs twice as much as all the others, and has the same adapter as its TPE.
    peers = "Random search", "NNI TPE", "NNI evolution", "Optuna TPE", "PPOSampler"
    options += "--contenders", "PPOTuner", *peers, "Plain PPO", "Untrained policy", "Mutation"
    found = table("tuner.tuners", *options)
    random, policy, refined, uniform = (int(share[:-1]) for share in found["tables"])
    assert (random, policy + uniform, refined) == (5, 95, 0)
    assert policy > uniform > 0
    ours, ours_less_random = number(found["PPOTuner"][2]), number(found["Random search"][0])
    assert ours < (ours - ours_less_random) / 2
    stored = {path: path.read_text() for path in tmp_path.glob("runs/tuners/*")}
    assert table("tuner.tuners", *options, "--picture", "regret.png") == found
    assert {path: path.read_text() for path in stored} == stored
    assert (tmp_path / "regret.png").read_bytes().startswith(b"\x89PNG")


def test_the_curves_benchmark_shows_what_pruning_saves(curves_path):
    options = "--data", curves_path, "--tasks", 1, "--seeds", 1, "--jobs", 1, "--slow-seeds", 0
    found = table("tuner.curves", "lcbench", *options)
    assert number(found["PPOTuner, pruning"][-1]) > number(found["PPOTuner"][-1]) == 24  # trials


def test_the_proposal_cost_is_the_mean_and_the_most_of_twenty(runs):
    *case, mean, slowest, megabytes = table("tuner.proposal_cost", "--cases", "4,20,2,2")["4"]
    ((seconds, peer),) = runs
    assert (case, len(seconds), megabytes, peer) == (["20", "2", "2"], 20, "7", False)
    assert number(mean) == pytest.approx(1000 * sum(seconds) / 20, abs=0.51)
    assert number(slowest) == pytest.approx(1000 * max(seconds), abs=0.51)


@pytest.mark.parametrize("runner", [engine_cost.ours, engine_cost.as_command, engine_cost.theirs])
def test_the_engine_cost_counts_each_trial_after_the_warm_up(runner, tmp_path, monkeypatch):
    monkeypatch.setitem(TRIALS, engine_cost.ToyTrial.module, engine_cost.ToyTrial)
    runner(tmp_path, 3, 2, watch := engine_cost.Stopwatch(3))
    assert (len(watch.ends), len(watch.cpu)) == (engine_cost.WARM_UP + 3, 2)
    watch.ends[-3:], watch.cpu = [50, 50.001, 50.004], [1, 1.006]
    assert watch.milliseconds() == ["2.0", "2.0", "2.0"]


def test_the_drivers_load_counts_the_gaps_between_trials():
    assert driver_load.busy_share([(0, 4), (1, 9), (5, 8), (10, 12)], jobs=2) == 15 / 20
    options = "--jobs", 2, "--seconds", 0.2, "--rounds", 2
    assert table("tuner.driver_load", "workers", *options)["2"][:2] == ["0.2", "4"]
    assert table("tuner.driver_load", "reports", "--trials", 10)["10"][0] == "200"


def test_the_noisy_curves_benchmark_counts_the_finals_and_uses_related_tasks(curves_path):
    options = "--data", curves_path, "--tasks", 1, "--seeds", 1, "--jobs", 1
    found = table("tuner.curves", "ppo", *options)
    assert (found["Random search"][-1], found["Random search, with finals"][-1]) == ("24", "18")
    at_8, at_12, *_ = found["PPOTuner, related"]
    assert (0 <= number(at_8) <= 1.5, at_12) == (True, "")
    assert "Earlier winners first" in found


def test_related_tasks_lead_to_the_optimum_of_a_small_family():
    found = table("tuner.related_tasks", "--families", 1, "--choices", 2)
    assert found["PPOTuner, related"][2] == "0.000"  # 24 of its 25 configurations have been tried
    assert all(0 <= float(cell) < 1 for row in list(found.values())[2:] for cell in row[:3])


def test_the_dialogue_search_benchmark_runs():
    names = "PPOTuner, related", "The defaults"
    options = "--turns", 20_000, "--related-trainings", 1, "--searches", 1, "--fresh-seeds", 1
    found = table("tuner.dialogue_search", *options, "--jobs", 1, "--contenders", *names)
    ours, theirs = (number(found[name][-3 if name == names[1] else 2]) for name in names)
    assert theirs != ours
    assert number(found["The defaults"][-1]) == pytest.approx(ours - theirs, abs=2e-3)


def test_the_shipped_search_benchmark_runs(tmp_path, monkeypatch):
    def train_here(trial, arguments, variables):
        again = type(trial)([*trial.arguments, *arguments], trial.folder, None)
        return again(json.loads(again.options.params.read_text()), lambda metrics: None)

    def search_here(command, **options):
        return (
            call("python", *command[1:]) if "ppo_tuner.cli" in command else run(command, **options)
        )

    run = subprocess.run
    monkeypatch.setattr(subprocess, "run", search_here)
    monkeypatch.setattr(BuiltinTrial, "run_apart", train_here)
    text = (ROOT / "config.yml").read_text()
    text = re.sub(r"(trials\.dialogue.*)", r"\1 --turns 4096 --winner-turns 8192", text)
    text = re.sub(r"(maxTrialNumber|trialConcurrency): \d+", r"\1: 1", text)
    (config := tmp_path / "job.yml").write_text(text.replace("File: ", f"File: {ROOT}/"))
    options = "--config", config, "--searches", 1, "--dialogues", 100, "--probes", 2
    options += "--fresh-seeds", 1
    found = table("tuner.shipped_search", *options)
    winner, defaults, lead = map(number, found["Its seeds"][:3])
    assert found["All seeds"] == found["Its seeds"]
    assert (winner, lead) == (defaults, 0)  # the only trial has the default settings
    kept, rule, behind = map(number, found["15%"][:3])
    assert behind == pytest.approx(kept - rule)
    assert behind < 0
    assert "Greets without facts" in found


def test_a_short_soak_loses_nothing(shell):
    shell.variables["PYTHONPATH"] = str(ROOT)
    done = shell.run("python", "-m", "benchmarks.tuner.soak", "--trials", 20, "--kills", 3)
    _, kills, results, *faults = rows(done.stdout)["ours"]
    assert (kills, faults) == ("3", ["0", "0", "0"])
    assert int(results) > 10


def test_the_language_benchmark_puts_an_untrained_policy_behind():
    weak, data = ROOT / "tests/fixtures/model-format-3", ROOT / "examples/services/clinics"
    rules, _, ours, _ = table("dialogue.language", weak, "--data", data, "--dialogues", 20)["All"]
    assert number(ours) < 0.5 < number(rules)
