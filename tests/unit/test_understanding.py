"""Sentences as acts. Each expected value is worked out by hand, for Monday 1 March 2027."""

import random
import re
from datetime import date

import gym_bot
import library
import pytest
from gym_bot import NOW
from paths import ROOT

from ppo_tuner.dialogue import Act, Bot
from ppo_tuner.dialogue.language.understanding.answers import is_plain_yes
from ppo_tuner.dialogue.language.understanding.network import SHIPPED
from ppo_tuner.dialogue.language.understanding.quantities import BARE, quantities_in
from ppo_tuner.dialogue.language.understanding.sentence import Sentence, Speller
from ppo_tuner.dialogue.language.understanding.tokens import words_of

OFFER = [Act("offer", "class", "class", "Slab"), Act("offer", "class", "price", "15")]
READ_BACK = [Act("confirm", "class", "people", "2"), Act("confirm", "class", "surname", "Ito")]
SHALL_I_CANCEL = [*READ_BACK, Act("offer_intent", "class", value="cancel")]
CLINIC = """
services:
  visit:
    table: t.csv
    name: doctor
    key: [starts]
    search: [starts, sedation]
    book: {born: date, phone: phone, email: email, full_name: any}
"""


@pytest.fixture(scope="module")
def gym(tmp_path_factory):
    return gym_bot.load(tmp_path_factory.mktemp("gym"))


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    rows = "Adler,2027-03-02 09:00,yes", "Baptiste,2027-03-03 14:30,no"
    (folder / "t.csv").write_text("\n".join(["doctor,starts,sedation", *rows]))
    (folder / "services.yml").write_text(CLINIC)
    return Bot.load("scripted", folder)


def asking(*slots, service="class"):
    return [Act("request", service, slot) for slot in slots]


def informs(bot, text, after):
    acts = bot.understand(text, after=after, now=NOW)
    return {f"{a.slot}{a.operator or '='}{a.value}" for a in acts if a.kind == "inform"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("one thousand three hundred and twenty bucks", "1320 bucks"),
        ("a hundred and five", "105"),
        ("six thirty", "6 30"),
        ("two and three", "2 and 3"),
        ("four point five stars", "4.5 stars"),
        ("the twenty-first, or 2nd", "the 21th or 2th"),
        ("I can't, she won\u2019t", "i can not she will not"),
        ("$1,280 at 6-8 p.m.", "$ 1280 at 6 - 8 pm"),
    ],
)
def test_numbers_become_digits_and_contractions_words(text, words):
    assert " ".join(words_of(text)) == words


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("quarter to 1 in the afternoon", "12:45"),
        ("half past twelve at night", "00:30"),
        ("twenty past nine am", "09:20"),
        ("six thirty pm", "18:30"),
        ("12 am", "00:00"),
        ("noon", "12:00"),
        ("evening, 4:30", "16:30"),
        ("the 30th", "30 march 2027"),
        ("the 5th of next month", "5 april 2027"),
        ("tuesday next week", "2027-03-09"),
        ("in two weeks", "2027-03-15"),
        ("a week tomorrow", "2027-03-09"),
    ],
)
def test_a_date_or_time_is_found_whole(text, value):
    found = quantities_in(Sentence(text, Speller([])), NOW.date())
    assert [each.value for each in found if each.form != BARE] == [value]


