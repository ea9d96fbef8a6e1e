"""What a server keeps of each user from turn to turn, and for how long."""

import shutil
from datetime import datetime

import pytest
from chat_server import LEAD, reference_in, write_gym
from paths import ROOT

from ppo_tuner.dialogue import Bot
from ppo_tuner.dialogue.serving import conversations as c
from ppo_tuner.dialogue.serving import tables
from ppo_tuner.dialogue.serving.bookings import all_bookings
from ppo_tuner.dialogue.serving.web.queue import Allowance


class Killed(BaseException):
    """Ends a turn where it stands."""


class Site:
    """Conversations under a clock that the test sets."""

    def __init__(self, folder, backend=None):
        self.folder, self.backend = write_gym(folder), backend
        self.time = datetime(2127, 3, 1, 12).timestamp()
        self.restart()

    def restart(self):
        self.bot = Bot.load("scripted", self.folder, self.backend, store=self.folder / "store")
        self.talks = c.Conversations(self.bot, lambda: self.time)

    def say(self, text, user="ann", id=None, after=None):
        self.time += 1
        turns = self.talks.answer(user, c.Message(text=text, id=id), after)
        return " ".join(turn.text for turn in turns)

    def book(self):
        assert "Shall I book it?" in self.say(LEAD)
        return reference_in(self.say("yes"))

    @property
    def bookings(self):
        return all_bookings(self.bot.store)

    @property
    def users(self):
        return [user for (user,) in self.bot.store.run("SELECT user FROM conversations ORDER BY 1")]


@pytest.fixture
def site(tmp_path, monkeypatch):
    references = (f"K7RM{nth}XW4PQ" for nth in range(2, 10))
    monkeypatch.setattr(tables, "new_reference", references.__next__)
    return Site(tmp_path)


def test_each_turn_has_its_own_now(site):
    site.time = datetime(2127, 3, 2, 18, 50).timestamp()
    site.say(LEAD)
    site.time += 20 * 60
    assert "has already begun" in site.say("yes")


def test_after_an_idle_hour_a_yes_books_nothing(site):
    site.say(LEAD)
    site.time += c.IDLE_SECONDS
    site.say("yes")
    assert site.bookings == []


@pytest.mark.parametrize("end", ["goodbye", "an hour", "a day", "forgetting"])
def test_a_new_session_finds_a_booking_only_by_its_reference(site, end):
    reference = site.book()
    if end == "goodbye":
        site.say("goodbye")
    elif end == "forgetting":
        site.talks.forget("ann")
    else:
        site.time += c.IDLE_SECONDS if end == "an hour" else c.KEPT_SECONDS
    assert bool(site.talks.transcript("ann")) == (end in ("goodbye", "an hour"))
    assert "no such booking" in site.say("cancel my booking")
    assert "no such booking" in site.say(f"cancel booking {reference}", "bob")
    site.say(f"cancel booking {reference}")
    assert f"cancelled the booking {reference}" in site.say("yes")


def test_a_message_that_is_sent_again_gets_its_answer_again(site):
    read_back = site.say(LEAD, id="1")
    booked = site.say("yes", id="2")
    assert (site.say(LEAD, id="1"), site.say("yes", id="2")) == (read_back, booked)
    assert len(site.talks.transcript("ann")) == 2


def test_so_does_the_yes_that_booked_even_without_an_id(site):
    assert site.book() == reference_in(site.say("yes"))
    assert len(site.bookings) == 1


def test_a_yes_to_an_earlier_read_back_books_nothing(site):
    site.say(LEAD, id="1", after="")
    site.say("make it 4 people", id="2", after="1")
    assert (site.say("yes", id="3", after="1"), site.bookings) == ("", [])
    assert reference_in(site.say("yes", id="3", after="2"))


def test_a_session_that_no_longer_fits_the_services_begins_anew(site):
    site.say(LEAD)
    config = site.folder / "services.yml"
    config.write_text(config.read_text().replace("  class:", "  course:"))
    site.restart()
    assert "Shall I book it?" in site.say(LEAD)


def test_a_turn_that_is_cut_off_leaves_no_booking_and_takes_no_places(site, monkeypatch):
    def kill(_reply):
        assert site.bookings
        raise Killed

    site.say(LEAD)
    with monkeypatch.context() as patch:
        patch.setattr(site.bot, "choices", kill)
        with pytest.raises(Killed):
            site.say("yes")
    assert site.bookings == []
    assert reference_in(site.say("yes"))


def test_a_search_that_was_cut_off_is_not_taken_up_behind_the_users_back(tmp_path):
    def backend(service, intent, values):
        calls.append(intent)
        raise Killed

    calls, site = [], Site(tmp_path, backend)
    with pytest.raises(Killed):
        site.say(LEAD)
    assert (site.talks.transcript("ann"), calls) == ([], ["search"])


def test_old_conversations_are_deleted_and_the_longest_idle_give_way(site, monkeypatch):
    monkeypatch.setattr(c, "MOST_KEPT", 3)
    for user in "abcad":
        site.say("hello", user)
    assert site.users == ["a", "c", "d"]
    site.time += c.KEPT_SECONDS
    site.say("hello", "e")
    assert site.users == ["e"]


def test_a_transcript_keeps_only_its_end(site):
    for nth in range(40):
        site.say("hello", id=f"{nth:<1000}")
    kept = [int(turn.message.id) for turn in site.talks.transcript("ann")]
    assert 20 < len(kept) < 30
    assert kept == list(range(40))[-len(kept) :]


def test_an_allowance_is_each_users_own_and_comes_back():
    allowance = Allowance(rate=3)
    assert [allowance.spend("ann", 100) for _ in range(5)] == [0, 0, 0, 20, 20]
    assert allowance.spend("bob", 100) == 0
    assert [allowance.spend("ann", now) for now in (115, 120, 120)] == [5, 0, 20]
    assert [allowance.spend("ann", 9000) for _ in range(4)] == [0, 0, 0, 20]


def test_a_store_of_format_1_opens_whole(tmp_path):
    """Ann has booked and amended, Bob has cancelled, and Cy has been read a booking back."""
    shutil.copy(ROOT / "tests/fixtures/store-format-1/bookings.sqlite", tmp_path / "store")
    site = Site(tmp_path)
    ann, bob = site.bookings
    assert (ann.user, ann.details["people"], bob.is_cancelled) == ("ann", "2", True)
    assert reference_in(site.say("yes", "cy"))
    site.say(f"cancel booking {ann.reference}")
    assert "cancelled the booking" in site.say("yes")
    assert "room for only 2" in site.say(LEAD, "di")
