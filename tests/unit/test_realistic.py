"""Realistic users, their measure, and the full layout, in hand-written dialogues."""

import json

import count_habits
import numpy as np
import pytest
from scenes import write_goal

from ppo_tuner.dialogue.acts import Act
from ppo_tuner.dialogue.bot import Bot
from ppo_tuner.dialogue.environment import SYSTEM, USER, dialogue_seeds
from ppo_tuner.dialogue.evaluation import fault, play
from ppo_tuner.dialogue.text.conversation import transcribe
from ppo_tuner.dialogue.text.sentences import sentences
from ppo_tuner.dialogue.worlds.batch import ScriptedUserEnvironment
from ppo_tuner.dialogue.worlds.confidence import chance_of_error
from ppo_tuner.dialogue.worlds.habits import HABIT_NAMES, RATES_FILE, Population
from ppo_tuner.dialogue.worlds.multiwoz.data import ontology as o
from ppo_tuner.dialogue.worlds.multiwoz.dialogues import DIALOGUE, REALISTIC_USER
from ppo_tuner.dialogue.worlds.multiwoz.realistic.actions import ACT_NAMES, SLOT_AT
from ppo_tuner.dialogue.worlds.multiwoz.realistic.batch import FullBatch
from ppo_tuner.dialogue.worlds.multiwoz.realistic.features import SHARED_FEATURES
from ppo_tuner.dialogue.worlds.multiwoz.realistic.text_tracker import FullTextTracker
from ppo_tuner.dialogue.worlds.multiwoz.realistic.tracker import TOLD
from ppo_tuner.dialogue.worlds.multiwoz.realistic.world import RealisticWorld
from ppo_tuner.dialogue.worlds.records import new_dialogues
from ppo_tuner.dialogue.worlds.source import Source

STAY = {"day": "monday", "people": "2", "stay": "3"}
ROOM = {"hotel": {"info": {"area": "north"}, "book": STAY}}
PHONE = {"hotel": {"info": {"area": "north"}, "reqt": ["phone"]}}
ROUTE = {"departure": "wenlow", "destination": "dunwick"}
WRONG_BOOKING = "A booking was made that the user had not asked for"


def population(*habits, adds_value=1.0, patience=12):
    rates = np.array([float(name in habits) for name in HABIT_NAMES])
    return Population(rates, adds_value, patience, patience)


class Talk:
    """One user with a given goal and habits, who is heard perfectly. The test is the system."""

    def __init__(self, town, goal, *habits, **traits):
        dialogues = new_dialogues(DIALOGUE, dialogue_seeds(0, 1), 0.0)
        write_goal(town.lexicon, goal, dialogues[0]["goal"])
        users = population(*habits, **traits)
        batch = FullBatch(town.db, town.lexicon, lambda *_: None, dialogues, users, 1)
        self.lexicon, self.tracker = town.lexicon, batch.states[0]["tracker"]
        self.environment = ScriptedUserEnvironment(batch)
        self.obs, self.verdict = self.environment.observe(), None

    def column(self, act):
        kind, _, slot = act.partition(" ")
        if slot:
            kind += f"#{list(SLOT_AT[self.tracker['domain']]).index(o.SLOT_NAMES.index(slot))}"
        return ACT_NAMES.index(kind)

    def can(self, act):
        return self.obs.mask[0, self.column(act)]

    def words(self, role=USER):
        return sentences(self.environment.last_turn(0, role), role == USER)

    def say(self, *acts):
        assert all(map(self.can, acts))
        chosen = np.zeros_like(self.obs.mask)
        chosen[0, [self.column(act) for act in acts]] = True
        step = self.environment.step(chosen)
        self.verdict = step.verdicts[0] if step.ended[0] else None
        self.obs = self.environment.observe(keep=step.ended)
        return self.words()

    def mishear(self, slot, value):
        where = self.tracker["domain"], o.SLOT_NAMES.index(slot)
        self.tracker["belief"][where] = self.lexicon.code(value)
        self.tracker["confidence"][where] = 0.5
        self.obs = self.environment.observe()


