"""The understander on people's turns: the shipped one, and one that is trained here."""

import pytest

from benchmarks.dialogue import understanding
from benchmarks.dialogue.understander import examples, fitting, train
from benchmarks.dialogue.understander.turns import Turn, multiwoz_dialogues, sgd_dialogues
from ppo_tuner.dialogue.language.understanding.network import load_network

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def dev(sgd_path):
    return [each for each in sgd_dialogues(sgd_path, "dev") if len(each[0].services) == 1]


def test_f1_counts_acts_over_all_turns():
    a, b, c = (("request", slot, None) for slot in "abc")
    turns = [Turn("", [], None, None, acts) for acts in ([a, b], [c])]
    # One act is right, of three true and two heard.
    assert understanding.f1(list(zip(turns, [{a: 1, c: 1}, {}], strict=True))) == 40


def test_the_shipped_weights_fit_the_features(dev, sgd_path, multiwoz_path):
    heard = understanding.hear_sgd(train.offering_of(sgd_path, "dev"), dev[::8], load_network())
    assert understanding.f1(heard) > 94
    dialogues = multiwoz_dialogues(multiwoz_path, "test.json.zip")[::10]
    offering = train.offering_of(multiwoz_path, "test")
    assert understanding.f1(understanding.hear_multiwoz(offering, dialogues, load_network())) > 83


def test_a_short_training_learns_and_is_stored_whole(
    dev, sgd_path, multiwoz_path, monkeypatch, tmp_path
):
    monkeypatch.setattr(examples, "_CHAT_TURNS", 10)
    sgd_logs = sgd_dialogues(sgd_path, "train")[::45]
    logs = multiwoz_dialogues(multiwoz_path, "val.json.zip")[:110]
    network = fitting.fit(train.collect(sgd_path, sgd_logs, multiwoz_path, logs), 0)
    network.save(tmp_path / "weights")
    offering = train.offering_of(sgd_path, "dev")
    trained, stored = (
        understanding.f1(understanding.hear_sgd(offering, dev[1::16], each))
        for each in (network, load_network(tmp_path / "weights"))
    )
    assert trained > 75
    assert stored == pytest.approx(trained, abs=1)
