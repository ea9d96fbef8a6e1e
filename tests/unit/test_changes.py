"""Amending and cancelling a booking of a services folder, through `Bot`."""

import json
import random
from collections import Counter

import pytest
from bookings import AMEND, BOOKED, CANCEL, NO, RIDE, STAY, TRAVEL, YES, Ledger, informs, said
from paths import ROOT

from ppo_tuner.dialogue import Act, Bot
from ppo_tuner.dialogue.data.tables.config import parse_config
from ppo_tuner.dialogue.language.typed import Reader
from ppo_tuner.errors import InputError

FIXTURES = ROOT / "tests/fixtures"


@pytest.fixture
def ledger():
    return Ledger()


@pytest.fixture
def session(ledger):
    """A session that has booked the hostel, as R-1."""
    session = Bot.load("scripted", TRAVEL, ledger).session()
    session.respond(informs("hostel", town="Dunmere", **STAY))
    session.respond([YES])
    assert ledger.standing == {"R-1": BOOKED}
    return session


def book_another(session):
    session.respond([Act("inform_intent", value="book"), *informs(**STAY | {"day": "saturday"})])
    assert said(session.respond([YES]), "inform") == {"reference": "R-2"}


@pytest.mark.parametrize("opening", [[], [AMEND], [AMEND, *informs(hostel="harbour lodge")]])
def test_an_amendment_is_read_back_whole_and_sent_after_a_yes(session, ledger, opening):
    reply, wanted = session.respond(opening + informs(nights=3)), BOOKED | {"nights": "3"}
    assert said(reply, "confirm") == {"reference": "R-1", **wanted}
    assert reply.text.endswith("Shall I change the booking to that?")
    assert ledger.standing == {"R-1": BOOKED}
    assert session.respond([YES]).text == "I have changed the booking R-1. Anything else?"
    assert ledger.calls[1:] == [("amend", {"reference": "R-1", **wanted})]


@pytest.mark.parametrize("wish", [CANCEL, Act("negate_intent")])
def test_a_cancellation_is_read_back_and_made_once(session, ledger, wish):
    reply = session.respond([wish])
    assert said(reply, "confirm") == {"reference": "R-1", **BOOKED}
    assert said(reply, "offer_intent") == {None: "cancel"}
    assert said(session.respond([Act("affirm_intent")]), "notify_success") == {"cancelled": "R-1"}
    assert said(session.respond([CANCEL]), "notify_failure") == {None: "no_booking"}
    session.respond([YES])
    assert ledger.calls[1:] == [("cancel", {"reference": "R-1", **BOOKED})]


@pytest.mark.parametrize(
    ("wish", "answer"),
    [([CANCEL], NO), ([AMEND], NO), ([AMEND], Act("thank_you")), ([CANCEL], Act("goodbye")),
     (informs(nights=3), Act("negate_intent"))],
)  # fmt: skip
def test_a_change_that_is_let_go_leaves_the_booking_and_says_so(session, ledger, wish, answer):
    session.respond(wish)
    assert session.respond([answer]).text.startswith("The booking R-1 stands as it was.")
    session.respond([YES])
    assert len(ledger.calls) == 1


def test_an_amendment_without_a_difference_asks_for_one(session):
    assert not said(session.respond(informs(nights=2)), "confirm")
    reply = session.respond([AMEND, *informs(nights=2)])
    assert reply.text.endswith("be instead?")
    assert said(session.respond(informs(nights=1)), "confirm")["nights"] == "1"


def test_naming_the_row_again_keeps_the_change_under_way(session):
    session.respond(informs(nights=3))
    assert said(session.respond(informs(hostel="Harbour Lodge")), "confirm")["nights"] == "3"


def test_a_state_whose_change_has_lost_its_booking_is_refused(session):
    session.respond([CANCEL])
    with pytest.raises(InputError, match="no 'booking to change'"):
        Bot.load("scripted", TRAVEL).session(session.state() | {"bookings": []})


