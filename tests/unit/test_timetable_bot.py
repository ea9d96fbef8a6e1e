"""A bot with dates, wishes, named items, places, questions beside the task, and its own words."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from gym_bot import NO, NOW, OTHER, TABLE, YES, booked, load, row_in, said, wishes

from ppo_tuner.dialogue import Act, Bot
from ppo_tuner.errors import InputError

CANCEL = Act("inform_intent", value="cancel")


def listing(service, intent, values):
    """A back end of the release's kind, which knows only each column's own rule."""
    header, *lines = (line.split(",") for line in TABLE.splitlines())
    rows = [dict(zip(header, line, strict=True)) for line in lines]
    if intent != "search":
        return [{"reference": "R1"}]

    def meets(row, slot, value):
        return float(row[slot]) <= float(value) if slot == "price" else value in row[slot]

    return [row for row in rows if all(meets(row, *pair) for pair in values.items())]


@pytest.fixture(params=["scripted", "default"])
def bot(request, tmp_path):
    return load(tmp_path, model=request.param)


@pytest.fixture
def session(bot):
    return bot.session(now=NOW)


def all_offers(session, line):
    replies = [session.respond(wishes(line)), *(session.respond([OTHER]) for _ in range(7))]
    return set(filter(None, map(row_in, replies)))


@pytest.mark.parametrize("backend", [None, listing], ids=["tables", "a caller's"])
@pytest.mark.parametrize(
    ("line", "rows"),
    [
        ("level=novice", {("Intro", 3), ("Intro", 9)}),  # one is over, and one full
        ("level!=beginner", {("Lead", 2), ("Slab", 3)}),
        ("level=advanced, level=middling", {("Lead", 2), ("Slab", 3)}),
        ("start>=6pm, start<=19:00", {("Lead", 2), ("Intro", 3)}),
        ("price=14", {("Intro", 3), ("Intro", 9)}),
        ("price>=15", {("Lead", 2), ("Slab", 3)}),
        ("date>=wednesday, teachers=Sam", {("Slab", 3)}),
        ("teachers!=Jo", {("Intro", 3)}),
        ("date=tomorrow, kids=false", {("Lead", 2)}),
        ("class!=Intro", {("Lead", 2), ("Slab", 3)}),
    ],
)
def test_just_the_rows_that_meet_the_wishes_are_offered(tmp_path, backend, line, rows):
    assert all_offers(load(tmp_path, backend).session(now=NOW), line) == rows


def test_without_a_now_no_row_is_past(tmp_path):
    assert ("Intro", 1) in all_offers(load(tmp_path).session(), "level=beginner")


def test_a_refused_value_leaves_the_earlier_wish(session):
    session.respond(wishes("price=14"))
    assert said(session.respond(wishes("price=cheaper")), "notify_failure") == {"price": "cheaper"}
    assert all_offers(session, "kids=dontcare") == {("Intro", 3), ("Intro", 9)}


def test_a_no_to_an_offer_brings_the_next_and_each_has_its_key(session):
    session.respond(wishes("level=beginner, date=dontcare"))
    replies = [session.respond(wishes("start=dontcare, price=dontcare")), session.respond([NO])]
    assert {row_in(reply) for reply in replies} == {("Intro", 3), ("Intro", 9)}
    assert "start" in said(replies[1], "offer")


def test_a_no_to_a_row_that_came_with_its_read_back_brings_the_next(session):
    first = session.respond(wishes("level=beginner, people=1, surname=Li"))
    first = first if row_in(first) else session.respond(wishes("date=dontcare"))
    assert (row_in(first), row_in(session.respond([NO]))) == (("Intro", 3), ("Intro", 9))


def test_a_booking_is_followed_by_no_offer_or_fact(session):
    session.respond(wishes("class=Lead, people=1, surname=Li"))
    acts = session.respond([YES]).acts
    assert [act.slot for act in acts if act.kind in ("offer", "inform")] == ["reference"]


def test_a_name_holds_when_wishes_follow_and_the_bot_says_if_it_does_not_fit(session):
    session.respond(wishes("class=Slab, people=1, surname=Li"))
    assert row_in(session.respond(wishes("date=3 March"))) == ("Slab", 3)
    reply = session.respond([NO, *wishes("date=2 March")])
    assert reply.text == (
        "Sorry, I have no Slab where the date is Tuesday 2 March 2027. Shall I look for another?"
    )
    assert row_in(session.respond([YES])) == ("Lead", 2)


def test_a_name_keeps_the_earlier_wishes_that_it_can_meet(bot):
    for name, row in ("Intro", ("Intro", 9)), ("Lead", ("Lead", 2)):
        session = bot.session(now=NOW)
        session.respond(wishes("date=9 March"))
        assert row_in(session.respond(wishes(f"class={name}, people=1, surname=Li"))) == row


def test_another_day_at_the_read_back_keeps_the_class(session):
    assert row_in(session.respond(wishes("date=9 March, people=1, surname=Li"))) == ("Intro", 9)
    session.respond([NO, *wishes("date=3 March, start>=19:00")])
    assert row_in(session.respond([NO, *wishes("start=dontcare")])) == ("Slab", 3)


def test_a_full_class_is_refused_with_the_nearest_that_has_room(session):
    reply = session.respond(wishes("class=Intro, date=tomorrow, people=4, surname=Li"))
    assert reply.text.startswith(
        "Sorry, Intro (Tuesday 2 March 2027, 18:00) is full. The nearest that is free is Intro."
    )
    assert (said(reply, "notify_failure"), row_in(reply)) == ({None: "no_room"}, ("Intro", 9))


def test_a_smaller_party_gets_the_class_that_was_refused(session):
    reply = session.respond(wishes("class=Intro, date=3 March, people=4, surname=Li"))
    assert "has room for only 2" in reply.text
    assert row_in(session.respond(wishes("people=2"))) == ("Intro", 3)


@pytest.mark.parametrize("people", ["0", "-2", "1.5", "many"])
def test_places_are_whole(session, people):
    assert booked(session, f"class=Lead, people={people}, surname=Li") is None


def test_places_follow_bookings_amendments_and_cancellations(bot, session):
    def left():
        other = bot.session(now=NOW)
        other.respond(wishes("class=Lead"))
        reply = other.respond([Act("request", "class", "places")])
        return (said(reply, "offer") | said(reply, "inform")).get("places")

    assert booked(session, "class=Lead, people=2, surname=Li")
    assert left() == "3"
    session.respond(wishes("people=6"))
    assert "room for only 5" in session.respond([YES]).text
    booked(session, "people=4")
    assert left() == "1"
    session.respond([CANCEL])
    session.respond([YES])
    assert left() == "5"


def test_no_place_is_sold_twice_under_threads(tmp_path):
    bot = load(tmp_path)
    sessions = [bot.session(now=NOW) for _ in range(40)]
    for session in sessions:
        session.respond(wishes("class=Lead, people=2, surname=Li"))
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda session: session.respond([YES]), sessions))
    assert sum(bool(said(reply, "notify_success")) for reply in replies) == 2
    assert sum("room for only 1" in reply.text for reply in replies) == 38


def test_a_class_that_has_begun_since_the_read_back_is_not_booked(bot, session):
    session.respond(wishes("class=Lead, people=1, surname=Li"))
    later = bot.session(session.state(), now=datetime(2027, 3, 2, 19, 5))
    assert said(later.respond([YES]), "notify_failure") == {None: "past"}


def test_a_replayed_state_books_once(bot, session):
    session.respond(wishes("class=Lead, people=3, surname=Li"))
    stored = json.dumps(session.state())
    replies = [bot.session(json.loads(stored)).respond([YES]) for _ in range(2)]
    assert said(replies[0], "inform")["reference"] == said(replies[1], "inform")["reference"]


@pytest.mark.parametrize("backend", [None, listing], ids=["tables", "a caller's"])
def test_only_its_own_user_finds_a_booking_in_a_later_session(tmp_path, backend):
    bot = load(tmp_path, backend)
    first = bot.session(user="ann", now=NOW)
    asks = [
        CANCEL,
        Act("inform", None, "reference", booked(first, "class=Lead, people=1, surname=Li")),
    ]
    for user in "bob", None:
        reply = bot.session(user=user).respond(asks)
        assert (said(reply, "notify_failure"), "Li" in reply.text) == ({None: "no_booking"}, False)
    later = bot.session(user="ann")
    assert said(later.respond(asks), "confirm")["surname"] == "Li"
    later = bot.session(json.loads(json.dumps(later.state())))
    assert "cancelled" in said(later.respond([YES]), "notify_success")
    assert said(first.respond([CANCEL]), "notify_failure") == {None: "no_booking"}
    with pytest.raises(InputError, match="another user's"):
        bot.session(first.state(), user="bob")


def test_a_question_beside_the_task_is_answered_and_the_task_goes_on(session):
    hours = Act("request", None, "opening hours")
    assert session.respond([hours]).text == "From 9 to 9. Anything else?"
    read_back = said(session.respond(wishes("class=Lead, people=1, surname=Li")), "confirm")
    reply = session.respond([hours])
    assert reply.text.startswith("From 9 to 9. Please confirm")
    assert said(reply, "confirm") == read_back
    reply = session.respond([YES, hours])
    assert said(reply, "inform").keys() >= {"opening_hours", "reference"}


def test_details_have_types_a_yes_answers_and_a_surname_is_offered_again(session):
    booked(session, "class=Lead, people=1, surname=Li")
    for day in "31 February", "yesterday":
        assert said(session.respond(wishes(f"from={day}", "locker")), "notify_failure") == {
            "from": day
        }
    reply = session.respond(wishes("from=03/04", "locker"))
    assert reply.text == "Do you mean Saturday 3 April 2027 or Thursday 4 March 2027?"
    assert list(said(session.respond(wishes("from=tomorrow", "locker")), "request")) == ["pets"]
    assert "from" not in said(session.respond([]), "request")
    expected = {"from": "2027-03-02", "pets": "no", "surname": "Li"}
    assert said(session.respond([NO]), "confirm") == expected


def test_a_rows_name_is_never_taken_for_the_users(tmp_path):
    (tmp_path / "t.csv").write_text("name,area\nElm,north\nOak,south")
    services = "{inn: {table: t.csv, name: name}, taxi: {book: {name: any}}}"
    (tmp_path / "services.yml").write_text(f"services: {services}")
    session = Bot.load("scripted", tmp_path).session()
    session.respond(wishes("name=Elm", "inn"))
    assert list(said(session.respond([Act("inform_intent", "taxi")]), "request")) == ["name"]


def test_a_wish_beside_a_doubtful_yes_is_kept(session):
    session.respond(wishes("from=tomorrow, pets=no, surname=Li", "locker"))
    session.respond([YES._replace(confidence=0.8), *wishes("level=advanced")])
    assert said(session.respond([YES]), "notify_success")
    assert all_offers(session, "kids=dontcare") == {("Lead", 2)}


def test_the_owner_words_it_all(tmp_path):
    words = """
