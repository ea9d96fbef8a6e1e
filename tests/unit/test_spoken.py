"""Dialogues through sentences: how users' turns are worded, and how what is heard is tracked."""

import json
import re
from datetime import date
from pathlib import Path
from random import Random

import numpy as np
import pytest
from calls import call

from ppo_tuner.dialogue.acts import Act
from ppo_tuner.dialogue.environment import SYSTEM, dialogue_seeds
from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.language.spoken import SpokenWorld
from ppo_tuner.dialogue.language.user_sentences import UserWording
from ppo_tuner.dialogue.language.user_values import say_date, say_number, say_time
from ppo_tuner.dialogue.simulation.actions import ACT_NAMES
from ppo_tuner.dialogue.simulation.error_table import KINDS
from ppo_tuner.dialogue.wishes import OPERATORS
from ppo_tuner.dialogue.worlds import open_world

EXAMPLES = Path(__file__).parents[2] / "examples/services"


def forms(say, *arguments):
    return {say(*arguments, Random(seed)) for seed in range(200)}


def test_times_dates_and_numbers_are_said_as_people_say_them():
    assert forms(say_time, "18:45") == {"18:45", "6:45 pm", "6:45pm", "quarter to 7 in the evening"}
    assert {"noon", "12pm"} < forms(say_time, "12:00")
    assert forms(say_time, "24:08") == {"24:08"}
    monday, written = date(2030, 3, 4), {"March 5th", "5 March", "the 5th of March", "Mar 5"}
    assert forms(say_date, "2030-03-05", monday) == {"tomorrow", *written}
    assert {"Friday", "Friday the 8th"} < forms(say_date, "2030-03-08", monday)
    assert {"the 11th", "Monday the 11th"} < forms(say_date, "2030-03-11", monday)
    assert "Monday" not in forms(say_date, "2030-03-11", monday)
    assert forms(say_date, "1990-03-05", monday) == {f"{form} 1990" for form in written}
    assert forms(say_number, "24", ("£", "")) == {"£24", "24 pounds", "twenty-four pounds"}
    assert forms(say_number, "4.5", ("", "")) == {"4.5"}


@pytest.fixture
def turns(monkeypatch):
    """The acts and the text of each turn that is worded."""
    turns, word = [], UserWording.__call__

    def recorded(self, acts, after, draw):
        turns.append((acts, word(self, acts, after, draw)))
        return turns[-1][1]

    monkeypatch.setattr(UserWording, "__call__", recorded)
    return turns


def spoken(world, understand):
    return SpokenWorld(world.with_users(1), lambda offering: understand)


@pytest.mark.parametrize("data", ["town", "sgd", "gym", "travel"])
def test_a_perfect_understander_plays_the_dialogues_of_perfect_hearing(request, turns, data):
    is_folder = (EXAMPLES / data).is_dir()
    world = open_world(EXAMPLES / data) if is_folder else request.getfixturevalue(data)
    world, rules = world.with_users(1), world.with_users(1).scripted_system()
    ours = play(spoken(world, lambda text, **context: turns[-1][0]), rules, "dev", 100)
    theirs = play(world, rules, "dev", 100)
    # A bot keeps an earlier limit beside a new one, where the simulated user means to replace it.
    assert ((ours["turns"] == theirs["turns"]) & ours["clean_success"]).mean() >= 0.98
    texts = [text for _, text in turns]
    assert len(set(texts)) > 0.4 * len(texts)
    assert not [
        text for text in texts if re.search(r"[{}_\t]|dontcare|\d-\d\d-|name [A-Z]\.", text)
    ]
    assert 0.15 < np.mean([text.islower() for text in texts]) < 0.35


def test_wording_follows_the_seed_and_a_deaf_understander_succeeds_in_nothing(town, turns):
    world = spoken(town, lambda text, **context: [])
    assert not play(world, world.scripted_system(), "dev", 5)["success"].any()
    first = [text for _, text in turns]
    turns.clear()
    play(world, world.scripted_system(), "dev", 1)
    assert [text for _, text in turns][:3] == first[::5][:3]
    assert len({text for _, text in turns}) > 2  # asked to repeat itself, it finds other words


def test_each_slot_that_shares_its_values_with_another_is_told_apart():
    offering = open_world(EXAMPLES / "travel").dataset.offering("dev", False)
    samples = [[next(iter(s.spellings.values()), "") for s in own] for own in offering.slots]
    word = UserWording(offering, samples, date(2030, 1, 1))
    said = [
        forms(word, [Act("inform", "coach", slot, "Dunmere", operator=operator)], [])
        for slot in ("origin", "destination")
        for operator in (None, "!=")
    ]
    assert len(set().union(*said)) == sum(map(len, said))


def exchange(*heard):
    """Return what the rule policy says in the gym after each of the turns that are heard."""
    calls = []

    def understand(text, **context):
        calls.append(context)
        return heard[len(calls) - 1] if len(calls) <= len(heard) else []

    world = spoken(open_world(EXAMPLES / "gym"), understand)
    environment, replies = world.environment("dev", dialogue_seeds(0, 1)), []
    for _ in heard:
        environment.step(world.scripted_system()(environment.observe()))
        replies.append(environment.last_turn(0, SYSTEM))
    return replies, calls


