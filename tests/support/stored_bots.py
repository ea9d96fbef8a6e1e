"""Serves the stored models of the full layout over invented rows, so that replies can be kept."""

import re

import library
from paths import ROOT

from ppo_tuner.dialogue import Act, Bot

FIXTURES = ROOT / "tests/fixtures"
SERVICES = FIXTURES / "services-format-1"
RESTAURANTS = [
    {"name": name, "food": "italian", "area": "centre", "pricerange": price, "phone": phone}
    for name, price, phone in [
        ("the copper ladle", "cheap", "01632960101"),
        ("osteria lumaca", "expensive", "01632960102"),
    ]
]


def restaurants(service, intent, values):
    if intent == "book":
        return [{"reference": "R-17"}]
    return [row for row in RESTAURANTS if all(row.get(k, v) == v for k, v in values.items())]


def load(kind, folder, multiwoz_path=None):
    """The bot of the stored model of `kind`. `folder` is empty, and takes any data to write."""
    model = FIXTURES / f"full-{kind}-format-1"
    if kind == "multiwoz":
        return Bot.load(model, multiwoz_path, restaurants)
    if kind == "sgd":
        return Bot.load(model, library.write(folder, splits=["train", "dev"]))
    return Bot.load(model, SERVICES)


def answer(session, acts):
    """A reply as plain JSON. The tables draw each booking's reference at random."""
    reply = session.respond([Act(*act) for act in acts])
    said = [[part for part in act[:4] if part is not None] for act in reply.acts]
    drawn = re.compile(r"\b[A-Z0-9]{10}\b")
    return {
        "acts": [drawn.sub("REFERENCE", " ".join(act)) for act in said],
        "text": drawn.sub("REFERENCE", reply.text),
    }
