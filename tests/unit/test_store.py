"""Bookings in a store outlast the bot, and edits of its tables."""

import contextlib
import sqlite3
import stat

import pytest
from gym_bot import CONFIG, NOW, TABLE, YES, booked, load, said, wishes

from ppo_tuner.dialogue import Act, Bot
from ppo_tuner.dialogue.serving import store as stores
from ppo_tuner.dialogue.serving.bookings import all_bookings
from ppo_tuner.dialogue.serving.store import Store, StoreError

LEAD = "class=Lead, people=3, surname=Ito"  # which has 5 places
CANCEL = Act("inform_intent", value="cancel")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "store.sqlite"


@pytest.fixture
def bot(tmp_path, file):
    return load(tmp_path, store=file)


def edited(file, table=TABLE, config=CONFIG):
    (file.parent / "t.csv").write_text(table)
    (file.parent / "services.yml").write_text(config)
    return Bot.load("scripted", file.parent, store=file)


def left(bot, name="Lead"):
    asked = [*wishes(f"class={name}"), Act("request", "class", "places")]
    return int(said(bot.session(now=NOW).respond(asked), "inform")["places"])


def change(bot, user, reference, *acts):
    session = bot.session(user=user, now=NOW)
    session.respond([Act("inform", None, "reference", reference), *acts])
    return said(session.respond([YES]), "notify_success")


def test_another_bot_has_the_places_and_the_users_bookings(bot, file):
    reference = booked(bot.session(user="ann", now=NOW), LEAD)
    later = edited(file)
    assert left(later) == 2
    assert change(later, "bob", reference, CANCEL) == {}
    assert change(later, "ann", reference, *wishes("people=1")) == {"amended": reference}
    assert left(bot) == left(later) == 4
    assert change(bot, "ann", reference, CANCEL) == {"cancelled": reference}
    assert left(bot) == left(later) == 5
    (stored,) = all_bookings(bot.store)
    assert (stored.is_cancelled, stored.user, stored.details["people"]) == (True, "ann", "1")


def test_two_bots_sell_no_place_twice_and_know_each_others_keys(bot, file):
    other = edited(file)
    first, second = bot.session(now=NOW), other.session(now=NOW)
    for session in first, second:
        session.respond(wishes(LEAD))
    replayed = other.session(first.state())
    assert first.respond([YES]).text == replayed.respond([YES]).text
    assert said(second.respond([YES]), "notify_failure") == {None: "no_room"}
    assert len(all_bookings(bot.store)) == 1


def reordered():
    header, *rows = [line.split(",") for line in TABLE.splitlines()]
    return "\n".join(",".join(row[::-1]) for row in [header, *rows[::-1]])


@pytest.mark.parametrize(
    ("table", "config", "places"),
    [
        (reordered(), CONFIG.replace("[date, start]", "[start, date]"), 2),
        (TABLE.replace("Lead", "LEAD").replace("2027-03-02,19:00", "2 March 2027,7pm"), CONFIG, 2),
        (TABLE.replace("no,5", "no,9"), CONFIG, 6),
        (TABLE.replace("teachers", "staff"), CONFIG.replace("teachers", "staff"), 2),
        (TABLE, CONFIG.replace("people", "party"), 2),
    ],
    ids=["order", "spelling", "capacity", "column", "detail"],
)
def test_a_booking_survives_an_edit(bot, file, table, config, places):
    reference = booked(bot.session(user="ann", now=NOW), LEAD)
    later = edited(file, table, config)
    assert (left(later), left(later, "Slab")) == (places, 6)
    assert change(later, "ann", reference, CANCEL) == {"cancelled": reference}
    assert left(later) == places + 3


def test_a_party_may_shrink_in_a_row_that_has_shrunk(bot, file):
    reference = booked(bot.session(user="ann", now=NOW), LEAD)
    later = edited(file, TABLE.replace("no,5", "no,1"))
    assert change(later, "ann", reference, *wishes("people=4")) == {}
    assert change(later, "ann", reference, *wishes("people=2")) == {"amended": reference}


