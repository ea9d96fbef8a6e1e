"""Whole conversations in sentences, with our understander or the owner's."""

import json

import gym_bot
import pytest
from gym_bot import NOW, said

from ppo_tuner.dialogue import Act, Bot
from ppo_tuner.dialogue.language.typed import Reader

WISH = "two places in a beginners' class on wednesday, under the name Ito"


@pytest.fixture
def gym(tmp_path):
    return gym_bot.load(tmp_path)


def at_a_read_back(bot):
    session = bot.session(user="ann", now=NOW)
    reply = session.respond(gym_bot.wishes("class=Slab, date=2027-03-03, people=2, surname=Ito"))
    assert "Shall I book it?" in reply.text
    return session


def is_done(reply):
    return any(act.kind == "notify_success" for act in reply.acts)


def test_a_booking_is_made_amended_and_cancelled_in_a_later_session(gym):
    session = gym.session(user="ann", now=NOW)
    reply = session.respond(WISH)
    assert {act.slot for act in reply.understood} >= {"people", "level", "date", "surname"}
    for _ in range(3):
        if "Shall I book it?" not in reply.text:
            reply = session.respond("I don't mind")
    wanted = {"class": "Intro", "date": "2027-03-03", "start": "18:00", "people": "2"}
    assert said(reply, "confirm") == wanted | {"surname": "Ito"}
    assert said(session.respond("no, Itoh"), "confirm")["surname"] == "Itoh"
    reference = said(session.respond("yes please"), "inform")["reference"]
    assert said(session.respond("can you change it to just me?"), "confirm")["people"] == "1"
    assert said(session.respond("ok"), "notify_success") == {"amended": reference}

    request = f"I need to cancel my booking {reference.lower()}"
    assert gym.session(user="bob").respond(request).text.count("no such booking") == 1
    later = gym.session(user="ann", now=NOW)
    assert "Shall I cancel" in later.respond(request).text
    assert said(later.respond("yes, cancel it"), "notify_success") == {"cancelled": reference}


def test_doubts_never_add_up_to_a_yes_and_the_read_back_stands(gym):
    session = at_a_read_back(gym)
    for text in ["yes?", "I think so", "hmm ok...", "yes, but when are you open?"] * 3:
        reply = session.respond(text)
        assert not is_done(reply)
        assert "Shall I book it?" in reply.text
    assert is_done(gym.session(json.loads(json.dumps(session.state()))).respond("yes"))


def test_a_wish_to_move_a_booking_gets_a_true_answer(gym):
    session = at_a_read_back(gym)
    session.respond("yes")
    assert "I cannot move a booking" in session.respond("can I move it to the 9th").text


def test_a_plainly_typed_value_is_not_confirmed(tmp_path):
    def confirms(confidence):
        session = gym_bot.load(tmp_path).session(now=NOW)
        wish = Act("inform", "class", "date", "2027-03-20", confidence)
        session.respond(gym_bot.wishes("level=advanced, start=19:00, price=30, kids=no"))
        return bool(said(session.respond([wish]), "confirm"))

    assert confirms(0.8)
    assert not confirms(0.95)


def test_to_decline_a_booking_is_not_to_ask_for_one(gym):
    session = at_a_read_back(gym)
    reply = session.respond("I'm not looking to make a booking, so I don't care about the people")
    assert [act.kind for act in reply.understood] == ["negate_intent"]
    assert "Nothing has been booked" in reply.text


def test_a_stored_session_knows_its_last_question(gym):
    session = gym.session(now=NOW)
    reply = session.respond(gym_bot.wishes("class=Slab, date=2027-03-03, people=2"))
    assert "surname" in said(reply, "request")
    assert said(gym.session(session.state()).respond("Brown"), "confirm")["surname"] == "Brown"


def test_whoever_is_lost_hears_what_the_bot_can_do(gym):
    for text in "Hi, I'd like to book", "qwrtz":
        assert gym.session().respond(text).text.endswith("I can help with the class and locker.")


@pytest.mark.parametrize(("text", "words"), [("a" * 1001, "1,001 characters"), (7, "is no text")])
def test_bad_text_is_refused(gym, text, words):
    with pytest.raises(ValueError, match=words):
        gym.understand(text)


def test_the_owners_understander_gets_what_it_asks_for(tmp_path):
    calls = []

    def understander(text, after, now):
        calls.append((text, after, now))
        return [Act("inform", "class", "level", "advanced", 0.8)]

    session = gym_bot.load(tmp_path, understander=understander).session(now=NOW)
    first = session.respond("f\u00fcr Fortgeschrittene")
    session.respond("noch mal")
    assert first.understood == [Act("inform", "class", "level", "advanced", 0.8)]
    assert calls == [("f\u00fcr Fortgeschrittene", [], NOW), ("noch mal", first.acts, NOW)]


def test_the_owners_understander_cannot_book_on_a_doubt(tmp_path):
    bot = gym_bot.load(tmp_path, understander=lambda text: [Act("affirm")])
    session = at_a_read_back(bot)
    assert not any(is_done(session.respond(text)) for text in ("ja?", "yes but wait", "maybe"))
    assert is_done(session.respond("ja, bitte"))


@pytest.mark.parametrize(
    ("given", "words"), [("rasa", "must be a function"), (lambda text: text, "is no Act")]
)
def test_a_wrong_understander_is_named(given, words):
    with pytest.raises(ValueError, match=words):
        Bot.load("scripted", understander=given).understand("hello")


@pytest.mark.parametrize(
    ("line", "is_text"),
    [("class level=advanced", False), ("price?", False), ("other", False), ("yes, price?", True),
     ("a class please", True)],
)  # fmt: skip
def test_chat_tells_acts_from_sentences(gym, line, is_text):
    session = at_a_read_back(gym)
    assert (Reader(gym.ontology()).acts_or_text(line, session.topic) == line) == is_text


def test_chat_shows_what_it_heard(shell):
    process = shell.start("ppo-tuner", "chat", "scripted", "--show-acts", typing=True)
    shown = process.communicate("Hi, I'd like a cheap restaurant\n...\n", timeout=200)[0]
    assert "inform restaurant.pricerange=cheap (" in shown
    assert "Heard:  nothing" in shown
