"""The bot over HTTP, on a real server."""

import csv
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from calls import call
from chat_server import LEAD, REST, read, reference_in, running, write_gym

from ppo_tuner.dialogue import Bot
from ppo_tuner.dialogue.serving.bookings import all_bookings, write_booking
from ppo_tuner.dialogue.serving.store import Store
from ppo_tuner.dialogue.serving.web import queue
from ppo_tuner.dialogue.serving.web.guard import read_origin

SHOP, HELLO = "https://shop.example", {"sender": "ann", "message": "hello"}
ROW = {"class": "Lead", "date": "2127-03-02", "start": "19:00"}


@pytest.fixture(scope="module")
def gym(tmp_path_factory):
    return write_gym(tmp_path_factory.mktemp("gym"))


@pytest.fixture(scope="module")
def client(gym):
    """For tests that book nothing."""
    with running(Bot.load("scripted", gym), [SHOP]) as client:
        yield client


def page(client, token, message=None, method="GET", after=""):
    body = message and {"message": message, "id": message, "after": after}
    method = "POST" if message else method
    return client.call(method, "/conversation", body, authorization=f"Bearer {token * 32}")


def test_it_speaks_rasas_rest_channel(client):
    answer = client.post(17, "When are you open?", metadata={"any": "thing"})
    assert answer.body == [{"recipient_id": 17, "text": "From 9 to 9. Anything else?"}]
    (read_back,) = client.post("17", LEAD).body
    assert read_back["buttons"] == [{"title": w.title(), "payload": w} for w in ("yes", "no")]
    assert client.post("17", "/restart").body == []
    assert "booked" not in client.say("17", "yes")


def test_a_message_with_a_known_id_is_no_new_turn(client):
    first = client.say("twice", LEAD, message_id="1")
    assert client.say("twice", "make it 4 people", message_id="2") != first
    assert client.say("twice", LEAD, message_id="1") == first


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"", 400),
        (b"\xff", 400),
        (b"[" * 9000, 400),
        (b'{"sender": "a", "message": "\\ud800"}', 400),
        ([], 400),
        ({"message": "hello"}, 400),
        (HELLO | {"sender": ""}, 400),
        (HELLO | {"sender": True}, 400),
        (HELLO | {"sender": "a\nb"}, 400),
        (HELLO | {"message": ["hello"]}, 400),
        (HELLO | {"sender": "a" * 201}, 413),
        (HELLO | {"message": "a" * 1001}, 413),
        (HELLO | {"metadata": "a" * 33_000}, 413),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_request_is_refused_with_its_cause(client, body, status):
    answer = client.call("POST", REST, body)
    assert (answer.status, list(answer.body)) == (status, ["error"])


@pytest.mark.parametrize(
    "text", ["", "\0", "\U0001f600" * 1000, "'; DROP TABLE bookings; --"], ids=len
)
def test_any_text_is_answered(client, text):
    assert client.say(text[:9].encode().hex() or "none", text)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "https://other.example"}, 403),
        ({"origin": f"{SHOP}.other.example"}, 403),
        ({"origin": "http://shop.example", "host": "localhost"}, 403),
        ({"origin": "null"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"host": "other.example", "origin": "http://other.example"}, 403),
        ({"host": "127.0.0.1.other.example"}, 403),
        ({"host": "localhost:9", "origin": "http://localhost:9"}, 200),
        ({"host": "[::1]:9"}, 200),
        ({"host": "shop.example", "origin": SHOP}, 200),
    ],
)
def test_other_origins_and_hosts_are_refused(client, headers, status):
    assert client.call("POST", REST, HELLO, **headers).status == status
    assert client.call("GET", "/", **headers).status == status


def test_a_named_origin_may_call_and_frame_it(client):
    asked = client.call(
        "OPTIONS",
        REST,
        origin=SHOP,
        access_control_request_method="POST",
        access_control_request_headers="content-type",
    )
    for answer in asked, client.call("POST", REST, HELLO, origin=SHOP):
        assert (answer.status, answer.headers["access-control-allow-origin"]) == (200, SHOP)
    policy = client.call("GET", "/").headers["content-security-policy"]
    assert policy.endswith(f"frame-ancestors 'self' {SHOP}")
    assert read_origin("HTTPS://Shop.example:443/") == SHOP


def test_only_its_token_reaches_a_page_users_conversation(gym):
    with running(bot := Bot.load("scripted", gym)) as client:
        page(client, "a", LEAD)
        ((user,),) = bot.store.run("SELECT user FROM conversations")
        assert "a" * 32 not in user
        assert client.post(user, "yes").status == 400
        client.say("a" * 32, "yes")
        page(client, "b", "yes")
        page(client, "b", method="DELETE")
        assert page(client, "c").body["turns"] == []
        assert client.call("GET", "/conversation").status == page(client, "").status == 401
        assert all_bookings(bot.store) == []
        assert reference_in(page(client, "a", "yes", after=LEAD).body["turns"][1]["text"])