def inform(slot, value, operator=None):
    return Act("inform", "class", slot, value, operator=operator)


def test_a_value_that_no_table_or_goal_has_is_searched_for():
    wishes = [inform("level", "beginner"), inform("date", "dontcare"), inform("teachers", "Sam")]
    ignored = [Act("request", None, "opening_hours"), Act("inform", "class", "reference", "X1")]
    replies, _ = exchange(
        [*wishes, inform("start", "00:01", ">="), inform("price", "0.37"), *ignored],
        [inform("price", "99.37"), inform("kids_ok", "dontcare")],
    )
    assert replies[0][0].kind == "notify_failure"
    told = {act.slot: act.value for act in replies[1] if act.kind == "offer"}
    assert told["level"] == "beginner"
    assert "Sam" in told["teachers"]


def test_the_understander_gets_the_question_that_still_stands():
    replies, calls = exchange([Act("inform_intent", "class", value="search")], [], [])
    assert replies[1] == [Act("repeat")] != replies[0]
    assert [call["after"] for call in calls] == [[], replies[0], replies[0], replies[0]]
    assert [call["topic"] for call in calls[:2]] == [None, ("class", "search")]
    assert calls[0]["now"].date() == date(2030, 3, 4)  # the timetable's first day


def test_no_more_services_are_tracked_than_a_dialogue_has_room_for(sgd):
    names = sgd.dataset.stage("dev").names.services
    everything = [Act("inform_intent", name) for name in names]
    world = spoken(sgd, lambda text, **context: everything)
    environment = world.environment("dev", dialogue_seeds(0, 2))
    environment.observe()
    environment.step(np.zeros((2, len(ACT_NAMES)), bool))
    assert len(names) > 8
    assert environment.batch.states["frame_count"].tolist() == [8, 8]


@pytest.mark.parametrize("data", ["town", "gym", "travel"])
def test_any_acts_can_be_tracked(town, data):
    world, draw = town if data == "town" else open_world(EXAMPLES / data), Random(0)
    offering = world.dataset.offering("dev", False)
    values = ["7", "3.5", "09:07", "2030-03-09", "yes", "Nowhere", "dontcare", "9" * 30]

    def any_act():
        nth = draw.randrange(len(offering.slots))
        slot, kind = draw.choice(offering.slots[nth]), draw.choice([*KINDS, *["inform"] * 9])
        act = Act(kind, offering.names.services[nth], confidence=draw.random())
        if kind == "inform":
            value, operator = draw.choice(values), draw.choice([None, *OPERATORS])
            return act._replace(slot=slot.name, value=value, operator=operator)
        intent = draw.choice(offering.names.intents) if "intent" in kind else None
        return act._replace(slot=slot.name if kind == "request" else None, value=intent)

    world = spoken(world, lambda text, **context: [any_act() for _ in range(3)])
    verdicts = play(world, world.scripted_system(), "dev", 60)
    assert verdicts["out_of_patience"].mean() > 0.8


def test_evaluate_plays_through_the_understander():
    command = "ppo-tuner", "evaluate", "default", "--data", EXAMPLES / "gym", "--dialogues", 40
    found = json.loads(call(*command, "--language", "--against", "scripted", "--json").stdout)
    assert (found["language"], found["mishear_rate"]) == (True, None)
    assert min(found["clean_success"], found["against"]["clean_success"]) > 0.8
    perfect = json.loads(call(*command, "--mishear-rate", 0, "--json").stdout)
    assert found["turns"] != perfect["turns"]
    assert "through sentences" in call(*command[:-1], 1, "--language").stdout


@pytest.mark.parametrize(
    "flags", ["--mishear-rate 0", "--mishearing uniform", "--users agenda", "--user model"]
)
def test_sentences_go_with_no_other_errors_or_users(flags):
    done = call("ppo-tuner", "evaluate", "scripted", "--language", *flags.split(), ok=False)
    assert f"Drop {'--mishear' if 'mishear' in flags else '--user'}" in done.stderr


def test_the_understander_is_not_offered_the_twin_of_a_goals_service(sgd):
    offered = []

    def understander(offering):
        return lambda text, **context: offered.append(offering) or []

    world = SpokenWorld(sgd.with_users(1), understander)
    environment = world.environment("dev", dialogue_seeds(0, 60))
    environment.observe()
    goals = [{task.topic.service for task in environment.goal(index)} for index in range(60)]
    for goal, offering in zip(goals, offered, strict=True):
        assert goal <= set(offering.names.services)
        assert ("Hotels_4" in offering.names.services) == ("Hotels_1" not in goal)
    offering = next(each for each in offered if "Hotels_1" not in each.names.services)
    search = offering.intents[at := offering.names.intents.index("SearchHotel")]
    assert offering.names.services[search["service"]] == "Hotels_4"
    assert (search["search"], offering.names.intents[search["follow_up"]]) == (at, "ReserveHotel")
    assert len(offering.rows.matches(at, {"location": "London"}))