def test_a_day_that_this_month_lacks_is_in_the_next():
    (found,) = quantities_in(Sentence("the 30th", Speller([])), date(2027, 2, 10))
    assert found.value == "30 march 2027"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "two places in a beginners' class tomorrow, after 6pm",
            "people=2 level=beginner date=2027-03-02 start>=18:00",
        ),
        ("a begginer class on wendesday", "level=beginner date=2027-03-03"),
        ("something for a novice", "level=beginner"),
        ("anything but advanced", "level!=advanced"),
        ("not with Sam or Jo", "teachers!=Sam teachers!=Jo"),
        ("beginner or middling please", "level=beginner level=middling"),
        ("beginner, not advanced", "level=beginner"),
        ("under fifteen pounds", "price<=15"),
        ("no more than £14", "price<=14"),
        ("not before 6pm", "start>=18:00"),
        ("between 6 and 8pm", "start>=18:00 start<=20:00"),
        ("tomorrow evening", "date=2027-03-02 start>=17:00"),
        ("tomorrow at 7", "date=2027-03-02 start=19:00"),
        ("this weekend", "date=2027-03-06 date=2027-03-07"),
        ("next week", "date>=2027-03-08 date<=2027-03-14"),
        ("March 9th instead of the 3rd", "date=2027-03-09"),
        ("any time after 6pm", "start>=18:00"),
        ("no kids", "kids=no"),
        ("not advanced, beginner", "level=beginner"),
        ("after friday", "date>=2027-03-05 date!=2027-03-05"),
        ("before the evening", "start<=17:00"),
        ("not in the morning", "start>=12:00"),
        ("between 11 and 2pm", "start>=11:00 start<=14:00"),
        ("at twenty to seven", "start=18:40"),
        ("before midnight", "start<=24:00"),
        ("from the 5th to the 9th of April", "date>=2027-04-05 date<=2027-04-09"),
        ("the Friday after next", "date=2027-03-12"),
        ("under £12,50", "price<=12.5"),
        ("under twelve pounds fifty", "price<=12.5"),
        ("my wife and I and our 3 children", "people=5"),
        ("Intro on 2 mar", "class=Intro date=2027-03-02"),
        ("next tuesday", "date=2027-03-09"),
        ("anything in april", "date>=2027-04-01 date<=2027-04-30"),
        ("I'm away until the 5th", "date>=2027-03-05"),
        ("is there one in the afternoon", "start>=12:00 start<=17:00"),
        ("for 2 adults and 2 kids", "people=4"),
        ("me and my two daughters. My name is Mrs. Whitfield", "people=3 surname=Whitfield"),
        ("I don't mind the level or the teacher", "level=dontcare teachers=dontcare"),
        ("any day, but it must be Intro", "date=dontcare class=Intro"),
        ("me and my wife, under the name de la Cruz", "people=2 surname=de la Cruz"),
    ],
)
def test_wishes_and_details_are_understood(gym, text, expected):
    assert informs(gym, text, OFFER) == {*re.split(r" (?=\w+[!<>]?=)", expected)}


@pytest.mark.parametrize(
    ("text", "asked", "expected"),
    [
        ("3", ["people"], ["people=3"]),
        ("7", ["start"], ["start=19:00"]),
        ("15", ["price"], ["price=15"]),
        ("I don't mind", ["level", "price"], ["level=dontcare", "price=dontcare"]),
        ("Okafor", ["people", "surname"], ["surname=Okafor"]),
        ("it's O'Brien", ["surname"], ["surname=O'Brien"]),
        ("brown", ["surname"], ["surname=brown"]),
        ("Sam", ["surname"], ["surname=Sam"]),
        ("two of us, Garc\u00eda", ["people", "surname"], ["people=2", "surname=Garc\u00eda"]),
        ("31 February", ["date"], ["date=31 February"]),
        ("2 people, Ahmed", ["people", "surname"], ["people=2", "surname=Ahmed"]),
        ("1 adult", ["people", "surname"], ["people=1"]),
        ("ok that one, 2 of us", ["people", "surname"], ["people=2"]),
        ("Kowalski", ["level", "date"], []),
        ("sounds good", ["surname"], []),
        ("not Smith", ["surname"], []),
        ("St. John", ["surname"], ["surname=St. John"]),
        ("\u0936\u0930\u094d\u092e\u093e", ["surname"], ["surname=\u0936\u0930\u094d\u092e\u093e"]),
        ("-18", ["price"], ["price=-18"]),
        ("why do you need that?", ["surname"], []),
        ("I don't know", ["surname"], []),
    ],
)
def test_the_last_question_explains_an_answer(gym, text, asked, expected):
    assert informs(gym, text, asking(*asked)) == {*expected}


