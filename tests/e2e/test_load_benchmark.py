import re

from calls import call
from paths import ROOT


def test_200_senders_at_once_lose_no_turn_and_no_booking():
    options = "--model", "scripted", "--rounds", 1
    printed = call("python", "-m", "benchmarks.serving.load", *options, folder=ROOT).stdout
    found = dict(re.findall(r"\| (.*) \| (.*) \|", printed))
    names = "Turns", "Turns lost", "Bookings", "Bookings lost"
    assert [found[name] for name in names] == ["1800", "0", "200", "0"]