def test_after_an_unknown_outcome_the_bot_never_says_that_nothing_happened(session, ledger):
    ledger.outcome = TimeoutError()
    session.respond([Act("inform_intent", value="book"), *informs(**STAY)])
    session.respond([YES])
    reply = session.respond([CANCEL])
    assert said(reply, "notify_failure") == {None: "unsettled"}
    assert "Nothing has" not in reply.text


def test_a_booking_that_may_have_been_cancelled_is_not_said_to_stand(session, ledger):
    ledger.outcome = TimeoutError()
    session.respond([CANCEL])
    session.respond([YES])
    reply = session.respond([Act("inform_intent", value="book"), *informs(**STAY)])
    assert (bool(said(reply, "confirm")), "stands" in reply.text) == (True, False)


def test_a_change_that_succeeds_ends_the_doubt_of_an_earlier_one(session, ledger):
    for ledger.outcome, nights in (TimeoutError(), 3), (None, 1), (None, 3):
        session.respond(informs(nights=nights))
        session.respond([YES])
    assert ledger.standing["R-1"]["nights"] == "3"


@pytest.fixture
def two_hostels():
    """A session with Harbour Bunks in Dunmere, another hostel in Corwick, and then a taxi."""
    session, references = Bot.load("scripted", TRAVEL).session(), []
    anything = {"breakfast": "dontcare", **STAY}
    stays = [informs("hostel", town=town, **anything) for town in ("Dunmere", "Corwick")]
    for wishes in *stays, informs("taxi", **RIDE):
        session.respond([Act("inform_intent", wishes[0].service, value="book"), *wishes])
        for _ in range(2):  # it may ask for further wishes first
            references += said(session.respond([YES]), "inform").values()
    assert len(references) == 3
    return session, references


@pytest.mark.parametrize("service", [None, "hostel"])
@pytest.mark.parametrize("which", [{"hostel": "Harbour Bunks"}, {"town": "Dunmere"}])
def test_a_booking_is_found_by_its_row(two_hostels, service, which):
    session, (first, *_) = two_hostels
    reply = session.respond([CANCEL, *informs(service, **which)])
    assert said(reply, "confirm")["reference"] == first
    assert said(reply, "offer_intent") == {None: "cancel"}


def test_correcting_which_booking_is_meant_changes_no_other(session):
    book_another(session)
    session.respond([CANCEL])
    reply = session.respond([NO, *informs(day="friday")])
    assert said(reply, "confirm") == {"reference": "R-1", **BOOKED}
    assert said(reply, "offer_intent") == {None: "cancel"}


def test_an_earlier_booking_brings_its_own_row_back(two_hostels):
    session, (first, *_) = two_hostels
    reply = session.respond([*informs(reference=first), Act("request", "hostel", "town")])
    assert said(reply, "inform")["town"] == "Dunmere"
    for detail in {"day": "saturday"}, {"nights": 3}:
        assert said(session.respond(informs(**detail)), "confirm")["reference"] == first
        session.respond([YES])


def test_declining_a_later_search_cancels_nothing(two_hostels):
    session, _ = two_hostels
    session.respond(informs("hostel", town="Ashcombe"))
    assert not said(session.respond([Act("negate_intent")]), "confirm")


def test_a_second_no_lets_an_amendment_go(session):
    session.respond(informs(nights=3))
    session.respond([NO])
    assert session.respond([NO]).text.startswith("The booking R-1 stands as it was.")


def test_an_unknown_reference_costs_a_first_booking_none_of_its_details():
    session = Bot.load("scripted", TRAVEL).session()
    reply = session.respond(informs("taxi", reference="R-9", **RIDE))
    assert (said(reply, "notify_failure"), said(reply, "confirm")) == ({None: "no_booking"}, RIDE)


def test_a_first_turn_has_nothing_to_cancel():
    reply = Bot.load("scripted", TRAVEL).session().respond([CANCEL])
    assert said(reply, "notify_failure") == {None: "no_booking"}