def test_a_booking_with_the_users_details_on_a_named_row_is_clean(town):
    talk = Talk(town, ROOM)
    assert talk.words() == "I need help with the hotel. The area should be north."
    assert not talk.can("book")
    assert talk.say("inform name").startswith("I would like to book. The day should be monday")
    assert talk.say("book") == "Goodbye."
    assert talk.verdict["clean_success"]


def test_a_wrong_detail_fails_though_the_user_cannot_tell(town):
    talk = Talk(town, ROOM)
    talk.say("inform name")
    talk.mishear("people", "5")
    talk.say("book")
    assert talk.verdict["complete"]
    assert (talk.verdict["success"], fault(talk.verdict)) == (False, WRONG_BOOKING)


def test_what_is_read_back_wrongly_is_corrected(town):
    talk = Talk(town, ROOM)
    talk.say("inform name")
    assert not talk.can("confirm day")  # it is certain
    talk.mishear("people", "5")
    assert talk.say("confirm people") == "No. The number of people should be 2."
    talk.mishear("day", "monday")
    assert talk.say("confirm day") == "Yes."
    talk.say("book")
    assert talk.verdict["clean_success"]


@pytest.mark.parametrize("turn", [["book"], ["inform name", "book"]])
def test_a_row_that_was_not_named_earlier_cannot_be_booked_and_would_fail(town, turn):
    talk = Talk(town, ROOM)
    talk.say("request day", "request people", "request stay")
    assert not talk.can("book")
    talk.tracker["notes"][TOLD, o.HOTEL] |= 1 << o.NAME
    talk.obs = talk.environment.observe()
    talk.say(*turn)
    while talk.verdict is None:
        talk.say("inform name")
    assert fault(talk.verdict) == WRONG_BOOKING


def test_a_row_that_breaks_a_constraint_is_turned_down(town):
    talk = Talk(town, {"hotel": {"info": {"area": "south"}, "reqt": ["phone"]}})
    talk.mishear("area", "north")
    talk.tracker["row"][o.HOTEL] = next(
        row
        for row in range(town.db.size[o.HOTEL])
        if town.db.cells[town.db.start[o.HOTEL] + row, o.AREA] != town.lexicon.code("south")
    )
    assert talk.say("inform name", "inform phone") == "The area should be south."
    assert talk.say("inform name") == "What is the phone?"


def test_a_guess_before_any_wish_draws_out_no_more_than_silence_would(town):
    goal = {"hotel": {"info": {"area": "south", "stars": "2", "type": "hotel"}, "reqt": ["phone"]}}
    talk = Talk(town, goal, "opens_with_topic", adds_value=0.0)
    assert talk.words() == "I need help with the hotel."
    assert talk.say("inform name").count("should be") == 1


def test_a_turn_asks_no_two_things_that_one_yes_could_answer(town):
    talk = Talk(town, ROOM)
    talk.say("inform name")
    talk.mishear("day", "monday")
    talk.say("confirm day", "offer_booking", "book")
    assert talk.words(SYSTEM) == "Please confirm that the day is monday."


def test_an_unknown_fact_is_said_to_be_unknown(multiwoz_path):
    session = Bot.load("scripted", multiwoz_path).session()
    session.respond([Act("inform", "attraction", "name", "adc theatre")])
    reply = session.respond([Act("request", "attraction", "entrance fee")])
    assert reply.text == "I do not know the entrance fee."


def test_a_fact_comes_with_its_rows_name(town):
    talk = Talk(town, PHONE)
    assert talk.say("inform phone") == "Goodbye."
    assert talk.words(SYSTEM).startswith("How about")


def test_a_fact_counts_only_of_a_named_row(town):
    talk = Talk(town, PHONE)
    talk.tracker["notes"][TOLD, o.HOTEL] |= 1 << o.NAME  # so that the system leaves it out
    assert talk.say("inform phone") == "What is the name?"
    assert talk.say("inform name") == "What is the phone?"
    talk.say("inform phone")
    assert talk.verdict["clean_success"]


