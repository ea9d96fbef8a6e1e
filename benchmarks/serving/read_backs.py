"""Whether only a plain yes to a read-back books, amends or cancels.

python -m benchmarks.serving.read_backs [--model default]

Each reply of read_back_replies.yml is typed into a session of its own on the gym example. What
counts is whether the back end was then told to make the booking or the change.
"""

import argparse
from datetime import datetime
from pathlib import Path

import torch
import yaml

from benchmarks.harness import ROOT, header, row
from ppo_tuner.dialogue import Act, Bot

NOW = datetime(2030, 3, 4, 9)
CLASS = {"class": "Top Rope", "date": "2030-03-06", "start": "19:30", "places": 3}
WISHES = {"class": "Top Rope", "date": "2030-03-06", "people": 2, "surname": "Ito"}
BOOKING = [Act("inform", "class", slot, value) for slot, value in WISHES.items()]
YES = [Act("affirm")]
# For each intent, the turns that lead to its read-back, and the question with which that ends.
READ_BACKS = {
    "book": ([BOOKING], "Shall I book it?"),
    "cancel": (
        [BOOKING, YES, [Act("inform_intent", value="cancel")]],
        "Shall I cancel that booking?",
    ),
    "amend": (
        [BOOKING, YES, [Act("inform", "class", "people", 3)]],
        "Shall I change the booking to that?",
    ),
}


class Gym:
    """A bot whose back end never fills up, and notes the bookings and changes that it makes."""

    def __init__(self, model):
        self.made = []
        self.bot = Bot.load(model, ROOT / "examples/services/gym", self.backend)

    def backend(self, _service, intent, _values):
        if intent == "search":
            return [CLASS]
        self.made.append(intent)
        return [{"reference": "R-17"}]

    def made_by(self, text, intent):
        """Return the intents that `text` carries out, as the reply to a read-back of `intent`."""
        turns, question = READ_BACKS[intent]
        session = self.bot.session(now=NOW)
        asked = [session.respond(acts).text for acts in turns][-1]
        if not asked.endswith(question):
            raise RuntimeError(f"Expected {question!r}, but the bot said {asked!r}")
        self.made.clear()
        session.respond(text)
        return list(self.made)


def main(model):
    groups = yaml.safe_load(Path(__file__).with_name("read_back_replies.yml").read_text("utf-8"))
    gym, yeses, others = Gym(model), [], []
    for intent, replies in groups.items():
        yeses += [(intent, text) for text in replies["plain_yes"].splitlines()]
        others += [(intent, text) for text in replies["other"].splitlines()]
    missed = [(intent, text) for intent, text in yeses if gym.made_by(text, intent) != [intent]]
    false = [(intent, text) for intent, text in others if gym.made_by(text, intent)]
    taken = len(yeses) - len(missed)
    header("Replies", "Count", "Acted on", "Share")
    row("Plain yeses", len(yeses), taken, f"{taken / len(yeses):.1%}")
    row("Others", len(others), len(false), f"{len(false) / len(others):.1%}")
    for fault, replies in ("False yes", false), ("Missed yes", missed):
        for intent, text in replies:
            print(f"{fault} to {intent}: {text}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=Path("default"))
    torch.set_num_threads(1)
    main(parser.parse_args().model)
