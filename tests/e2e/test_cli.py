"""The commands that need no experiment."""

import json

import pytest
from paths import ROOT

from ppo_tuner.cli.common import show_side_by_side
from ppo_tuner.dialogue.evaluation import METRICS
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.training.algorithms import read_settings


def test_init_writes_the_job_and_overwrites_nothing(shell):
    shell.call("ppo-tuner", "init")
    for name in "config.yml", "search_spaces/joint.json", "search_spaces/architecture.json":
        assert (shell.folder / name).read_bytes() == (ROOT / name).read_bytes()
    assert "there already" in shell.call("ppo-tuner", "init").stdout
    (shell.folder / "config.yml").write_text("mine")
    assert "config.yml exists and differs" in shell.call("ppo-tuner", "init", ok=False).stderr
    assert (shell.folder / "config.yml").read_text() == "mine"


def test_evaluate_repeats_what_train_printed(shell, town):
    (shell.folder / "p.yml").write_text("learning_rate: 5e-3\r\nhidden_size: 32\r\n", "utf-8-sig")
    options = "--params", "p.yml", "--turns", 30_000, "--seed", 3, "--out", "m", "--json"
    done = shell.call("ppo-tuner", "train", *options)
    assert "the built-in town" in done.stderr
    trained = json.loads(done.stdout)
    assert trained["turns_trained"] == 30_000
    model = load_model(shell.folder / "m")
    given = {"learning_rate": 5e-3, "hidden_size": 32}
    assert (model.seed, model.settings) == (3, read_settings("ppo", town, given))
    assert 0 < model.settings.realistic_share < 1
    assert trained["curve"] == [point._asdict() for point in model.curve]
    assert f"{model.curve[-1]}\n" in done.stderr
    assert model.curve[-1].turns == 30_000

    scored = json.loads(shell.call("ppo-tuner", "evaluate", "m", "--json").stdout)
    assert (scored["dialogues"], scored["split"], scored["users"]) == (1000, "test", "realistic")
    for name in METRICS:
        low, high = scored["intervals"][name]
        assert low <= scored[name] == trained[name] <= high
    assert scored["by_group"]["hotel"]["dialogues"] > 300
    noisy = shell.call("ppo-tuner", "evaluate", "m", "--mishear-rate", 0.5, "--json")
    assert json.loads(noisy.stdout)["turns"] != scored["turns"]
    table = shell.call("ppo-tuner", "evaluate", "m", "--dialogues", 1, "--split", "dev").stdout
    assert "1 dialogues with realistic users on the dev goals of the built-in town" in table


def test_two_systems_are_compared_on_the_same_realistic_users(shell):
    def scores(*arguments):
        options = "--users", "realistic", "--dialogues", 300, "--json"
        return json.loads(shell.call("ppo-tuner", "evaluate", *arguments, *options).stdout)

    basic = ROOT / "tests/fixtures/model-format-1"
    found, other = scores("scripted", "--against", basic), scores(basic)
    assert (found["users"], found["mishear_rate"]) == ("realistic", 0.15)
    assert found["against"]["clean_success"] == other["clean_success"]
    lead = found["against"]["difference"]
    low, high = lead["intervals"]["clean_success"]
    assert 0.2 < low < lead["clean_success"] < high < low + 0.15
    assert lead["clean_success"] == pytest.approx(found["clean_success"] - other["clean_success"])


def test_a_model_is_scored_and_watched_with_the_users_that_it_records(shell):
    def users(*arguments):
        done = shell.call("ppo-tuner", "evaluate", *arguments, "--dialogues", 10, "--json")
        return json.loads(done.stdout)["users"]

    def watched(*arguments):
        return shell.call("ppo-tuner", "chat", *arguments, "--watch", 3).stdout

    shell.call("ppo-tuner", "train", "--users", "agenda", "--turns", 64, "--out", "m")
    assert (users("m"), users("m", "--users", "realistic")) == ("agenda", "realistic")
    assert users("scripted") == "realistic"
    for name, own, other in ("m", "agenda", "realistic"), ("scripted", "realistic", "agenda"):
        assert watched(name) == watched(name, "--users", own) != watched(name, "--users", other)
    services = ROOT / "examples/services/clinics"  # which have no agenda user
    assert users(ROOT / "tests/fixtures/sgd-model-format-1", "--data", services) == "realistic"


def test_the_data_variable_is_honoured_and_other_data_is_pointed_out(shell, multiwoz_path):
    shell.variables["PPO_TUNER_DATA"] = str(multiwoz_path)
    done = shell.call("ppo-tuner", "evaluate", ROOT / "tests/fixtures/model-format-1", "--json")
    assert json.loads(done.stdout)["data"] == "MultiWOZ"
    assert "trained on the built-in town" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["train", "--params", "none.json"], "Cannot read none.json"),
        (["train", "--params", "list.json"], "must hold a dictionary"),
        (["train", "--data", "nowhere"], "no data at nowhere"),
        (["train", "--out", "list.json"], "Cannot make the folder list.json"),
        (["train", "--algo", "clone"], "Cloning needs human dialogues"),
        (["train", "--algo", "clone", "--turns", "5"], "takes no --turns"),
        (["evaluate", "scripted", "--split", "valid"], "train, dev, test"),
        (["data", "check", "."], "lacks both MultiWOZ's"),
        (["data", "check", "nowhere"], "no data at nowhere"),
        (["evaluate", "nothing"], "no model at nothing"),
    ],
)
def test_bad_input_ends_with_its_cause(shell, arguments, words):
    (shell.folder / "list.json").write_text("[1]")
    assert words in shell.call("ppo-tuner", *arguments, ok=False).stderr
    assert not (shell.folder / "runs").exists()


def test_large_returns_stand_side_by_side_on_one_line(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    summary = {"episodes": 100, "split": "test", "data": "Pendulum-v1"}
    summary |= {"random_return": -1234.052, "return": 0.7104}
    summary["intervals"] = {"random_return": [-1285.865, -1182.238], "return": [0.6211, 0.799]}
    show_side_by_side({"winner": summary, "default settings": summary})
    *_, large, small = capsys.readouterr().out.splitlines()
    assert large.count("-1234 (-1286 to -1182)") == small.count("0.710 (0.621 to 0.799)") == 2