@pytest.mark.parametrize("turn", [(), ("inform area", "inform type", "inform stars")])
def test_an_empty_turn_or_a_recital_is_not_clean(town, turn):
    talk = Talk(town, PHONE)
    talk.say("inform name")
    talk.say(*turn)
    talk.say("inform phone")
    assert (talk.verdict["success"], talk.verdict["clean_success"]) == (True, False)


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
    assert [talk.say(turn) == "Goodbye." for turn in turns[:lasts]] == [0] * (lasts - 1) + [1]
    assert fault(talk.verdict) == "The user ran out of patience"


def test_courtesies_a_repeat_and_another_option(town):
    talk = Talk(town, PHONE, "greets", "waits_for_greeting", "thanks", "asks_other")
    assert talk.words() == "Hello."
    assert talk.obs.mask.sum() == 4  # no topic, and so no fact
    assert talk.say("greet") == talk.say("repeat") != "Hello."
    assert talk.say("inform name") == "Is there another?"
    first = talk.words(SYSTEM)
    assert talk.say("offer_next") == "What is the phone?"
    assert talk.words(SYSTEM) != first
    assert talk.say("inform phone") == "Thank you."
    talk.say("goodbye")
    assert talk.verdict["clean_success"]


def test_a_changed_booking_is_amended(town):
    talk = Talk(town, ROOM, "changes_detail")
    talk.say("inform name")
    assert "should be" in talk.say("book")
    talk.say("book")
    assert talk.words(SYSTEM) == "I have changed the booking 00000001."
    assert talk.verdict["clean_success"]


def test_a_second_booking_does_not_reuse_the_firsts_details(town):
    talk = Talk(town, ROOM, "books_twice", "withholds_details")
    talk.say("inform name")
    for reference in 1, 2:
        assert talk.words() == "I would like to book."
        assert not talk.can("book")
        talk.say("request day", "request people", "request stay")
        talk.say("book")
        assert talk.words(SYSTEM) == f"It is booked, with the reference 0000000{reference}."
    assert talk.verdict["clean_success"]


def test_a_booking_is_made_once_after_a_detour(town):
    talk = Talk(town, ROOM | {"police": {"reqt": ["phone"]}}, "takes_detour", adds_value=0.0)
    talk.say("inform name")
    assert "police" in talk.say("request stay")
    talk.say("inform phone")
    assert not talk.can("book")
    talk.say("request day", "request people", "request stay")
    talk.say("book")
    assert (talk.tracker["bookings"], talk.verdict["clean_success"]) == (1, True)
    assert not talk.can("book")


def test_a_user_backs_out_and_the_booking_must_go(town):
    talk = Talk(town, ROOM, "backs_out")
    talk.say("inform name")
    assert talk.say("book") == talk.say("req_more") == "I need no booking."
    assert not talk.can("book")
    talk.say("cancel")
    assert talk.verdict["clean_success"]


def test_cancelling_a_wanted_booking_fails_for_good(town):
    talk = Talk(town, ROOM, "changes_detail")
    talk.say("inform name")
    talk.say("book")
    talk.say("cancel")
    talk.say("book")
    assert (talk.verdict["success"], fault(talk.verdict)) == (True, WRONG_BOOKING)


@pytest.mark.parametrize(("time", "found"), [("09:00", None), ("10:00", WRONG_BOOKING)])
def test_a_taxi_needs_its_route_and_the_right_one(town, time, found):
    ride = {"taxi": {"info": {"leaveAt": "09:00"}, "reqt": ["phone"]}}
    talk = Talk(town, ride, "opens_with_topic")
    assert not talk.can("inform phone")
    talk.say("request departure", "request destination", "request leaveAt")
    talk.mishear("leaveAt", time)
    talk.say("inform phone")
    assert fault(talk.verdict) == found


def says_everything(town):
    def all_that_waits_for_nothing(obs):
        is_question = np.char.startswith(ACT_NAMES, "request")
        return obs.mask & ~np.isin(ACT_NAMES, ["repeat", "offer_next"]) & ~is_question

    return Bot(town.with_users(1).responder(all_that_waits_for_nothing, "dev", None), "").session()