def test_one_users_flood_is_turned_away_and_others_are_served(gym):
    with running(Bot.load("scripted", gym), rate=1) as client:
        answers = [client.post("ann", "hello") for _ in range(5)]
        refused = [answer for answer in answers if answer.status == 429]
        assert answers[0].status == 200
        assert 0 < int(refused[0].headers["retry-after"]) <= 60
        assert client.say("bob", "hello")


def test_no_place_is_sold_twice(gym):
    with running(bot := Bot.load("scripted", gym)) as client, ThreadPoolExecutor(20) as pool:
        list(pool.map(client.say, range(20), [LEAD] * 20))
        said = list(pool.map(client.say, range(20), ["yes"] * 20))
        assert sum("It is booked" in text for text in said) == len(all_bookings(bot.store)) == 1


def test_a_slow_back_end_holds_up_only_its_own_user_whose_turns_keep_their_order(gym, monkeypatch):
    arrived, go_on = threading.Event(), threading.Event()

    def backend(service, intent, values, context):
        if context.user == "slow":
            arrived.set()
            go_on.wait(240)
        return [ROW if intent == "search" else {"reference": f"for_{values['people']}"}]

    with running(Bot.load("scripted", gym, backend)) as client:
        waiting = []
        try:
            for text in LEAD, "make it 4 people", "yes":
                waiting.append(client.send("POST", REST, {"sender": "slow", "message": text}))
                assert arrived.wait(240)
                assert "Shall I book it?" in client.say(f"after {text}", LEAD)
            with monkeypatch.context() as patch:
                patch.setattr(queue, "MOST_WAITING", 3)
                assert client.post("one too many", "hello").status == 503
        finally:
            go_on.set()
        assert reference_in([*map(read, waiting)][-1].body[0]["text"]) == "for_4"


def test_a_store_that_fails_is_the_owners_to_know_of(gym, caplog):
    with running(bot := Bot.load("scripted", gym)) as client:
        client.say("ann", LEAD)
        bot.store.run("PRAGMA query_only = ON")
        answer = client.post("ann", "yes")
        assert (answer.status, "readonly" in str(answer.body)) == (503, False)
        assert "readonly" in caplog.text
        bot.store.run("PRAGMA query_only = OFF")
        assert reference_in(client.say("ann", "yes"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--origin", "*"], "is no origin"),
        (["--origin", "https://a.example; script-src *"], "is no origin"),
        (["--backend", "nowhere:book"], "No module named 'nowhere'"),
        (["--backend", "os:getcwd"], "too many positional"),
        ([], "Give another --host or --port"),
    ],
)
def test_serve_says_what_is_wrong_and_leaves_no_store(gym, options, message):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = "serve", "scripted", "--data", gym, "--port", taken.getsockname()[1]
        assert message in call("ppo-tuner", *command, *options, ok=False).stderr
    assert not [*gym.glob("bookings*")]


def test_the_owner_lists_and_exports_the_bookings(tmp_path):
    def bookings(*options, ok=True):
        return call("ppo-tuner", "bookings", "--data", write_gym(tmp_path), *options, ok=ok)

    assert "There is no store" in bookings(ok=False).stderr
    store, file = Store(tmp_path / "bookings.sqlite"), tmp_path / "out.csv"
    write_booking(store, "class", {"reference": "R1", "surname": "=1+1", "user": "\x1b"}, 1, "@ann")
    write_booking(store, "locker", {"reference": "R2", "surname": "Zoë;=1"}, 1, None)
    write_booking(store, "locker", {"reference": "R2"}, 0, None)
    assert bookings().stdout.splitlines() == [
        "R1  booked     class  surname: =1+1, user: \\u001b",
        "R2  cancelled  locker  surname: Zoë;=1",
    ]
    for _ in "an export", "one over it":
        assert "1 standing, 1 cancelled" in bookings("--csv", file).stderr
    assert [row[:-2] for row in csv.reader(file.read_text("utf-8-sig").splitlines())] == [
        ["reference", "status", "service", "surname", "class.user", "user"],
        ["R1", "booked", "class", "'=1+1", "\\u001b", "'@ann"],
        ["R2", "cancelled", "locker", "Zoë;'=1", "", ""],
    ]
    for precious in tmp_path / "t.csv", store.path:
        assert "no list of bookings" in bookings("--csv", precious, ok=False).stderr
