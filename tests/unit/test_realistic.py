"""Realistic users, their measure, and the full layout, in scripted dialogues."""

import json

import numpy as np
import pytest
from talks import Talk, population

from benchmarks.dialogue import count_habits
from ppo_tuner.common.mishearing import Mishearing
from ppo_tuner.dialogue import turn as t
from ppo_tuner.dialogue.acts import Act
from ppo_tuner.dialogue.compiled import members
from ppo_tuner.dialogue.data.source import Source
from ppo_tuner.dialogue.environment import SYSTEM, USER, dialogue_seeds
from ppo_tuner.dialogue.evaluation import fault, play
from ppo_tuner.dialogue.language.conversation import transcribe
from ppo_tuner.dialogue.serving.bot import Bot
from ppo_tuner.dialogue.serving.exchange import System
from ppo_tuner.dialogue.serving.listener import Listener
from ppo_tuner.dialogue.serving.responder import Responder
from ppo_tuner.dialogue.simulation.actions import ACT_NAMES
from ppo_tuner.dialogue.simulation.habits import HABIT_NAMES, RATES_FILE
from ppo_tuner.dialogue.simulation.rules import RulePolicy
from ppo_tuner.dialogue.simulation.world import SchemaWorld

STAY = {"day": "monday", "people": "2", "stay": "3"}
NORTH = "hotel", "search", {"area": "north"}
ROOM = [NORTH, ("hotel", "book", STAY)]
PHONE = [(*NORTH, ["phone"])]
ROUTE = {"departure": "wenlow", "destination": "dunwick", "day": "monday"}
OFFER, DETAILS = ("offer", "inform area"), ("request day", "request people", "request stay")
YES, NO, SELECT, GOODBYE = ("affirm",), ("negate",), ("select",), ("goodbye",)
WRONG_BOOKING = "A booking was made that the user had not asked for"


def kinds(acts):
    return [act[0] for act in acts]


def at_read_back(town, goal=ROOM, *habits, **traits):
    """Return a dialogue in which the system has named a hotel, and has all the details."""
    talk = Talk(town, goal, *habits, **traits)
    while not (talk.can("read_back") and talk.frame["named"]):
        talk.say(*filter(talk.can, DETAILS if talk.frame["named"] else (*OFFER, "offer_intent")))
    return talk


def test_a_booking_with_the_users_details_on_a_named_row_is_clean(town):
    talk = Talk(town, ROOM)
    assert talk.acts() == [("inform_intent", "search"), ("inform", "area", "north")]
    assert not talk.can("read_back")
    assert talk.say(*OFFER, "offer_intent") == [
        ("affirm_intent", "book"),
        SELECT,
        *(("inform", *pair) for pair in STAY.items()),
    ]
    assert talk.say("read_back") == [YES]
    assert talk.say("req_more") == [GOODBYE]
    assert kinds(talk.acts(SYSTEM)) == ["notify_success", "req_more"]
    assert talk.verdict["clean_success"]


def test_what_is_read_back_wrongly_is_corrected(town):
    talk = at_read_back(town)
    talk.mishear("people", "5")
    assert talk.say("read_back") == [NO, ("inform", "people", "2")]
    assert (talk.finish(RulePolicy())["clean_success"], talk.frame["bookings"]) == (True, 1)


def test_only_a_doubtful_value_can_be_confirmed_alone(town):
    talk = at_read_back(town)
    assert not talk.can("confirm day")
    talk.mishear("people", "5")
    assert talk.say("confirm people") == [NO, ("inform", "people", "2")]
    talk.mishear("day", "monday")
    assert talk.say("confirm day") == [YES]
    assert not talk.frame["bookings"]


def test_a_wrong_booking_is_counted_wherever_a_no_is_heard_as_a_yes(town):
    verdicts = play(town.with_users(1), RulePolicy(), "dev", 1000, 0.4)
    assert not verdicts["wrong_booking"].any()  # the measured shape hears no such yes
    uniform = town.with_users(1).with_mishearing(Mishearing.UNIFORM)
    verdicts = play(uniform, RulePolicy(), "dev", 1000, 0.4)
    wrong = verdicts[verdicts["wrong_booking"]]
    assert len(wrong) > 3
    assert {fault(verdict) for verdict in wrong} == {WRONG_BOOKING}
    assert not wrong["clean_success"].any()


def test_a_row_is_named_before_anything_is_said_of_it(town):
    talk = Talk(town, PHONE)
    talk.say("inform phone")
    assert {act[:2] for act in talk.acts(SYSTEM)} == {("offer", "name"), ("offer", "phone")}


def test_a_user_takes_no_row_until_it_has_heard_that_it_fits(town):
    talk = Talk(town, PHONE)
    assert talk.say("offer") == [("request", "area")]
    assert talk.say("inform area") == [("request", "phone")]
    assert talk.say("inform phone") == [SELECT]


