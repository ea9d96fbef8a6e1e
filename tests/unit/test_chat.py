"""Talking to a policy, and watching it."""

import os
import pty
import re
import select
import subprocess

import library
import pytest
from commands import BIN

from ppo_tuner.dialogue.acts import Act, Ontology, Topic
from ppo_tuner.dialogue.environment import dialogue_seeds
from ppo_tuner.dialogue.evaluation import GOAL_SEED, fault, play
from ppo_tuner.dialogue.language.conversation import transcribe
from ppo_tuner.dialogue.language.sentences import Context, sentences
from ppo_tuner.dialogue.language.typed import Reader, as_line
from ppo_tuner.dialogue.serving.bot import Bot
from ppo_tuner.errors import InputError

HOTEL = Topic("hotel")
SLOTS = {"area": ["north", "south"], "name": ["Elm House", "Elm Lodge"], "entrance fee": None}
READER = Reader(Ontology({HOTEL: SLOTS, Topic("hospital"): {"phone": None}}, ("affirm",), []))


def test_a_typed_time_is_read_in_any_spelling():
    def reply(time):
        wishes = {"departure": "wenlow", "destination": "dunwick", "day": "monday", "leaveAt": time}
        said = [Act("inform", "train", slot, value) for slot, value in wishes.items()]
        said.append(Act("inform", "train", "arriveBy", "dontcare"))
        return Bot.load("scripted").session().respond(said).acts

    assert reply("5:30pm") == reply("17:30") != reply("05:30")


def test_a_line_is_read_with_spaces_commas_and_any_case():
    assert READER.read("Hotel yes NAME = elm house, area=any entrance_fee?", None) == [
        Act("inform_intent", "hotel"),
        Act("affirm", "hotel"),
        Act("inform", "hotel", "name", "Elm House"),
        Act("inform", "hotel", "area", "dontcare"),
        Act("request", "hotel", "entrance fee"),
    ]
    assert READER.read("name=1, High St", HOTEL) == [Act("inform", "hotel", "name", "1, High St")]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("hotl", "Did you mean hotel"),
        ("area=north", "Start with a topic"),
        ("hotel aera=north", "Did you mean area"),
        ("hospital phone=1", "Ask for it with phone"),
        ("hotel area=", "Give area a value"),
    ],
)
def test_a_wrong_line_gets_advice(line, words):
    with pytest.raises(InputError, match=words):
        READER.read(line, None)


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("ho", ["hospital", "hotel"]),
        ("hotel a", ["area=", "area?"]),
        ("hotel area=", ["north", "south", "any"]),
        ("hotel name=elm h", ["House"]),
        ("hotel name=Elm House en", ["entrance_fee?"]),
        ("hotel area=x", []),
    ],
)
def test_topics_slots_and_values_are_completed(line, options):
    assert READER.complete(line, None) == options


def test_acts_become_sentences_in_a_persons_order():
    acts = [
        Act("request", "hotel", "people"),
        Act("inform", "taxi", "car type", "van"),
        Act("inform", "hotel", "pricerange", "cheap"),
        Act("inform", "hotel", "phone", "?"),
        Act("offer", "hotel", "name", "Elm House"),
    ]
    assert sentences(acts, False, Context("hotel")) == (
        "How about Elm House? The price range is cheap and I do not know the phone. "
        "What number of people would you like? (Taxi:) The car type is van."
    )


def test_a_transcript_is_the_dialogue_that_was_scored(town):
    def careless(obs):
        return town.scripted_system()(obs) & ~obs.features[:, [0]]

    verdicts = play(town, careless, "dev", 40)
    assert 0 < verdicts["clean_success"].mean() < 1
    for verdict, seed in zip(verdicts, dialogue_seeds(GOAL_SEED, 40), strict=True):
        _, turns, found = transcribe(town, careless, "dev", seed)
        assert (len(turns) + 1, found) == (verdict["turns"], fault(verdict))


def test_a_person_borrows_a_book(tmp_path):
    bot = Bot.load("scripted", library.write(tmp_path, splits=["dev"]))
    session, reader, replies = bot.session(), Reader(bot.ontology()), []
    for line in (
        "Libraries_1.FindBooks",
        "genre=poetry",
        "other",
        "pages?",
        "select",
        "yes",
        "no days=2",
        "yes",
    ):
        text = session.respond(reader.read(line, session.topic)).text
        replies.append(re.sub(r", with the reference \w+", "", text))
    assert replies == [
        "What genre and author would you like?",
        "I found 3. How about Poetry tale 1? The genre is Poetry and the author is Writer 1. "
        "Would you like to borrow book?",
        "How about Poetry tale 2? The genre is Poetry and the author is Writer 2. "
        "Would you like to borrow book?",
        "The pages is 200. Would you like to borrow book?",
        "Would you like to borrow book?",
        "Please confirm that the title is Poetry tale 2 and the days is 7.",
        "Please confirm that the title is Poetry tale 2 and the days is 2.",
        "It is booked. Anything else?",
    ]


@pytest.mark.parametrize(
    ("in_library", "line"),
    [
        (False, "hotel area=centre pricerange=cheap"),
        (True, "Libraries_1.FindBooks genre=Crime"),
    ],
)
def test_every_worlds_example_opens_a_session_that_disturbs_no_other(tmp_path, in_library, line):
    bot = Bot.load("scripted", library.write(tmp_path, splits=["dev"]) if in_library else None)
    ontology = bot.ontology()
    assert as_line(ontology.example) == line
    assert Reader(ontology).read(line, None) == ontology.example
    first, second = bot.session(), bot.session()
    reply = first.respond(ontology.example)
    assert first.topic.service in [act.service for act in reply.acts]
    assert second.topic is None
    assert second.respond(ontology.example) == reply != first.respond(ontology.example[1:])


@pytest.mark.slow
def test_chat_in_a_terminal_completes_with_tab(shell):
    ours, theirs = pty.openpty()
    command = [BIN / "ppo-tuner", "chat", "scripted"]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, env=shell.variables)
    os.close(theirs)

    def say(keys):
        os.write(ours, keys.encode())
        shown = ""
        while not shown.endswith("You:    "):
            assert select.select([ours], [], [], 200)[0], shown
            shown += os.read(ours, 4096).decode()
        return shown

    assert "the built-in town" in say("")
    reply = say("rest\t area=nor\t food=any pricerange=any pho\t\n")
    assert "restaurant area=north food=any pricerange=any phone?" in reply
    assert "System: How about " in reply
    assert "The phone is 0" in reply
    assert "Shall I book it?" in say("people=2 day=friday time=18:00\n")
    assert "booked, with the reference" in say("yes\n")
    assert "Did you mean food" in say("fod=thai\n")
    assert "nothing that matches" in say(
        "hotel stars=4 type=hotel area=north name=any parking=no internet=no pricerange=cheap\n"
    )
    os.write(ours, b"\x04")
    assert process.wait(30) == 0
    os.close(ours)


def test_watching_prints_goals_turns_and_verdicts(shell):
    dialogue = library.visit("Cri\x1b[2Jme")
    library.write(shell.folder / "mine", [dialogue], ["dev"])
    shown = shell.call("ppo-tuner", "chat", "scripted", "--data", "mine", "--watch", 2).stdout
    assert shown.count("A clean success.") == 2
    assert "Goal:   Find books: genre Cri[2Jme; ask for pages." in shown
    assert "\x1b" not in shown
