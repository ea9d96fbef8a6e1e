"""Promises that hold whatever users say, checked against a model of their own."""

import csv
import random
from collections import Counter

import pytest
from gym_bot import NO, NOW, OTHER, TABLE, YES, load, said, wishes

from ppo_tuner.dialogue import Act

ROWS = {(row["class"], row["date"]): row for row in csv.DictReader(TABLE.splitlines())}
WISHES = {
    "level": ["beginner", "advanced", "middling"],
    "date": ["2027-03-01", "2027-03-02", "2027-03-03", "2027-03-09"],
    "start": ["10:00", "18:00", "19:00", "20:00"],
    "price": ["12", "15", "20"],
    "teachers": ["Sam", "Jo", "Priya"],
}
OTHERS = [
    *wishes("class=Intro, class=Lead, class=Slab, date=31 February, price=cheap, people=0"),
    *wishes("people=1, people=2, people=4, surname=Li, surname=Oka") * 3,
    *(Act("inform_intent", "class", value=name) for name in ("book", "amend", "cancel")),
    *(Act("request", "class", slot) for slot in ("places", "price", "opening_hours", "reference")),
    *(Act(kind) for kind in ("greet", "thank_you", "select", "negate_intent", "affirm_intent")),
    *[YES, NO, OTHER] * 2,
]
TURNS = 100_000


def random_act(draw):
    if draw.random() < 0.75:
        return draw.choice(OTHERS)._replace(confidence=draw.choice([1, 1, 1, 0.6]))
    slot = draw.choice(list(WISHES))
    operators = [None, "!="] if slot in ("level", "teachers") else [None, "!=", "<=", ">="]
    value = draw.choice([*WISHES[slot], "dontcare"])
    return Act("inform", "class", slot, value, operator=draw.choice(operators))


def meets(row, act):
    operator = act.operator or ("<=" if act.slot == "price" else "=")
    cell, value = row[act.slot], act.value
    tests = {"=": value in cell, "!=": value not in cell, "<=": cell <= value, ">=": cell >= value}
    return value == "dontcare" or tests[operator]


class Observer:
    """Follows one session from the outside."""

    def __init__(self, session, sold):
        self.session, self.sold = session, sold
        self.read_back, self.stated, self.outcomes = {}, {}, Counter()
        self.changing = False

    def say(self, acts):
        reply = self.session.respond(acts)
        assert reply.acts
        self._check_transaction(acts, reply)
        self._check_offer(acts, reply)
        if "repeat" not in [act.kind for act in reply.acts]:
            confirmed = said(reply, "confirm")
            self.read_back = confirmed if {"class", "people", "surname"} <= set(confirmed) else {}
        return reply

    def _check_transaction(self, acts, reply):
        for kind, reference in said(reply, "notify_success").items():
            assert self.read_back
            assert {"affirm", "affirm_intent"} & {act.kind for act in acts}
            row, people = (
                (self.read_back["class"], self.read_back["date"]),
                self.read_back["people"],
            )
            assert row != ("Intro", "2027-03-01")  # it is over
            reference = reference or said(reply, "inform")["reference"]
            self.sold[reference] = row, 0 if kind == "cancelled" else int(people)
            taken = sum(count for own, count in self.sold.values() if own == row)
            assert taken <= int(ROWS[row]["places"])
            self.outcomes[kind] += 1

    def _check_offer(self, acts, reply):
        """A wish holds until the user names a class or a booking, or a refusal offers another."""
        for slot in {act.slot for act in acts if act.kind == "inform"} & set(WISHES):
            own = [act for act in acts if act.kind == "inform" and act.slot == slot]
            if len(own) > 1:  # the tests of wishes cover how they combine
                self.stated.pop(slot, None)
            elif own[0].value in (*WISHES[slot], "dontcare"):
                self.stated[slot] = own[0]
        names_one = any(act.slot == "class" or act.value in ("amend", "cancel") for act in acts)
        is_about_booking = "reference" in said(reply, "confirm") or self.changing
        self.changing = "reference" in said(reply, "confirm") or "instead" in reply.text
        if names_one or is_about_booking or "nearest" in reply.text or "booking" in reply.text:
            self.stated.clear()
        offer = said(reply, "offer") | said(reply, "confirm") | said(reply, "inform")
        if "class" in said(reply, "offer"):
            row = ROWS[offer["class"], offer["date"]]
            assert all(meets(row, act) for act in self.stated.values()), (self.stated, reply.text)
            self.outcomes["offers"] += 1

    def finish(self):
        """Ask for one place in the last class, as a cooperative user would."""
        self.say([Act("negate_intent")])
        self.say([NO])
        self.say([Act("negate_intent")])
        anything = ", ".join(f"{slot}=dontcare" for slot in WISHES if slot != "date")
        wanted = wishes(f"class=Intro, date=2027-03-09, {anything}, people=1, surname=Li")
        for _ in range(4):
            self.say([Act("inform_intent", "class", value="book"), *wanted])
            if self.read_back.get("date") == "2027-03-09" and "reference" not in self.read_back:
                return None in said(self.say([YES]), "notify_success")
        return False


@pytest.mark.parametrize("model", ["scripted", "default"])
def test_random_turns_break_no_promise(tmp_path, model):
    outcomes, draw = Counter(), random.Random(model)
    for _ in range(TURNS // 2 // 250):
        bot, sold = load(tmp_path, model=model), {}
        users = [Observer(bot.session(user=nth, now=NOW), sold) for nth in range(5)]
        for _ in range(250):
            user = draw.choice(users)
            agrees = user.read_back and draw.random() < 0.5
            user.say(
                [YES] if agrees else [random_act(draw) for _ in range(draw.choice([0, 1, 1, 2, 3]))]
            )
        for user in users:
            taken = sum(count for row, count in sold.values() if row == ("Intro", "2027-03-09"))
            assert taken == 8 or user.finish()
            outcomes += user.outcomes
    assert min(outcomes[kind] for kind in (None, "amended", "cancelled", "offers")) > 50