def test_a_user_resents_a_row_that_breaks_a_wish_though_it_had_not_said_that(town):
    def mistakes(area):
        goal = [("hotel", "search", {"type": "hotel", "area": area})]
        talk = Talk(town, goal, "opens_with_topic")
        talk.say("request type")
        assert talk.say("offer", "inform type", "offer_intent") == [("inform", "area", area)]
        return talk.mistakes

    assert sorted(map(mistakes, ("north", "south", "east", "west", "centre"))) == [0, 1, 1, 1, 1]


def test_a_turn_asks_no_two_things_that_one_yes_could_answer(town):
    talk = at_read_back(town)
    talk.mishear("day", "monday")
    talk.say("confirm day", "req_more")
    assert talk.acts(SYSTEM) == [("confirm", "day", "monday")]


def test_no_row_is_offered_in_a_turn_that_asks_what_is_wanted(town):
    talk = Talk(town, PHONE)
    talk.say("request stars", "offer", "inform phone", "inform_count")
    assert talk.acts(SYSTEM) == [("request", "stars")]


def test_an_unknown_fact_is_said_to_be_unknown(multiwoz_path):
    session = Bot.load("scripted", multiwoz_path).session()
    session.respond([Act("inform", "attraction", "name", "adc theatre")])
    reply = session.respond([Act("request", "attraction", "entrance fee")])
    assert reply.text.startswith("I do not know the entrance fee.")


@pytest.mark.parametrize("turn", [(), ("inform address", "inform postcode")])
def test_an_empty_turn_or_a_recital_is_not_clean(town, turn):
    talk = Talk(town, PHONE)
    talk.say(*OFFER)
    talk.say(*turn)
    verdict = talk.finish(RulePolicy())
    assert (verdict["success"], verdict["clean_success"]) == (True, False)


@pytest.mark.parametrize(
    ("turns", "lasts"),
    [
        (["request stars", "request type"] * 3, 6),  # slow
        (["request stars"] * 6, 4),  # repetitive
        (["greet", "req_more"] * 3, 3),  # irrelevant
    ],
)
def test_users_run_out_of_patience(town, turns, lasts):
    talk = Talk(town, PHONE, patience=6)
    assert [talk.say(turn) == [GOODBYE] for turn in turns[:lasts]] == [0] * (lasts - 1) + [1]
    assert fault(talk.verdict) == "The user ran out of patience"


def test_on_multiwoz_a_booking_has_only_the_patience_that_its_search_has_left(town):
    tasks = town.dataset.stage("dev").corpus.tasks
    intents = town.dataset.stage("dev").corpus.calls["intent"][tasks["call"]]
    is_booking = town.dataset.tables.intents["bound"][intents] != 0
    assert tasks["goes_on"][1:][is_booking[1:] & ~is_booking[:-1]].all()


def test_courtesies_a_repeat_and_another_option(town):
    talk = Talk(town, PHONE, "greets", "waits_for_greeting", "thanks", "asks_other")
    assert talk.words() == "Hello."
    assert talk.obs.mask.sum() == 3  # no topic, and so no fact
    assert talk.say("greet") == talk.say("repeat") != [("greet",)]
    assert talk.say(*OFFER) == [("request_alts",)]
    first = talk.acts(SYSTEM)
    assert talk.say(*OFFER) == [("request", "phone")]
    assert talk.acts(SYSTEM) != first
    assert talk.say("inform phone") == [SELECT]
    assert talk.say("req_more") == [("thank_you",)]
    talk.say("req_more")
    assert talk.verdict["clean_success"]


def test_a_detail_changes_at_the_read_back_and_again_once_it_is_booked(town):
    talk = at_read_back(town, ROOM, "changes_detail")
    assert kinds(talk.say("read_back")) == ["negate", "inform"]
    assert talk.say("read_back") == [YES]
    assert talk.say("req_more")[0] == ("inform_intent", "amend")
    assert talk.say("read_back") == [YES]
    talk.say("req_more")
    assert talk.acts(SYSTEM)[0] == ("notify_success", "amended")
    assert talk.verdict["clean_success"]


def test_a_second_booking_does_not_reuse_the_firsts_details(town):
    talk = at_read_back(town, [*ROOM, ("hotel", "book", STAY | {"stay": "1"})], "withholds_details")
    talk.say("read_back")
    assert talk.say("req_more") == [("inform_intent", "book")]
    assert not talk.can("read_back")
    assert (talk.finish(RulePolicy())["clean_success"], talk.frame["bookings"]) == (True, 2)


def test_a_booking_is_made_once_after_a_detour(town):
    goal = [*ROOM, ("police", "search", {}, ["phone"])]
    talk = Talk(town, goal, "takes_detour", adds_value=0.0)
    talk.say(*OFFER, "offer_intent")
    hotel = talk.frame
    talk.say("request stay")
    assert talk.environment.last_turn(0, USER)[0].service == "police"
    assert (talk.finish(RulePolicy())["clean_success"], hotel["bookings"]) == (True, 1)