labels: {class: Kurs, date: Datum, start: Beginn, people: Anzahl, surname: Name}
wording:
  confirm: "Bitte bestätigen: {facts}."
  fact: "{slot} {value}"
  and: "{first} und {last}"
  date: "{weekday}, {day}. {month}"
  weekdays: [Mo, Di, Mi, Do, Fr, Sa, So]
  months: Jan, Feb, März, Apr, Mai, Jun, Jul, Aug, Sep, Okt, Nov, Dez
  shall_i_book: Buchen?
"""
    session = load(tmp_path, more=words).session(now=NOW)
    session.respond(wishes("class=Lead, people=1"))
    assert session.respond(wishes("surname={facts.__class__}")).text == (
        "Bitte bestätigen: Kurs Lead, Datum Di, 2. März, Beginn 19:00, Anzahl 1 und Name "
        "{facts.__class__}. Buchen?"
    )


@pytest.mark.parametrize(
    ("table", "limit", "wish", "names"),
    [
        ("opens,closes\nOwl,18:00,02:00\nLark,08:00,17:00", "closes", "22:00", {"Owl"}),
        ("opens,closes\nOwl,18:00,02:00\nWren,11:00,23:00", "closes", "1am", {"Owl"}),
        ("leaves\nA,2025-03-13 18:00\nB,2025-03-14 08:00", "leaves", "2025-03-14 07:00", {"B"}),
        ("leaves\nA,2025-03-13 18:00\nB,2025-03-14 08:00", "leaves", "14 March 2025", {"B"}),
        ("opens,closes\nOwl,22:00,06:00\nLark,04:00,05:00", "closes", "22:00", {"Owl"}),
        ("leaves\nA,2025-03-13 18:00\nB,2025-03-14 08:00", "leaves", "17:00", {"A"}),
    ],
)
def test_limits_know_of_dates_and_of_midnight(tmp_path, table, limit, wish, names):
    (tmp_path / "t.csv").write_text(f"name,{table}")
    entry = f"table: t.csv, name: name, at_least: [{limit}]"
    (tmp_path / "services.yml").write_text(f"services: {{t: {{{entry}}}}}")
    session = Bot.load("scripted", tmp_path).session()
    turns = [Act("inform", "t", limit, wish)], [OTHER], [OTHER]
    assert {said(session.respond(acts), "offer").get("name") for acts in turns} - {None} == names


def test_places_are_counted_only_where_a_booking_names_one_row(tmp_path):
    load(tmp_path)
    config = tmp_path / "services.yml"
    config.write_text(config.read_text().replace("key: [date, start]", "key: [start]"))
    with pytest.raises(InputError, match="Several rows of class are Intro, 10:00"):
        Bot.load("scripted", tmp_path)


def test_a_title_that_services_yml_gives_has_its_plain_name_too(tmp_path):
    (tmp_path / "t.csv").write_text("name,Price (£)\nA,9\nB,5", "utf-8")
    entry = 'table: t.csv, name: name, at_most: ["Price (£)"]'
    (tmp_path / "services.yml").write_text(f"services: {{t: {{{entry}}}}}", "utf-8")
    reply = Bot.load("scripted", tmp_path).session().respond([Act("inform", "t", "price", 6)])
    assert reply.text == "How about B? The price is £5."
