"""Full-layout models, checkpoints and sessions that the release 964796d stored, with its replies.

Each model is the result of `ppo-tuner train --data D --params P --seed 1`, with `--users realistic`
on SGD, where P sets `hidden_size` to 16. Its checkpoint is that of the ninth tenth.
"""

import json
import shutil

import pytest
import stored_bots
from calls import call
from stored_bots import FIXTURES, SERVICES, answer

from ppo_tuner.dialogue.model_file import load_model


@pytest.fixture(params=["multiwoz", "sgd", "services"])
def kind(request):
    return request.param


@pytest.fixture
def stored(kind):
    return FIXTURES / f"full-{kind}-format-1"


@pytest.fixture
def bot(kind, tmp_path, request):
    multiwoz_path = request.getfixturevalue("multiwoz_path") if kind == "multiwoz" else None
    return stored_bots.load(kind, tmp_path, multiwoz_path)


@pytest.fixture
def data(kind, request):
    if kind == "sgd":
        return request.getfixturevalue("sgd").dataset.folder.path
    return request.getfixturevalue("multiwoz_path") if kind == "multiwoz" else SERVICES


def assert_replies(session, turns):
    assert [answer(session, turn["user"]) for turn in turns] == [turn["system"] for turn in turns]


def test_a_stored_model_gives_the_replies_that_it_gave(bot, stored):
    replies = json.loads((stored / "replies.json").read_text())
    assert_replies(bot.session(), replies["before"] + replies["after"])


def test_a_stored_session_finishes_its_booking(bot, stored):
    session = bot.session(json.loads((stored / "session.json").read_text()))
    assert_replies(session, json.loads((stored / "replies.json").read_text())["after"])


def test_a_stored_checkpoint_is_finished_by_its_command(kind, stored, data, tmp_path):
    (tmp_path / "model").mkdir()
    shutil.copy(stored / "checkpoint.safetensors", tmp_path / "model")
    (tmp_path / "p.json").write_text('{"hidden_size": 16}')
    options = "--data", data, "--params", "p.json", "--seed", 1, "--out", "model", "--json"
    users = ["--users", "realistic"] if kind == "sgd" else []
    done = call("ppo-tuner", "train", *options, *users, folder=tmp_path)
    assert done.stderr.count("approx_kl") == 1  # only the last tenth was left
    scoring = "--data", data, *users, "--mishearing", "uniform", "--json"
    scored = call("ppo-tuner", "evaluate", "model", *scoring, folder=tmp_path)
    assert json.loads(scored.stdout)["clean_success"] > 0.95
    finished, released = load_model(tmp_path / "model"), load_model(stored)
    assert (finished.settings, finished.turns_trained) == (released.settings, 1_000_000)
    assert finished.curve[:9] == released.curve[:9]


def test_a_stored_dialogue_search_keeps_its_users_when_reported_and_extended(shell):
    """Its trialCommand has no --users. `{folder}` stands for where the search ran."""
    out = shutil.copytree(FIXTURES / "dialogue-results-format-1", shell.folder / "out")
    for file in out.rglob("*.json*"):
        file.write_text(file.read_text().replace("{folder}", str(shell.folder)))
    shell.call("ppo-tuner", "report", "out")
    page = (out / "report.html").read_text()
    assert "--users agenda" in page
    assert "realistic" not in page
    shell.call("ppo-tuner", "resume", "out", "--trials", 3, "--finalists", 0)
    (added,) = out.glob("local/*/trials/2/model")
    assert (load_model(added).users, load_model(added).turns_trained) == ("agenda", 4096)