@pytest.mark.parametrize(
    ("text", "asked", "expected"),
    [
        ("tomorrow at 9am", "starts", ["starts=2027-03-02 09:00"]),
        ("3 May 1990", "born", ["born=1990-05-03"]),
        ("it's 01632 960 083", "phone", ["phone=01632 960 083"]),
        ("a.b+c@example.org, thanks", "email", ["email=a.b+c@example.org"]),
        ("my name is Ann Marie Lee", "email", ["full_name=Ann Marie Lee"]),
    ],
)
def test_typed_details_are_understood(clinic, text, asked, expected):
    assert informs(clinic, text, asking(asked, service="visit")) == {*expected}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("how much is it?", [("request", "price")]),
        ("who teaches it", [("request", "teachers")]),
        ("is it ok for kids?", [("request", "kids")]),
        ("is it with Sam?", [("request", "teachers")]),
        ("is it possible to do it with Sam?", [("inform", "teachers")]),
        ("what time do you close?", [("request", "opening_hours")]),
        ("show me another", [("request_alts", None)]),
        ("is there a cheaper one?", [("inform", "price"), ("inform", "price")]),
        ("bye", [("goodbye", None)]),
        ("what is your cancellation policy?", []),
        ("qwrtz", []),
        ("", []),
    ],
)
def test_questions_and_replies_are_understood(gym, text, expected):
    assert [(act.kind, act.slot) for act in gym.understand(text, after=OFFER)] == expected


def test_a_question_may_name_a_row_before_any_is_on_offer():
    bot = Bot.load("scripted", ROOT / "examples/services/gym")
    heard = {(act.kind, act.slot, act.value) for act in bot.understand("how much is top rope?")}
    assert heard >= {("inform", "class", "Top Rope"), ("request", "price", None)}
    assert informs(bot, "bouldering", []) == {"class=Bouldering Basics"}


def test_an_uncommon_word_of_one_name_is_that_name(tmp_path):
    rows = "Raku Firing Day,95", "Hand Building,35", "Wheel Taster,45", "Wheel Improvers,50"
    (table := tmp_path / "classes.csv").write_text("\n".join(["workshop,price", *rows]))
    bot = Bot.load("scripted", table)
    for text in "raku please", "I'd like to do raku, not too expensive though":
        assert informs(bot, text, []) == {"workshop=Raku Firing Day"}
    for text in "not raku", "is the building accessible?":
        assert informs(bot, text, []) == set()


def test_what_is_booked_is_no_price(gym):
    after = [Act("inform", "class", "places", "4"), Act("offer_intent", "class", value="book")]
    assert informs(gym, "book 3 under O'Brien", after) - {"people=3"} == {"surname=O'Brien"}


def test_not_too_expensive_excludes_only_the_expensive(gym):
    town = Bot.load("scripted")
    for text in "a restaurant, not too expensive", "a hotel that is not too pricey":
        assert informs(town, text, []) == {"pricerange!=expensive"}
    assert informs(gym, "that's not too expensive", OFFER) == set()


def test_a_service_is_chosen_by_its_name_and_then_kept(gym):
    assert ("inform_intent", "locker") in [a[:2] for a in gym.understand("I need a locker", OFFER)]
    (date_given,) = gym.understand("on friday", after=asking("surname", service="locker"), now=NOW)
    assert date_given[:4] == ("inform", "locker", "from", "2027-03-05")


@pytest.mark.parametrize(
    "text",
    ["yes", "OK", "Yes please!", "that's right, thanks", "book it", "sure, go ahead", "\U0001f44d"],
)
def test_a_plain_yes_is_a_sure_one(gym, text):
    (yes,) = gym.understand(text, after=READ_BACK)
    assert yes.kind == "affirm"
    assert yes.confidence > 0.99