@pytest.mark.parametrize(
    ("slot", "value"), [("people", "500"), ("day", "someday"), ("stay", "0"), ("day", "dontcare")]
)
def test_an_impossible_value_is_refused_and_not_booked(town, slot, value):
    session = says_everything(town)
    said = [Act("inform", "hotel", *pair) for pair in (STAY | {slot: value}).items()]
    reply = session.respond(said).acts
    assert Act("notify_failure", "hotel", slot, value) in reply
    assert "notify_success" not in [act.kind for act in reply]
    reply = session.respond([Act("inform", "hotel", slot, STAY[slot])]).acts
    assert "notify_success" in [act.kind for act in reply]


def test_no_train_is_described_without_its_route(town):
    session = says_everything(town)
    for (slot, value), is_known in zip(ROUTE.items(), (False, True), strict=True):
        reply = session.respond([Act("inform", "train", slot, value)]).acts
        assert ("offer" in [act.kind for act in reply]) == is_known


def test_the_chance_of_error_by_hand():
    # At 0.5 the densities are 0.5 and 1.5, and the acts' shares 0.8 and 0.1.
    assert chance_of_error(0.5, 0.2) == pytest.approx(0.15 / (0.15 + 0.4))
    assert chance_of_error(1.0, 0.2) == chance_of_error(0.5, 0) == 0


def test_a_confidence_is_informative_but_imperfect(town):
    environment = town.with_users(1).environment("dev", dialogue_seeds(0, 3000), 0.15)
    environment.observe()
    said, confidences = 0, {True: [], False: []}
    for dialogue, state in zip(environment.batch.dialogues, environment.batch.states, strict=True):
        turn, heard = dialogue["user_turn"], state["heard"]
        said += turn["count"]
        for nth in range(heard["acts"]["count"]):
            is_right = heard["acts"]["items"][nth] in turn["items"][: turn["count"]]
            confidences[is_right].append(heard["confidences"][nth])
    assert len(confidences[True]) / said == pytest.approx(0.85, abs=0.015)
    assert 0.8 < np.greater.outer(confidences[True], confidences[False]).mean() < 0.9


@pytest.mark.parametrize("habit", HABIT_NAMES)
def test_each_habit_shows_and_the_rules_can_serve_it(town, habit):
    def played(*habits):
        world = RealisticWorld(town, population(*habits, adds_value=0.4, patience=16), 1)
        verdicts = play(world, world.scripted_system(), "dev", 200)
        talks = [transcribe(world, world.scripted_system(), "dev", seed) for seed in range(12)]
        return verdicts["clean_success"].mean(), talks

    others = {"greets"} - {habit}
    success, talks = played(habit, *others)
    assert success > 0.98
    assert talks != played(*others)[1]


def test_either_layout_meets_either_kind_of_user(town):
    full, basic = town.with_users(1).layout(), town.layout()
    assert town.with_users(0, basic) is town

    def success(share, layout):
        world = town.with_users(share, layout)
        return play(world, world.scripted_system(), "dev", 300)["clean_success"].mean()

    assert success(0, full) > 0.85
    assert 0.05 < success(1, basic) < 0.7 < success(1, full)
    environment = town.with_users(0.25).environment("dev", dialogue_seeds(0, 1000))
    environment.observe()
    kinds = environment.batch.dialogues["user_kind"]
    assert (kinds == REALISTIC_USER).mean() == pytest.approx(0.25, abs=0.04)


def test_the_stored_rates_are_the_counted_ones(multiwoz_path):
    logs = Source(multiwoz_path).read_json("val.json.zip", 1024)
    assert count_habits.count(logs.values()) == json.loads(RATES_FILE.read_text())


def test_a_persons_first_details_count_as_a_wish_to_book(town):
    def wishes_to_book(*turns):
        tracker, belief = FullTextTracker(town.db, town.lexicon), {}
        for slot, short, value in turns:
            belief[slot] = value
            semi, book = ({k: v for k, v in belief.items() if (k == "area") == s} for s in (1, 0))
            state = {"restaurant": {"semi": semi, "book": book}}
            tracker = tracker.after([], [["Inform", "Restaurant", short, value]], state)
        return bool(tracker.obs.features[0, SHARED_FEATURES.index("user_acts.book")])

    turns = ("area", "Area", "centre"), ("day", "Day", "friday"), ("people", "People", "2")
    assert [wishes_to_book(*turns[:count]) for count in (1, 2, 3)] == [False, True, False]
