"""A served bot that confirms one doubtful value, apart from a read-back."""

import pytest
from bookings import NO, RIDE, TRAVEL, YES, Ledger, informs, said

from ppo_tuner.dialogue import Act, Bot


@pytest.mark.parametrize(
    ("answer", "confidence", "asked"),
    [([YES._replace(confidence=0.8)], 0.9, ["time", "passengers"]),
     ([NO._replace(confidence=0.8)], 0.1, ["time", "passengers"]),
     ([NO], 0, ["pickup"])],
)  # fmt: skip
def test_a_yes_or_no_to_one_value_moves_its_confidence(answer, confidence, asked):
    session = Bot.load("scripted", TRAVEL, Ledger()).session()
    reply = session.respond([Act("inform", "taxi", "pickup", "Quay Road", confidence=0.5)])
    assert said(reply, "confirm") == {"pickup": "Quay Road"}
    assert list(said(session.respond(answer), "request")) == asked
    assert session.state()["frames"]["taxi"]["belief"]["pickup"][1] == pytest.approx(confidence)


def test_a_yes_to_one_value_books_nothing():
    ledger = Ledger()
    session = Bot.load("scripted", TRAVEL, ledger).session()
    session.respond([Act("inform", "taxi", "pickup", "Quay Road", confidence=0.5)])
    reply = session.respond([YES, *informs(time="08:30", passengers=2)])
    assert (said(reply, "confirm"), ledger.calls) == (RIDE, [])
