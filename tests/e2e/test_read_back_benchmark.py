import re

from calls import call
from paths import ROOT


def test_no_reply_but_a_plain_yes_books_amends_or_cancels():
    printed = call("python", "-m", "benchmarks.serving.read_backs", folder=ROOT).stdout
    assert "| Others | 180 | 0 |" in printed, printed
    # A bot that acted on nothing would have no false yes either.
    assert int(re.search(r"\| Plain yeses \| 120 \| (\d+) \|", printed)[1]) > 100, printed
