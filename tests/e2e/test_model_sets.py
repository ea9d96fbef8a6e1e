"""`train --seeds`, and what the other commands make of the set."""

import json
import shutil
import signal
import statistics

import pytest
from commands import wait_for
from paths import ROOT

from ppo_tuner.dialogue import Bot
from ppo_tuner.storage.model_sets import write_set

TRAIN = "ppo-tuner", "train", "--turns", 40_000, "--reward", "held:reward"
# It holds the second seed up after its first checkpoint, for as long as a file is there.
HELD = """
import os, time

def reward(turn):
    while os.path.exists("hold") and os.path.exists("set/seed-6/checkpoint.safetensors"):
        time.sleep(0.1)
    return turn.builtin
"""
FIXTURES = ROOT / "tests/fixtures"


def printed(shell, *command):
    return json.loads(shell.call(*command, "--json").stdout)


@pytest.mark.slow
def test_a_stopped_set_goes_on_and_has_the_models_that_its_seeds_give_alone(shell):
    command = *TRAIN, "--seed", 5, "--seeds", 2, "--out", "set"
    (shell.folder / "held.py").write_text(HELD)
    (shell.folder / "hold").touch()
    process = shell.start(*command, "--jobs", 1)
    wait_for((shell.folder / "set/seed-6/checkpoint.safetensors").exists, process=process)
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=240)
    wait_for(lambda: not shell.processes(), 60)
    (shell.folder / "hold").unlink()
    assert (process.returncode, "Traceback" in errors) == (130, False)
    assert "repeat the command with --out set" in errors
    assert "has not finished" in shell.call("ppo-tuner", "evaluate", "set", ok=False).stderr
    assert "with other budget" in shell.run(*command, "--turns", 9, "--jobs", 1, ok=False).stderr

    done = shell.run(*command, "--jobs", 2, "--json")
    assert "Seed 5:" not in done.stderr
    assert not list(shell.folder.glob("set/*/checkpoint*"))
    found, alone = json.loads(done.stdout), printed(shell, *TRAIN, "--seed", 6, "--out", "one")
    assert found["seeds"][1] == alone | {"seed": 6, "model": "set/seed-6"}
    assert (found["intervals_over"], alone["intervals_over"]) == ("seeds", "dialogues")
    turns = [each["turns"] for each in found["seeds"]]
    assert found["turns"] == statistics.mean(turns) != turns[0]
    assert printed(shell, "ppo-tuner", "evaluate", "set")["intervals"] == found["intervals"]


@pytest.mark.slow
def test_no_worker_outlives_a_killed_command(shell):
    command = "ppo-tuner", "train", "--turns", 10**9, "--seeds", 2, "--jobs", 1, "--out", "set"
    with shell.start(*command) as process:
        wait_for((shell.folder / "set/seed-0").exists, process=process)  # which its worker makes
        process.kill()
    wait_for(lambda: not shell.processes(), 60)


@pytest.fixture
def pair(shell):
    """A set of two stored models."""
    for seed, name in enumerate(("model-format-1", "madpl-model-format-1")):
        shutil.copytree(FIXTURES / name, shell.folder / f"pair/seed-{seed}")
    write_set(shell.folder / "pair", [0, 1], finished=True)
    return "pair"


def test_a_set_is_compared_over_seeds_with_a_set_or_a_single_system(shell, pair):
    evaluate = "ppo-tuner", "evaluate", "--dialogues", 100, "--users", "agenda"
    rules = printed(shell, *evaluate, "scripted", "--against", pair)
    lead, theirs = rules["against"]["difference"], rules["against"]["seeds"]
    assert theirs[1] == printed(shell, *evaluate, "pair/seed-1") | {"seed": 1}
    assert (rules["intervals_over"], lead["intervals_over"]) == ("dialogues", "seeds")
    mean = statistics.mean(each["success"] for each in theirs)
    assert lead["success"] == pytest.approx(rules["success"] - mean)
    text = shell.call(*evaluate, pair, "--against", pair).stdout
    assert "with 95% intervals over 2 seeds:" in text
    assert "lead over pair on the same dialogues, with 95% intervals over seeds:" in text
    text = shell.call(*evaluate, "pair/seed-0", "--against", "scripted").stdout
    assert text.count("with 95% intervals over dialogues:") == 2


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("chat pair", "Name one of them, such as pair/seed-0."),
        ("train --start pair", "Name one of them"),
        ("evaluate scripted --user pair", "Name one of them"),
        ("train --out pair", "holds a set"),
        ("train --seeds 2 --out pair/seed-0", "holds a single model"),
        ("train --jobs 2", "Give --seeds too"),
        ("train --seeds 2 --processes 2", "Drop --processes"),
        ("train --seeds 2 --seed 4294967295", "Lower --seed"),
        ("train --seeds 2 --device abacus --out pair", "cannot be used"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_set_as_it_was(shell, pair, command, message):
    def files():
        return {path: path.read_bytes() for path in shell.folder.rglob("*") if path.is_file()}

    before = files()
    assert message in shell.call("ppo-tuner", *command.split(), ok=False).stderr
    assert files() == before


def test_a_bot_needs_one_model(shell, pair):
    with pytest.raises(ValueError, match="is a set of models"):
        Bot.load(shell.folder / pair)
