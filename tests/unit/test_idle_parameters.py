"""Parameters that have no effect on a dialogue training."""

import json
import socket

import library
import pytest

from ppo_tuner.common.defaults import Users
from ppo_tuner.dialogue.model_file import save_models
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.dialogue.training.algorithms import ALGORITHMS, idle_parameters, read_settings
from ppo_tuner.dialogue.worlds import open_world

CHANGES = {
    "learning_rate": 0.1,
    "gae_lambda": 0.1,
    "clip_range": 0.001,
    "act_cost": 1,
    "initial_act_prob": 0.3,
    "cloning_weight": 1,
}
CLONING = {"cloning_epochs": 1}
ONE_STEP = {"epochs": 1, "batch_turns": 32, "gamma": 0}


def trained(name, world, turns, start=None, **parameters):
    settings = read_settings(name, world, parameters, start, Users.AGENDA)
    trainer = ALGORITHMS[name].trainer(world, settings, 0, turns, start=start)
    list(trainer.run())
    return trainer.models()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "fixed", "starts"),
    [
        ("ppo", {}, False),
        ("ppo", CLONING | ONE_STEP, False),
        ("ppo", {}, True),
        ("clone", CLONING, False),
        ("madpl", CLONING | ONE_STEP, False),
        ("madpl", {}, True),
        ("offline", CLONING | {"ensemble_size": 2}, True),
    ],
)
def test_the_idle_parameters_are_those_that_change_no_weight(tmp_path, name, fixed, starts):
    world = open_world(library.write(tmp_path / "data"))
    start = tmp_path / "start" if starts else None
    if start:
        save_models(trained("madpl", world, 0), start)

    def result(**changes):
        turns = 0 if name == "clone" else 512
        parameters = {"batch_turns": 256} | fixed | changes
        models = trained(name, world, turns, start, **parameters).values()
        return [weights.tolist() for model in models for weights in model.policy.parameters()]

    changes = CHANGES | {"cloning_epochs": 3} | {"user_cloning_weight": 1 if name == "madpl" else 4}
    usual = result()
    unchanged = {key for key, value in changes.items() if result(**{key: value}) == usual}
    idle = {
        key for key in changes if key in idle_parameters(name, fixed | {key: changes[key]}, start)
    }
    assert idle == unchanged


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "parameters", "words"),
    [
        (
            ["ppo-tuner", "train", "--algo", "madpl", "--clone-only", "--processes", 2],
            {"Gamma": 0.5, "role_weight": 2, "user_cloning_weight": 2},
            "gamma, role_weight, --processes (nothing is trained after cloning).",
        ),
        (
            ["python", "-m", "ppo_tuner.trials.dialogue", "--turns", 100],
            Settings(realistic_share=1).to_parameters(),
            "(for --algo offline only); cloning_weight (cloning_epochs is 0).",
        ),
    ],
)
def test_they_get_one_line_of_warning(shell, command, parameters, words):
    (shell.folder / "p.json").write_text(json.dumps(parameters))
    done = shell.call(
        *command, "--params", "p.json", "--data", library.write(shell.folder / "data")
    )
    (warning,) = [line for line in done.stderr.splitlines() if "no effect" in line]
    assert warning.endswith(words)


@pytest.mark.slow
def test_the_gymnasium_trial_warns_too(shell):
    (shell.folder / "p.yml").write_text("{critic: linear, value_coef: 2, hidden_size: 8}")
    done = shell.call("python", "-m", "ppo_tuner.trials.gym", "--steps", 16, "--params", "p.yml")
    assert "These have no effect: value_coef (a linear critic" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trial", "space", "words"),
    [
        (
            "dialogue",
            {"cloning_weight": [1, 2], "gamma": [0, 1], "gae_lambda": [1]},
            "cloning_weight (cloning_epochs is 0).",
        ),
        ("gym", {"critic": ["linear"], "value_coef": [1, 2]}, "value_coef (a linear critic"),
    ],
)
def test_run_warns_of_what_is_idle_in_the_whole_space(shell, trial, space, words):
    entries = {key: {"_type": "choice", "_value": options} for key, options in space.items()}
    shell.write_config("", trialCommand=f"python -m ppo_tuner.trials.{trial}", searchSpace=entries)
    with socket.create_server(("127.0.0.1", 0)) as busy:  # which ends the run after its checks
        done = shell.call("ppo-tuner", "run", "--port", busy.getsockname()[1], ok=False)
    assert f"Warning: These have no effect: {words}" in done.stderr
