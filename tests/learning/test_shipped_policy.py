"""The shipped policy talks as a person would expect."""

import pytest
from paths import ROOT

from benchmarks.dialogue import probes
from ppo_tuner.common.mishearing import Mishearing
from ppo_tuner.dialogue import PPO, Bot
from ppo_tuner.dialogue.convlab.agent import PRETRAINED
from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.language.typed import Reader
from ppo_tuner.dialogue.model_file import load_model


@pytest.fixture
def shipped(multiwoz_path, monkeypatch):
    monkeypatch.setenv("PPO_TUNER_DATA", str(multiwoz_path))
    return PPO.from_pretrained()


def test_it_passes_the_probes_that_the_released_one_fails(shipped, multiwoz_path):
    assert min(probes.pass_rates(shipped, multiwoz_path, 40).values()) >= 0.95
    assert probes.answers_to_people(shipped, multiwoz_path, 30)[0] == 1
    shipped.load(ROOT / "tests/fixtures/shipped-model-format-1")
    rates = list(probes.pass_rates(shipped, multiwoz_path, 40).values())
    assert max(rates[0], rates[1], rates[4]) < 0.7


@pytest.mark.parametrize(("share", "mishear_rate"), [(0, 0), (1, 0.15)])
def test_it_serves_both_kinds_of_user(multiwoz, share, mishear_rate):
    policy = load_model(PRETRAINED).policy
    world = multiwoz.with_users(share, policy.layout).with_mishearing(Mishearing.UNIFORM)
    assert play(world, policy.act, "dev", 1000, mishear_rate)["clean_success"].mean() > 0.96


def test_it_keeps_up_with_the_rule_policy_under_the_measured_errors(multiwoz):
    world = multiwoz.with_users(1)
    ours, rules = (
        play(world, act, "dev", 2000, 0.15)["clean_success"].mean()
        for act in (load_model(PRETRAINED).policy.act, world.scripted_system())
    )
    assert ours > rules - 0.015


def test_typed_replies_and_a_detour(multiwoz_path):
    bot = Bot.load(PRETRAINED, multiwoz_path)
    session, reader = bot.session(), Reader(bot.ontology())

    def say(line):
        return session.respond(reader.read(line, session.topic)).text

    assert say("hello") == "Hello. How can I help?"
    assert say("hotel").startswith("What ")
    offers = {say("area=north pricerange=moderate"), say("other"), say("other")}
    assert [offer.count("How about") for offer in offers] == [1, 1, 1]
    assert "number of nights" in say("day=monday people=2")
    say("restaurant food=italian area=centre")
    assert "Shall I book it?" in say("hotel stay=2")
    assert "It is booked" in say("yes")
    assert "booked" not in say("yes")
    assert "Shall I cancel" in say("cancel")
    assert "cancelled" in say("yes")
    assert say("thanks") == "Anything else?"