@pytest.mark.parametrize("after", [READ_BACK, SHALL_I_CANCEL, [Act("repeat")]])
@pytest.mark.parametrize(
    "text",
    [
        "yes?", "yes, but is there parking", "Yes, what time does it start?", "ok...", "I guess so",
        "yeah right", "is that right", "can you book it", "yes and make it three", "not ok",
        "don't book it", "yes \U0001f914", "it's fine thanks", "ok bye", "thanks",
        "yes if it's free", "No. Changes needed.", "no changes", "Oh, great.", "yeah, right",
        "Lovely, thanks.",
    ],
)  # fmt: skip
def test_nothing_else_is_a_yes_to_a_read_back(gym, text, after):
    kinds = {act.kind for act in gym.understand(text, after=after)}
    assert not kinds & {"affirm", "affirm_intent", "select"}


def test_an_order_agrees_only_to_what_was_read_back():
    assert is_plain_yes("yes, cancel it", SHALL_I_CANCEL)
    assert not is_plain_yes("yes, cancel it", READ_BACK)
    assert not is_plain_yes("book it", SHALL_I_CANCEL)
    assert not is_plain_yes("book it", [Act("repeat")])  # which may hide a cancellation
    assert not is_plain_yes("we are happy with it", SHALL_I_CANCEL)
    shall_i_amend = [*READ_BACK, Act("offer_intent", "class", value="amend")]
    assert not is_plain_yes("I want to change it", shall_i_amend)


def test_the_owners_questions_and_words_leave_the_task_alone(tmp_path):
    more = (
        "  policy: {ask: [What is your cancellation policy?], answer: Free.}\nwording: {'yes': ja}"
    )
    bot = gym_bot.load(tmp_path, more=more)
    assert [act.value for act in bot.understand("cancel my booking", OFFER)] == ["cancel"]
    assert [act.slot for act in bot.understand("your cancellation policy?", OFFER)] == ["policy"]
    assert [act.kind for act in bot.understand("Ja!", READ_BACK)] == ["affirm"]
    assert "goodbye" not in [act.kind for act in bot.understand("can I see you tomorrow?", OFFER)]


def test_any_text_gives_acts_that_a_session_takes(gym, clinic):
    pieces = re.split(
        " ",
        "yes no not or and between to at after under 0 7 24 31 99:99 12:30 1.5.2027 2027-13-45 1/0 "
        "999999999999 1e9 2th 45th february next week weekend tonight noon half past quarter pm a "
        "hundred point name is under from Intro Sam locker cancel change ref AB12 any mind cheaper "
        "£ + - . , ? ' n't @ a@b.c \u00b2 \u0663 \u4e09 \U0001f600 \u0130 \x00 <b> _ 01632960083",
    )
    draw = random.Random(0)
    for bot in gym, clinic:
        session, kinds = bot.session(now=NOW), set()
        for _ in range(1500):
            text = draw.choice([" ", " ", ""]).join(draw.choices(pieces, k=draw.randint(1, 7)))
            reply = session.respond(text)
            assert reply.text
            assert all(0 < act.confidence < 1 for act in reply.understood)
            kinds |= {act.kind for act in reply.understood}
        assert kinds >= {"inform", "inform_intent", "negate"}


def test_a_hotel_is_a_type_only_where_it_is_meant_as_one():
    town, offer = Bot.load("scripted"), [Act("offer", "hotel", "name", "Elm House")]
    assert informs(town, "I need a hotel in the north", []) == {"area=north"}
    assert informs(town, "I don't mind the type of the hotel", offer) == {"type=dontcare"}
    for text in "I'd prefer a hotel", "the type should be hotel":
        assert informs(town, text, offer) == {"type=hotel"}


def test_a_user_backs_out_of_any_services_read_back(tmp_path):
    bot = Bot.load("scripted", library.write(tmp_path, splits=["dev"]))
    after = [Act("confirm", "Libraries_1", "days", "7")]
    assert [act.kind for act in bot.understand("never mind, forget it", after)] == ["negate_intent"]


def test_the_weights_are_small():
    assert SHIPPED.stat().st_size < 10_000_000