def test_a_user_backs_out_at_the_read_back(town):
    talk = at_read_back(town, ROOM, "backs_out")
    assert kinds(talk.say("read_back")) == ["negate_intent"]
    assert not talk.can("read_back")
    assert (talk.finish(RulePolicy())["clean_success"], talk.frame["bookings"]) == (True, 0)


@pytest.mark.parametrize(
    ("turn", "lapses"),
    [
        (("request stars",), 0),
        ((*OFFER, "offer_intent"), 1),  # of several rows, with nothing asked
        (OFFER, 2),  # and the user is left with no way on
    ],
)
def test_training_counts_what_a_person_would_mind(town, turn, lapses):
    talk = Talk(town, PHONE)
    talk.say(*turn)
    assert talk.mistakes == lapses


@pytest.mark.parametrize(("asked", "lapses"), [("area", 0), ("stars", 1)])
def test_after_no_match_it_counts_asking_for_a_further_wish(town, asked, lapses):
    talk = Talk(town, PHONE)
    talk.frame["count"] = talk.frame["has_row"] = 0
    talk.say(f"request {asked}")
    assert talk.mistakes == lapses


def says_everything(town):
    def all_that_waits_for_nothing(obs):
        return (
            obs.mask & ~np.char.startswith(ACT_NAMES, "request") & (np.array(ACT_NAMES) != "repeat")
        )

    offering = town.dataset.offering("dev", False)
    responder = Responder(offering, System(all_that_waits_for_nothing), None)
    return Bot(responder, Listener(offering, None), "").session()


@pytest.mark.parametrize(
    ("slot", "value"), [("people", "500"), ("day", "someday"), ("stay", "0"), ("day", "dontcare")]
)
def test_an_impossible_value_is_refused_and_not_booked(town, slot, value):
    session = says_everything(town)
    said = [Act("inform", "hotel", *pair) for pair in (STAY | {slot: value}).items()]
    assert Act("notify_failure", "hotel", slot, value) in session.respond(said).acts
    assert "notify_success" not in kinds(session.respond([Act("affirm")]).acts)
    session.respond([Act("inform", "hotel", slot, STAY[slot])])
    assert "notify_success" in kinds(session.respond([Act("affirm")]).acts)


def test_no_train_is_described_without_its_route_and_day(town):
    session = says_everything(town)
    replies = [session.respond([Act("inform", "train", *pair)]).acts for pair in ROUTE.items()]
    assert ["offer" in kinds(reply) for reply in replies] == [False, False, True]


@pytest.mark.parametrize(("shape", "most"), [("uniform", 0.9), ("measured", 0.97)])
def test_a_confidence_is_informative_but_imperfect(town, shape, most):
    environment = (
        town.with_users(1)
        .with_mishearing(Mishearing(shape))
        .environment("dev", dialogue_seeds(0, 3000), 0.15)
    )
    environment.observe()
    said, confidences = 0, {True: [], False: []}
    for state in environment.batch.states:
        turn, heard = state["user_turn"], state["heard"]
        said += len(members(turn["slots"][t.INFORM]))
        for slot in members(heard["turn"]["slots"][t.INFORM]):
            is_right = heard["turn"]["facts"][slot] == turn["facts"][slot]
            is_right &= slot in members(turn["slots"][t.INFORM])
            confidences[is_right].append(heard["confidences"][slot])
    assert len(confidences[True]) / said == pytest.approx(0.85, abs=0.015)
    assert 0.8 < np.greater.outer(confidences[True], confidences[False]).mean() < most


@pytest.mark.parametrize("habit", HABIT_NAMES)
def test_each_habit_shows_and_the_rules_can_serve_it(town, habit):
    def played(*habits):
        world = SchemaWorld(town.dataset, population(*habits, adds_value=0.4, patience=16))
        verdicts = play(world, world.scripted_system(), "dev", 200)
        talks = [transcribe(world, world.scripted_system(), "dev", seed) for seed in range(40)]
        return verdicts["clean_success"].mean(), talks

    others = {"greets"} - {habit}
    success, talks = played(habit, *others)
    assert success > 0.98
    assert talks != played(*others)[1]


def test_a_transcript_names_the_service_of_each_goal_and_opening(town):
    world = SchemaWorld(town.dataset, population())
    for seed in range(10):
        goal, turns, _ = transcribe(world, RulePolicy(), "dev", seed)
        assert turns[0].startswith(f"I need help with the {goal[0].partition(':')[0].lower()}.")


def test_the_stored_rates_are_the_counted_ones(multiwoz_path):
    logs = Source(multiwoz_path).read_json("val.json.zip", 1024)
    assert count_habits.count(logs.values()) == json.loads(RATES_FILE.read_text())
