"""The dialogue trial: its users and reports, its commands, and those of stored searches."""

import json
import shlex
from pathlib import Path

import library
import pytest
import torch
from calls import call
from stored_bots import FIXTURES, SERVICES

from ppo_tuner.common.defaults import Users
from ppo_tuner.dialogue.evaluation import METRICS
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.dialogue.training import ppo
from ppo_tuner.trials.migrations import pin_released_defaults
from ppo_tuner.trials.registry import find_trial

TRIAL = "python -m ppo_tuner.trials.dialogue"


@pytest.fixture
def folder(tmp_path):
    library.write(tmp_path / "library", splits=["train", "dev"])
    return tmp_path


def reports(folder, flags):
    done = call(*shlex.split(f"{TRIAL} {flags}"), folder=folder)
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_by_hand_it_trains_with_the_defaults_and_meets_realistic_users(folder):
    *earlier, last = reports(folder, "--turns 81920 --metric success")
    assert [report["final"] for report in (*earlier, last)] == [False] * 10 + [True]
    assert last["clean_success"] < last["success"] == last["default"]
    assert set(METRICS) < set(last)
    model = load_model(folder / "runs/model")
    assert (model.settings, model.users) == (Settings(), Users.REALISTIC)
    scoring = "runs/model", "--users", "realistic", "--split", "dev", "--json"
    scored = json.loads(call("ppo-tuner", "evaluate", *scoring, folder=folder).stdout)
    assert scored["turns"] == last["turns"]


@pytest.mark.parametrize("algorithm", ["ppo", "madpl", "offline"])
@pytest.mark.parametrize("turns", [7, 999, 1283])
def test_any_budget_gets_ten_reports(folder, algorithm, turns):
    (folder / "p.json").write_text('{"batch_turns": 128, "hidden_size": 4}')
    flags = f"--algo {algorithm} --turns {turns} --data library --params p.json"
    *earlier, last = reports(folder, flags)
    marks = [report["turns_trained"] for report in earlier]
    assert (len(marks), marks[-1], last["default"]) == (10, turns, last["clean_success"])
    assert all(mark >= turns * tenth / 10 for tenth, mark in enumerate(marks, 1))


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--mishear-rate 0.3 --mishearing uniform --metric success",
        "--users agenda --mishear-rate 0",
        "--users agenda --data library",
        "--algo madpl --data library",
        "--defaults-version 1 --data library",
    ],
)
def test_its_commands_train_and_score_the_kept_model_again(folder, flags):
    (folder / "p.json").write_text('{"hidden_size": 8}')
    reports(folder, f"--turns 600 {flags} --seed 209 --params p.json --out best")
    trial = find_trial(f"{TRIAL} --turns 600 {flags} --seed 106", folder, None)
    commands = trial.commands(folder / "best", Path("p.json"))
    call(*shlex.split(commands["Train it again"]), "--out", "again", folder=folder)
    kept, again = (load_model(folder / name).policy.state_dict() for name in ("best", "again"))
    torch.testing.assert_close(kept, again, atol=0, rtol=0)
    scored = json.loads(call(*shlex.split(commands["Score it"]), "--json").stdout)
    named = {"model": str(folder / "best"), "intervals_over": "dialogues"}
    assert scored == json.loads(json.dumps(trial.test(folder / "best"))) | named


@pytest.mark.parametrize(
    ("flags", "parameters", "released", "users", "turns"),
    [
        ("", {}, "full-multiwoz", "agenda", 1_000_000),
        ("--users realistic", {}, "full-multiwoz", "realistic", 1_000_000),
        ("", {"realistic_share": 0}, "model", "agenda", 400_000),
        ("--data library", {}, "sgd-model", "agenda", 400_000),
        ("--data library --users=realistic --turns 5", {}, "full-sgd", "realistic", 5),
        (f"--data '{SERVICES}'", {}, "full-services", "realistic", 1_000_000),
        ("--data library --algo madpl", {}, "madpl-model", "agenda", 400_000),
    ],
)
def test_a_stored_searchs_trials_train_as_the_released_models_did(
    folder, monkeypatch, flags, parameters, released, users, turns
):
    def stop(trainer, _folder):
        raise RuntimeError(trainer.settings, trainer.users, trainer.budget)

    monkeypatch.setattr(ppo.Trainer, "run_into", stop)
    command = pin_released_defaults(f"{TRIAL} {flags}", folder, None)
    with pytest.raises(RuntimeError) as stopped:
        find_trial(command, folder, None)(parameters | {"hidden_size": 16}, print)
    settings, *plan = stopped.value.args
    then = load_model(FIXTURES / f"{released}-format-1").settings
    same = ["skips"] if released == "madpl-model" else []
    assert plan == [users, turns]
    assert settings.to_parameters() | dict.fromkeys(same) == (
        then.to_parameters() | dict.fromkeys(same)
    )


def test_a_stored_offline_search_keeps_its_anchor(folder):
    command = f"{TRIAL} --algo offline --data library"
    commands = pin_released_defaults(command, folder, None), command
    defaults = [find_trial(each, folder, None).default_parameters() for each in commands]
    assert [each["anchor_coef"] for each in defaults] == [0.002, 0.02]


@pytest.mark.parametrize(
    ("command", "data", "added"),
    [
        ("{} --turns 9 2>&1 | tee --users", None, "--users agenda"),
        ("SEED=1 {}>log; echo done", None, "--users agenda"),
        ("{} --data gone", None, "--users agenda"),
        ("{} --data gone", SERVICES, ""),
        ("{}", SERVICES, ""),
        (f"PPO_TUNER_DATA='{SERVICES}' {{}}", None, ""),
        ("PPO_TUNER_DATA=library {}", SERVICES, "--users agenda"),
        ("{} --user agenda", None, ""),
    ],
)
def test_a_stored_command_gains_only_flags_and_only_once(folder, command, data, added):
    pinned = pin_released_defaults(command.format(TRIAL), folder, data)
    assert pinned == command.format(f"{TRIAL} --defaults-version 1 --seed 0 {added}".strip())
    assert pin_released_defaults(pinned, folder, data) == pinned


@pytest.mark.parametrize("command", ["python trial.py", "python -m ppo_tuner.trials.gym --steps 9"])
def test_other_stored_commands_stay_as_they_are(folder, command):
    assert pin_released_defaults(command, folder, None) == command
