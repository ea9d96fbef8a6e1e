"""Back ends that are async, slow, refuse, or take a context."""

import asyncio
import json
import threading

import pytest
from gym_bot import NOW, YES, load, row_in, said, wishes

from ppo_tuner.dialogue import Act, Refused

ROWS = [
    {"class": "Lead", "date": "2027-03-02", "start": "19:00"},
    {"Class": "Lead", "Date": "4 March 2027", "start": "19:00"},
]


def at_read_back(folder, backend, **options):
    bot = load(folder, backend, **options)
    session = bot.session(user=17, now=NOW)
    assert row_in(session.respond(wishes("class=Lead, people=1, surname=Li"))) or row_in(
        session.respond(wishes("date=dontcare"))
    )
    return bot, session


def test_an_async_back_end_serves_also_from_within_a_loop(tmp_path):
    loops = set()

    async def backend(service, intent, values):
        loops.add(asyncio.get_running_loop())
        await asyncio.sleep(0)
        return ROWS if intent == "search" else [{"reference": "R"}]

    async def main():
        return at_read_back(tmp_path, backend)[1].respond([YES])

    assert said(asyncio.run(main()), "inform")["reference"] == "R"
    assert len(loops) == 1


@pytest.mark.parametrize("is_async", [False, True])
def test_a_call_that_hangs_is_given_up(tmp_path, is_async):
    released = threading.Event()

    def plain(service, intent, values):
        return ROWS if intent == "search" else released.wait()

    async def awaiting(service, intent, values):
        return ROWS if intent == "search" else await asyncio.Event().wait()

    _, session = at_read_back(tmp_path, awaiting if is_async else plain, timeout=2)
    assert said(session.respond([YES]), "notify_failure") == {None: "unsettled"}
    released.set()


def test_a_refusal_has_its_reason_and_another_row(tmp_path):
    def backend(service, intent, values):
        if intent == "book" and values["date"] == "2027-03-02":
            raise Refused("sold out")
        return ROWS if intent == "search" else [{"reference": values["date"]}]

    _, session = at_read_back(tmp_path, backend)
    reply = session.respond([YES])
    assert "The reason is: sold out. The nearest that is free is Lead." in reply.text
    assert (said(reply, "inform")["reason"], row_in(reply)) == ("sold out", ("Lead", 4))
    assert said(session.respond([YES]), "inform")["reference"] == "2027-03-04"


def test_a_row_that_was_refused_is_not_offered_as_free(tmp_path):
    _, session = at_read_back(tmp_path, lambda _, intent, values: ROWS * (intent == "search"))
    assert [row_in(session.respond([YES])) for _ in range(2)] == [("Lead", 4), None]


def test_the_key_is_the_same_just_when_the_booking_is(tmp_path):
    calls, outcomes = [], iter([OSError(), *[[{"reference": f"R{n}"}] for n in range(3)]])

    def backend(service, intent, values, context):
        if intent == "search":
            return ROWS
        calls.append(context)
        if isinstance(outcome := next(outcomes), Exception):
            raise outcome
        return outcome

    bot, session = at_read_back(tmp_path, backend)
    stored = json.loads(json.dumps(session.state()))
    assert "It is safe to try again" in session.respond([YES]).text
    assert said(session.respond([YES]), "notify_success")
    bot.session(stored).respond([YES])
    session.respond([Act("inform_intent", "class", value="book"), *wishes("people=1")])
    session.respond([YES])
    assert {(call.user, call.now) for call in calls} == {("17", NOW)}
    assert [call.key == calls[0].key for call in calls] == [True, True, True, False]


def test_without_a_context_it_asks_for_no_yes_that_it_could_not_act_on(tmp_path):
    def backend(service, intent, values):
        return ROWS if intent == "search" else None

    _, session = at_read_back(tmp_path, backend)
    session.respond([YES])
    reply = session.respond([Act("inform_intent", "class", value="book")])
    assert (said(reply, "notify_failure"), said(reply, "confirm")) == ({None: "unsettled"}, {})
