"""The shipped model, and MultiWOZ's domains as the services that it has met in training."""

import json
import shutil
from collections import Counter

import numpy as np
import pytest
from calls import call
from paths import ROOT

from benchmarks.serving import outside_user
from ppo_tuner.dialogue import Act, Bot
from ppo_tuner.dialogue.acts import Topic
from ppo_tuner.dialogue.data.multiwoz.town import build_town
from ppo_tuner.dialogue.environment import dialogue_seeds
from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.model_file import SHIPPED, load_model, read_card

EXAMPLES, FIXTURES = ROOT / "examples/services", ROOT / "tests/fixtures"


@pytest.fixture(scope="module")
def services(town):
    return town.with_users(1)


def informs(service, **values):
    return [Act("inform", service, slot, value) for slot, value in values.items()]


def said(reply, kind):
    return {act.slot: act.value for act in reply.acts if act.kind == kind}


@pytest.mark.parametrize("data", ["town", "multiwoz"])
def test_every_goal_of_every_domain_can_be_met(request, data):
    world = request.getfixturevalue(data).with_users(1)
    verdicts = play(world, world.scripted_system(), "dev", 2000)
    assert verdicts["clean_success"].all()
    assert np.bitwise_or.reduce(verdicts["groups"]) == 2 ** len(world.group_names) - 1


def test_the_goals_ask_as_much_as_those_of_the_agenda_users(town, services):
    def wishes(world):
        environment = world.environment("dev", dialogue_seeds(0, 3000))
        environment.observe()
        goals = (environment.goal(index) for index in range(3000))
        tasks = [task for goal in goals for task in goal]
        return Counter((task.topic.service, slot) for task in tasks for slot in task.requests)

    ours, theirs = wishes(services), wishes(town)
    assert ours.keys() == theirs.keys()
    assert all(abs(ours[wish] - count) < 7 * count**0.5 for wish, count in theirs.items())


def test_a_search_finds_the_rows_that_the_table_has():
    bot, found = Bot.load("scripted"), 0
    train = bot.ontology().topics[Topic("train")]
    for destination in train["destination"]:
        wishes = {"departure": train["departure"][0], "leaveAt": "12:00", "day": "monday"}
        wishes["destination"] = destination
        ours = bot.session().respond(informs("train", **wishes, arriveBy="dontcare"))
        trains = [
            row["trainID"]
            for row in build_town()["train"]
            if row["leaveAt"] >= "12:00"
            and all(row[slot] == wishes[slot] for slot in ("departure", "destination", "day"))
        ]
        assert said(ours, "offer").get("trainID") == next(iter(trains), None)
        found += bool(trains)
    assert found


def test_a_ride_is_read_back_and_then_has_a_car():
    session = Bot.load("default").session()
    ride = {"departure": "the quay", "destination": "the mill", "arriveBy": "09:15"}
    assert said(session.respond(informs("taxi", **ride)), "confirm") == ride
    assert said(session.respond([Act("affirm")]), "notify_success")
    assert said(session.respond([Act("request", "taxi", "car type")]), "inform")["car type"] != "?"


def test_a_callers_back_end_for_the_town_gets_no_change():
    intents = []

    def backend(service, intent, values):
        intents.append(intent)
        return [{"reference": "R"}]

    session = Bot.load("default", backend=backend).session()
    session.respond(informs("taxi", departure="the quay", destination="the mill"))
    session.respond([Act("affirm")])
    assert "so it stands" in session.respond([Act("inform_intent", value="cancel")]).text
    session.respond([Act("affirm")])
    assert intents == ["book"]


@pytest.mark.parametrize("name", ["clinics", "travel", "workshop"])
def test_it_serves_tables_and_users_that_it_never_met(name):
    command = "ppo-tuner", "evaluate", "default", "--data", EXAMPLES / name, "--json"
    assert json.loads(call(*command, "--mishearing", "uniform").stdout)["clean_success"] > 0.96
    measured = json.loads(call(*command, "--against", "scripted").stdout)
    assert measured["clean_success"] > max(0.92, measured["against"]["clean_success"] - 0.02)
    success, _, wrong = outside_user.score("default", EXAMPLES / name, 40, 0.2)
    assert (success > 0.9, wrong) == (True, 0)


def test_it_never_asks_to_hear_a_clear_turn_again():
    session = Bot.load("default").session()
    session.respond(informs("attraction", area="centre"))
    session.respond([Act("request", "attraction", "entrance fee")])
    assert session.respond([Act("thank_you", confidence=0.9)]).text == "Anything else?"


def test_a_users_own_model_of_that_name_comes_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (own := tmp_path / "default").mkdir()
    assert read_card(own.relative_to(tmp_path)) == read_card(SHIPPED)
    shutil.copy(FIXTURES / "model-format-1/policy.safetensors", own)
    assert read_card(own.relative_to(tmp_path)) == read_card(FIXTURES / "model-format-1")


def test_another_model_of_services_does_not_play_the_town_for_want_of_its_data():
    done = call("ppo-tuner", "evaluate", FIXTURES / "full-services-format-1", ok=False)
    assert "Name its kind of data with --data" in done.stderr


@pytest.mark.parametrize("start", ["default", FIXTURES / "full-services-format-1"])
def test_a_training_goes_on_from_it_or_from_a_released_model(tmp_path, start):
    options = "--data", EXAMPLES / "travel", "--turns", 512, "--out", "model", "--json"
    done = call("ppo-tuner", "train", "--start", start, *options, folder=tmp_path)
    assert json.loads(done.stdout)["success"] > 0.5
    first = read_card(SHIPPED if start == "default" else start)
    assert load_model(tmp_path / "model").layout == first.layout