def test_a_doubtful_yes_cancels_nothing(session, ledger):
    session.respond([CANCEL])
    session.respond([YES._replace(confidence=0.8)])
    assert list(ledger.standing) == ["R-1"]
    session.respond([YES._replace(confidence=0.8)])
    assert ledger.standing == {}


@pytest.mark.parametrize("which", [{"reference": "r-1"}, {"day": "Friday"}])
def test_an_earlier_booking_is_found_by_its_reference_or_its_details(session, ledger, which):
    book_another(session)
    session.respond([CANCEL, *informs(**which)])
    session.respond([YES])
    assert list(ledger.standing) == ["R-2"]
    assert said(session.respond([CANCEL]), "confirm")["reference"] == "R-2"


@pytest.mark.parametrize("reference", ["R-1", "R-9"])
def test_a_yes_counts_only_for_the_booking_that_was_read_back(session, ledger, reference):
    book_another(session)
    assert said(session.respond([CANCEL]), "confirm")["reference"] == "R-2"
    session.respond([YES, *informs(reference=reference)])
    assert list(ledger.standing) == ["R-1", "R-2"]


def test_a_reference_alone_gets_its_booking_told(session):
    book_another(session)
    reply = session.respond(informs(reference="R-1"))
    assert said(reply, "inform") == {"reference": "R-1", **BOOKED}


def test_no_session_can_change_the_booking_of_another(session, ledger):
    other = Bot.load("scripted", TRAVEL, ledger).session()
    reply = other.respond([CANCEL._replace(service="hostel"), *informs(reference="R-1")])
    assert said(reply, "notify_failure") == {None: "no_booking"}
    other.respond([YES])
    assert ledger.standing == {"R-1": BOOKED}


def test_a_change_with_no_service_is_about_the_last_booking(session):
    session.respond(informs("taxi", **RIDE))
    session.respond([YES])
    session.respond([Act("request", "hostel", "price")])
    assert said(session.respond([CANCEL]), "confirm") == {"reference": "R-2", **RIDE}
    assert said(session.respond([CANCEL, *informs(reference="R-1")]), "confirm")["day"] == "friday"


def test_a_reference_is_found_under_whichever_service_is_the_topic(session):
    reply = session.respond([Act("negate_intent", "taxi"), *informs("taxi", reference="R-1")])
    assert said(reply, "confirm") == {"reference": "R-1", **BOOKED}


def test_cancelling_a_half_made_booking_spares_the_made_one(session, ledger):
    session.respond([Act("inform_intent", value="book"), *informs(day="saturday")])
    assert session.respond([CANCEL]).text.startswith("Nothing has been booked for that.")
    session.respond([YES])
    assert ledger.standing == {"R-1": BOOKED}


@pytest.mark.parametrize(("outcome", "notice"), [([], "amend"), (TimeoutError(), "unsettled")])
def test_a_change_that_fails_is_not_believed(session, ledger, outcome, notice):
    ledger.outcome = outcome
    session.respond(informs(nights=3))
    reply = session.respond([YES])
    assert said(reply, "notify_failure") == {None: notice}
    assert ("stands as it was" in reply.text) == (notice == "amend")
    assert said(session.respond([CANCEL]), "confirm")["nights"] == "2"


@pytest.mark.parametrize(
    ("data", "wish"), [(TRAVEL, AMEND), (FIXTURES / "services-format-1", CANCEL)]
)
def test_a_back_end_gets_only_the_changes_that_its_service_lists(ledger, data, wish):
    session = Bot.load("scripted", data, ledger).session()
    session.respond(informs("coach", origin="Dunmere", destination="Aldby", seats=2))
    session.respond([YES])
    assert "so it stands" in session.respond([wish]).text
    session.respond([YES])
    assert [intent for intent, _ in ledger.calls] == ["book"]


def test_chat_has_words_for_both_changes_and_the_tables_take_them():
    bot = Bot.load("scripted", TRAVEL)
    session, reader = bot.session(), Reader(bot.ontology())
    lines = "taxi pickup=Quay time=8:30 passengers=2", "yes", "change time=12:00", "yes", "cancel"
    replies = [session.respond(reader.read(line, session.topic)) for line in (*lines, "yes")]
    reference = said(replies[1], "inform")["reference"]
    notices = [said(reply, "notify_success") for reply in replies[3::2]]
    assert notices == [{"amended": reference}, {"cancelled": reference}]


