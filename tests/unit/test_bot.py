"""Serving a policy through `Bot`, with the default back end and with a caller's."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import library
import pytest
from calls import call
from paths import ROOT

from ppo_tuner.dialogue import Act, Bot
from ppo_tuner.dialogue.convlab.agent import PRETRAINED
from ppo_tuner.dialogue.data.multiwoz.ontology import DOMAIN_NAMES
from ppo_tuner.dialogue.data.multiwoz.town import build_town
from ppo_tuner.errors import InputError

EXAMPLES, FIXTURES = ROOT / "examples/services", ROOT / "tests/fixtures"
YES, NO = [Act("affirm")], [Act("negate")]
DETAILS = {"day": "monday", "patients": "2", "surname": "Okafor"}
MEAL = {"day": "friday", "people": "2", "time": "18:30"}
NEW_CLINIC = {"Clinic": "Zeta", "specialty": "podiatry", "fee": 12.5, "phone": None, "id": 3}


def informs(service="clinic", **values):
    return [Act("inform", service, slot, value) for slot, value in values.items()]


def said(reply, kind):
    return {act.slot: act.value for act in reply.acts if act.kind == kind}


class Backend:
    """Answers every search with `rows`, and every booking with `outcome`, or raises them."""

    def __init__(self, rows, outcome=({"reference": 17},)):
        self.rows, self.outcome, self.searches, self.bookings = rows, outcome, [], []

    def __call__(self, service, intent, values):
        (self.searches if intent == "search" else self.bookings).append(values)
        answer = self.rows if intent == "search" else self.outcome
        if isinstance(answer, Exception):
            raise answer
        return answer


@pytest.fixture(scope="module")
def clinics():
    return Bot.load("scripted", EXAMPLES / "clinics")


def at_read_back(backend):
    session = Bot.load("scripted", EXAMPLES / "clinics", backend).session()
    reply = session.respond(informs(specialty="podiatry", **DETAILS))
    assert said(reply, "confirm") == {"clinic": "Zeta", **DETAILS}
    return session


def test_a_search_a_question_and_a_booking_in_words(clinics):
    session = clinics.session()
    turns = (
        [Act("greet")],
        informs(Specialty="DENTISTRY", area="west", fee="€ 50", rating=4.5),
        [Act("request", None, "phone")],
        informs(day="Sunday"),
        informs(**DETAILS),
    )
    assert [session.respond(acts).text for acts in turns] == [
        "Hello. How can I help?",
        "How about Elm Surgery? The specialty is dentistry, the area is west, the fee is 50 and "
        "the rating is 4.7. Would you like to book?",
        "The phone is 01632 960628. Would you like to book?",
        "I cannot offer one where the day is Sunday. What day (monday, tuesday or friday) would "
        "you like?",
        "Please confirm that the clinic is Elm Surgery, the day is monday, the number of patients "
        "is 2 and the surname is Okafor. Shall I book it?",
    ]
    reply = session.respond(YES)
    assert f"with the reference {said(reply, 'inform')['reference']}." in reply.text
    assert (reply.ended, session.respond([Act("goodbye")]).ended) == (False, True)


@pytest.mark.parametrize(
    ("slot", "value"),
    [("day", "someday"), ("patients", "99"), ("surname", "99:00"), ("surname", "dontcare"),
     ("fee", "cheap"), ("clinic", "Nowhere Clinic"), ("phone", "1")],
)  # fmt: skip
def test_a_value_that_is_not_allowed_is_refused_by_name_and_never_booked(clinics, slot, value):
    session = clinics.session()
    assert said(session.respond(informs(clinic="elm surgery", **DETAILS)), "confirm")
    reply = session.respond(YES + informs(**{slot: value}))
    assert said(reply, "notify_failure") == {slot: value}
    assert not said(reply, "notify_success")


def test_rows_and_bookings_come_from_the_back_end():
    backend = Backend([NEW_CLINIC])
    session = at_read_back(backend)
    reply = session.respond([*YES, Act("request", "clinic", "fee"), Act("request", None, "phone")])
    assert said(reply, "inform") == {"reference": "17", "fee": "12.5", "phone": "?"}
    session.respond(YES)
    assert backend.searches == [{"specialty": "podiatry"}]
    assert backend.bookings == [{"clinic": "Zeta", **DETAILS}]


def test_a_user_who_backs_out_hears_that_nothing_is_booked():
    backend = Backend([NEW_CLINIC])
    session = at_read_back(backend)
    assert session.respond([Act("negate_intent")]).text.startswith("Nothing has been booked")
    assert "Nothing has" not in session.respond([Act("goodbye")]).text
    assert backend.bookings == []


def test_a_doubtful_yes_or_one_with_a_change_books_nothing():
    backend = Backend([NEW_CLINIC])
    session = at_read_back(backend)
    assert said(session.respond(YES + informs(day="friday")), "confirm")["day"] == "friday"
    session.respond([Act("affirm", confidence=0.8)])
    assert backend.bookings == []
    session.respond([Act("affirm", confidence=0.8)])
    assert [values["day"] for values in backend.bookings] == ["friday"]


@pytest.mark.parametrize("outcome", [TimeoutError(), None, "ok", [3], [{}], [{"reference": []}]])
def test_a_booking_with_an_unknown_outcome_is_never_sent_again(outcome, caplog):
    backend = Backend([NEW_CLINIC], outcome)
    session = at_read_back(backend)
    assert said(session.respond(YES), "notify_failure") == {None: "unsettled"}
    assert "The user gets an apology" in caplog.text
    backend.outcome = [{"reference": "R"}]
    for acts in YES, [Act("inform_intent", "clinic", value="book")], YES:
        assert not said(session.respond(acts), "notify_success")
    session.respond(informs(day="friday"))
    assert said(session.respond(YES), "inform") == {"reference": "R"}
    assert [values["day"] for values in backend.bookings] == ["monday", "friday"]


def test_a_refused_booking_can_be_tried_again():
    backend = Backend([NEW_CLINIC], [])
    session = at_read_back(backend)
    assert said(session.respond(YES), "notify_failure") == {None: "book"}
    backend.outcome = [{"reference": "R"}]
    session.respond([Act("inform_intent", "clinic", value="book")])
    assert said(session.respond(YES), "notify_success")


@pytest.mark.parametrize(
    "rows", [OSError("down"), None, {"clinic": "Zeta"}, ["Zeta"], [{"fee": 1}]]
)
@pytest.mark.parametrize("data", [EXAMPLES / "clinics", None], ids=["services", "town"])
def test_a_failed_search_gets_an_apology_and_the_session_goes_on(data, rows):
    backend = Backend(rows)
    session = Bot.load("scripted", data, backend).session()
    acts = informs(specialty="podiatry") if data else informs("hotel", area="north")
    assert said(session.respond(acts), "notify_failure") == {None: "unavailable"}
    backend.rows = [NEW_CLINIC | {"name": "Zeta"}]
    assert "Zeta" in said(session.respond(acts), "offer").values()


@pytest.mark.parametrize(
    ("acts", "words"),
    [
        (b"a dentist, please", "is no Act"),
        ([("inform", "clinic", "area", "north")], "is no Act"),
        ([Act("infrom")], "Did you mean 'inform'"),
        (informs("clinics", area="north"), "Did you mean 'clinic'"),
        (informs(aera="north"), "Did you mean 'area'"),
        (informs(area=None), "Give text or a number"),
        ([Act("inform_intent", "clinic", value="refund")], "search, book"),
        ([Act("affirm", confidence=float("nan"))], "from 0 to 1"),
        (YES * 33, "at most 32"),
    ],
)
def test_a_wrong_turn_is_an_error_that_changes_nothing(clinics, acts, words):
    session = clinics.session()
    session.respond(informs(area="north"))
    before = session.state()
    with pytest.raises(InputError, match=words):
        session.respond(acts)
    assert session.state() == before


@pytest.mark.parametrize(("name", "data"), [("services", EXAMPLES / "clinics"), ("town", None)])
def test_a_stored_state_is_taken_up_by_its_own_kind_of_bot_only(clinics, name, data):
    state = json.loads((FIXTURES / f"session-format-1/{name}.json").read_text())
    session = Bot.load("scripted", data).session(state)
    if not data:
        session.respond(informs("restaurant", time="18:30"))
    assert said(session.respond(YES), "notify_success")
    with pytest.raises(InputError, match="cannot take up that state"):
        Bot.load("scripted", EXAMPLES / "travel").session(state)


def test_a_stored_train_that_was_found_without_its_route_can_be_booked():
    row = next(row for row in build_town()["train"] if row["day"] == "monday")
    desks = {"train": {"count": 952, "row": row}}
    tracker = {"domain": [[0, DOMAIN_NAMES.index("train")]]}
    state = {"format": 1, "layout": "basic", "tracker": tracker, "desks": desks}
    session = Bot.load("scripted").session(state)
    for acts in informs("train", people=2), informs("train", leaveAt="dontcare"):
        reply = session.respond(acts)
    assert said(reply, "confirm")["trainID"] == row["trainID"]
    assert said(session.respond(YES), "notify_success")


def test_a_damaged_state_never_reaches_a_kernel():
    bot = Bot.load("scripted")
    for tracker in {"domain": [[0, 99]]}, {"row": [[7, 0]]}, {"notes": [[0, -1]]}, {"x": []}:
        with pytest.raises(InputError, match="cannot take up that state"):
            bot.session(bot.session().state() | {"tracker": tracker})


@pytest.mark.parametrize("model", ["scripted", FIXTURES / "model-format-1"], ids=["full", "basic"])
def test_multiwoz_books_once_through_a_back_end_and_only_with_every_detail(model):
    backend = Backend([{"name": "Zeta", "food": "thai", "phone": "1"}])
    session = Bot.load(model, backend=backend).session()
    reply = session.respond(informs("restaurant", food="thai", area="North"))
    assert said(reply, "offer")["name"] == "Zeta"
    assert "?" not in said(reply, "offer").values()
    reply = session.respond(informs("restaurant", **MEAL | {"people": 500}))
    assert (said(reply, "notify_failure"), backend.bookings) == ({"people": "500"}, [])
    assert said(session.respond(informs("restaurant", people=2)), "confirm")["people"] == "2"
    assert said(session.respond(YES), "inform")["reference"] == "17"
    session.respond(YES)
    assert "so it stands" in session.respond([Act("inform_intent", value="amend")]).text
    assert backend.searches == [{"area": "north", "food": "thai"}]
    assert backend.bookings == [{"name": "Zeta", **MEAL}]


def test_multiwoz_gives_each_customer_its_own_reference():
    bot, references = Bot.load("scripted"), set()
    for session in bot.session(), bot.session():
        session.respond(informs("restaurant", food="italian", area="centre"))
        session.respond(informs("restaurant", **MEAL, pricerange="dontcare"))
        references.add(said(session.respond(YES), "inform")["reference"])
    assert len(references) == 2


def test_a_model_gets_its_own_data_or_is_refused(monkeypatch, multiwoz_path):
    with pytest.raises(InputError, match=r"trained on MultiWOZ, and no data.*PPO_TUNER_DATA"):
        Bot.load(PRETRAINED)
    assert "trained on MultiWOZ" in call("ppo-tuner", "chat", PRETRAINED, ok=False).stderr
    monkeypatch.setenv("PPO_TUNER_DATA", str(multiwoz_path))
    assert Bot.load(PRETRAINED).data == Bot.load("scripted").data == "MultiWOZ"
    assert Bot.load(FIXTURES / "model-format-1").data == "the built-in town"
    assert Bot.load(FIXTURES / "model-format-1", multiwoz_path).data == "MultiWOZ"


def test_the_variable_gives_no_model_another_business(monkeypatch, tmp_path):
    monkeypatch.setenv("PPO_TUNER_DATA", str(EXAMPLES / "clinics"))
    with pytest.raises(InputError, match="PPO_TUNER_DATA names other data"):
        Bot.load(FIXTURES / "sgd-model-format-1")
    monkeypatch.setenv("PPO_TUNER_DATA", str(library.write(tmp_path)))
    assert Bot.load(FIXTURES / "sgd-model-format-1").data == "Schema-Guided Dialogue"


def random_turn(draw, ontology, last):
    """Return any acts that the ontology allows. Half the time, it answers the last turn."""
    if last and draw.random() < 0.5 and said(last, "confirm"):
        return YES
    topic, slots = draw.choice(list(ontology.topics.items())[:3])
    asked = [act for act in last.acts if act.kind == "request"] if last else []
    if asked and draw.random() < 0.7:
        known = {s: v for t, own in ontology.topics.items() for s, v in own.items() if v}
        return [Act("inform", *a[1:3], draw.choice(known.get(a.slot, ["x"]))) for a in asked]
    acts = []
    for _ in range(draw.choice([0, 1, 1, 1, 2, 3])):
        slot = draw.choice(list(slots))
        value = draw.choice([*(slots[slot] or ["x"]) * 3, "dontcare", "99:00", ""])
        bare = "greet affirm negate select request_alts affirm_intent negate_intent goodbye"
        acts.append(
            draw.choice(
                [
                    *[Act("inform", topic.service, slot, value)] * 3,
                    Act("request", topic.service, draw.choice([slot, "reference"])),
                    Act("inform_intent", topic.service, value=topic.intent),
                    *[Act(draw.choice(bare.split()), draw.choice([None, topic.service]))] * 2,
                ]
            )._replace(confidence=draw.choice([1, 1, 0.5]))
        )
    return acts


def masked(reply):
    is_drawn = {"reference", "amended", "cancelled"}.__contains__
    return [act._replace(value=None) if is_drawn(act.slot) else act for act in reply.acts]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["clinics", "travel", "workshop", "sgd", "full", "basic"])
def test_random_sessions_agree_across_threads_and_json_and_book_only_what_was_affirmed(
    kind, tmp_path
):
    model, data = "scripted", EXAMPLES / kind
    if kind == "sgd":
        model, data = FIXTURES / "sgd-model-format-1", library.write(tmp_path)
    elif kind in ("full", "basic"):
        model, data = FIXTURES / "model-format-1" if kind == "basic" else model, None
    bot, dialogues, bookings = Bot.load(model, data), [], 0
    for seed in range(30):
        draw, session, turns, last = random.Random(seed), bot.session(), [], None
        confirmed = set()  # the services whose read-back has had no clear answer
        for _ in range(20):
            acts = random_turn(draw, bot.ontology(), last)
            last = session.respond(acts)
            assert last.acts
            assert "nothing.)" not in last.text
            for act in (act for act in last.acts if act.kind == "notify_success"):
                bookings += 1
                assert act.service in confirmed
                assert "affirm" in [a.kind for a in acts]
            if not said(last, "repeat"):
                confirmed = {act.service for act in last.acts if act.kind == "confirm"}
            turns.append((acts, masked(last)))
        dialogues.append(turns)
    assert bookings

    def replay(turns):
        state, replies = None, []
        for acts, _ in turns:
            session = bot.session(state)
            replies.append((acts, masked(session.respond(acts))))
            state = json.loads(json.dumps(session.state()))
        return replies

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(replay, dialogues)) == dialogues