def test_the_owner_hears_of_bookings_whose_row_is_gone(file, caplog):
    table = TABLE.replace("2027", "2127")
    reference = booked(edited(file, table).session(user="ann", now=NOW), LEAD)
    later = edited(file, table.replace("Lead", "Ropes"))
    assert reference in caplog.text
    assert change(later, "ann", reference, CANCEL) == {"cancelled": reference}


def test_a_booking_of_a_service_that_is_gone_is_not_found(bot, file, caplog):
    reference = booked(bot.session(user="ann", now=NOW), LEAD)
    later = edited(file, config=CONFIG.replace("  class:", "  course:"))
    assert reference in caplog.text
    assert change(later, "ann", reference, CANCEL) == {}


def test_a_transaction_that_fails_takes_no_places(bot):
    with contextlib.suppress(KeyError), bot.store.transaction():
        booked(bot.session(now=NOW), LEAD)
        assert left(bot) == 2
        raise KeyError
    assert (left(bot), all_bookings(bot.store)) == (5, [])


def test_a_locked_store_loses_nothing(tmp_path, file, monkeypatch):
    monkeypatch.setattr(stores, "_LOCKED_SECONDS", 0.01)
    session = load(tmp_path, store=file).session(now=NOW)
    session.respond(wishes(LEAD))
    with contextlib.closing(sqlite3.connect(file)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreError, match="locked"):
            session.respond([YES])
        assert all_bookings(Store(file)) == []  # it can be read meanwhile
    assert "reference" in said(session.respond([YES]), "inform")


def test_only_its_owner_can_read_it(bot, file):
    booked(bot.session(now=NOW), LEAD)
    assert [stat.S_IMODE(each.stat().st_mode) for each in file.parent.glob("store*")] == [0o600] * 3


def written(file, statement):
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.execute(statement)


def later_format(file):
    Store(file).close()
    written(file, "PRAGMA user_version = 2")


def damaged(file):
    Store(file).close()
    file.write_bytes(file.read_bytes()[:8192].ljust(file.stat().st_size, b"x"))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda file: file.write_text(TABLE), "not a database"),
        (lambda file: written(file, "CREATE TABLE bookings (x)"), "another program's"),
        (later_format, "later ppo-tuner"),
        (damaged, "damaged|malformed"),
    ],
)
def test_a_file_that_is_no_sound_store_is_refused_and_left_alone(file, make, message):
    make(file)
    before = file.read_bytes()
    with pytest.raises(StoreError, match=message):
        Store(file)
    assert file.read_bytes() == before


def test_a_place_where_no_file_can_be_is_named(tmp_path):
    for path in tmp_path, tmp_path / "none" / "store":
        with pytest.raises(StoreError, match=str(path)):
            Store(path)


def test_the_choices_are_a_slots_few_values_or_yes_and_no(tmp_path):
    bot = load(tmp_path, more="wording: {'yes': ja, 'no': nein}")
    reply = bot.session().respond([Act("greet")])

    def choices(*acts):
        return bot.choices(reply._replace(acts=[Act(*act) for act in acts]))

    yes_and_no = [("Ja", "yes"), ("Nein", "no")]
    assert (
        choices(("req_more",)) == choices(("offer", "class"), ("request", "class", "price")) == []
    )
    assert choices(("confirm", "class", "people", "2")) == yes_and_no
    assert choices(("request", "locker", "surname"), ("request", "locker", "pets")) == yes_and_no
    assert choices(("request", "class", "date"))[0] == ("Monday 1 March 2027", "2027-03-01")
    levels = choices(("request", "class", "price"), ("request", "class", "level"))
    assert [choice.payload for choice in levels] == ["advanced", "beginner", "middling"]


def test_a_full_store_refuses_a_booking_and_keeps_the_earlier_ones(file, monkeypatch):
    monkeypatch.setattr(stores, "_MOST_PAGES", 1)  # SQLite makes that its present size
    bot, made = edited(file, TABLE.replace("no,5", "no,900")), []
    with pytest.raises(StoreError, match="full"):
        made.extend(booked(bot.session(now=NOW), LEAD) for _ in range(300))
    assert [booking.reference for booking in all_bookings(bot.store)] == made != []
    assert left(bot) == 900 - 3 * len(made)