def test_the_bookings_of_a_released_session_can_be_changed(ledger):
    state = json.loads((FIXTURES / "session-format-1/booked.json").read_text())
    session = Bot.load("scripted", TRAVEL, ledger).session(state)
    assert said(session.respond([CANCEL]), "confirm") == {"reference": "R-2", **BOOKED}
    reply = session.respond([CANCEL._replace(service="taxi")])
    assert said(reply, "confirm") == {"reference": "R-1", **RIDE}


def test_a_stored_session_finishes_its_amendment(ledger):
    state = json.loads((FIXTURES / "session-format-2/amending.json").read_text())
    ledger.standing["R-2"] = BOOKED
    Bot.load("scripted", TRAVEL, ledger).session(state).respond([YES])
    assert ledger.standing == {"R-2": BOOKED | {"nights": "3"}}


def test_a_released_model_serves_changes(ledger):
    session = Bot.load(FIXTURES / "full-services-format-1", TRAVEL, ledger).session()
    for acts in informs("taxi", **RIDE), informs(passengers=4), [CANCEL]:
        session.respond(acts)
        session.respond([YES])
    assert [intent for intent, _ in ledger.calls] == ["book", "amend", "cancel"]


def random_acts(draw):
    service = draw.choice(["hostel", "taxi"])
    details = STAY if service == "hostel" else RIDE
    changed = {"nights": draw.choice("123")} if service == "hostel" else {"passengers": "1"}
    kinds = "negate", "negate_intent", "affirm_intent", "thank_you", "request_alts", "affirm"
    options = (
        [Act("inform_intent", service, value="book"), *informs(service, **details)],
        informs("hostel", town="Dunmere"),
        informs(service, **changed),
        informs(service, reference=f"R-{draw.randint(1, 4)}"),
        [draw.choice([AMEND, CANCEL])._replace(service=draw.choice([None, service]))],
        [Act(draw.choice(kinds))],
    )
    acts = [act for some in draw.sample(options, draw.choice([1, 1, 2])) for act in some]
    return [act._replace(confidence=draw.choice([1, 1, 1, 0.6])) for act in acts]


def test_in_random_talk_every_call_is_one_that_was_read_back_and_affirmed(ledger):
    bot, seen = Bot.load("scripted", TRAVEL, ledger), Counter()
    for seed in range(40):
        draw, read_back = random.Random(seed), {}
        ledger.calls, ledger.standing = [], {}
        state = None
        for turn in range(50):
            acts = [YES] if read_back and draw.random() < 0.5 else random_acts(draw)
            session, before = bot.session(state), len(ledger.calls)
            reply = session.respond(acts if turn else informs("taxi", **RIDE))
            state = json.loads(json.dumps(session.state()))
            for intent, values in ledger.calls[before:]:
                assert (intent, values) == read_back
                assert {"affirm", "affirm_intent"} & {act.kind for act in acts}
                seen[intent] += 1
            if not said(reply, "repeat"):
                intent = said(reply, "offer_intent").get(None, "book")
                read_back = said(reply, "confirm") and (intent, said(reply, "confirm"))
            held = [dict(booking["values"]) for booking in state["bookings"]]
            assert {values.pop("reference"): values for values in held} == ledger.standing
    assert min(seen[intent] for intent in ("book", "amend", "cancel")) > 20


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"book": {"day": "any"}, "changes": ["refund"]}, "Give amend or cancel"),
        ({"table": "t.csv", "name": "n", "changes": "cancel"}, "changes needs book"),
        ({"table": "t.csv", "name": "n", "book": None, "changes": "Amend"}, "book lists none"),
    ],
)
def test_changes_that_cannot_be_made_are_refused(entry, words):
    with pytest.raises(InputError, match=words):
        parse_config({"services": {"room": entry}}, TRAVEL)
