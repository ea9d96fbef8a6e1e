"""Score a bot with a user, a back end and a judge that share no code with the simulator.

python -m benchmarks.serving.outside_user FOLDER [MODEL ...] [--dialogues N]

They read the folder's clean CSV files themselves, and use only `Bot` and `Act`. This user differs
from those of training: it seldom names an intent, takes back what it said, and its acts are
misheard in another way, with other confidences.
"""

import argparse
import csv
import json
import random
from pathlib import Path

import yaml

from benchmarks.harness import header, row
from ppo_tuner.dialogue import Act, Bot

NAMES = "Okafor", "Lindqvist", "O'Brien", "Nguyễn", "van der Berg", "007"
PATIENCE = 20  # turns for a search, and as many for a booking


class ImpatientError(Exception):
    """The user has left."""


def size(value):
    return float(value.replace(":", "."))


def same(one, other):
    return one == other or (one.replace(".", "", 1).isdigit() and one == f"{size(other):g}")


class Business:
    """The services of a folder, as a back end that lists the bookings that it has made."""

    def __init__(self, folder):
        self.services = yaml.safe_load((folder / "services.yml").read_text())["services"]
        self.rows = {
            name: list(csv.DictReader((folder / own["table"]).read_text().splitlines()))
            for name, own in self.services.items()
            if "table" in own
        }
        self.bookings = []

    def meets(self, service, slot, cell, wish):
        if cell in ("", "?"):
            return False
        if slot in self.services[service].get("at_most", ()):
            return size(cell) <= size(wish)
        if slot in self.services[service].get("at_least", ()):
            return size(cell) >= size(wish)
        return cell == wish

    def find(self, service, wishes):
        return [
            each
            for each in self.rows[service]
            if all(self.meets(service, slot, each[slot], wish) for slot, wish in wishes.items())
        ]

    def __call__(self, service, intent, values):
        if intent == "search":
            return self.find(service, values)
        self.bookings.append((service, values))
        return [{"reference": f"B{len(self.bookings)}"}]

    def choices(self, service, slot):
        details = self.services[service].get("book", {})
        if slot in details:
            return list(NAMES if details[slot] == "any" else map(str, details[slot]))
        return sorted({each[slot] for each in self.rows[service]} - {""})


class Customer:
    """One visit to one service. `serve` returns whether it went as the customer wanted."""

    def __init__(self, bot, business, seed, mishear_rate):
        self.bot, self.business, self.mishear_rate = bot, business, mishear_rate
        self.random, self.noise = random.Random(seed), random.Random(-seed - 1)
        self.service = self.random.choice(sorted(business.services))
        self.own = business.services[self.service]
        self.state, self.turns, self.patience = None, 0, PATIENCE
        self.wishes, self.details, self.heard, self.wanted = {}, {}, {}, []

    def act(self, kind, slot=None, value=None):
        return Act(kind, self.service, slot, value)

    def tell(self, slots):
        known = self.wishes | self.details
        return [self.act("inform", slot, known.get(slot, "dontcare")) for slot in slots]

    def some(self, slots):
        return self.random.sample(list(slots), self.random.randint(bool(slots), len(slots)))

    def misheard(self, act):
        if not self.mishear_rate:
            return [act]
        if self.noise.random() >= self.mishear_rate:
            return [act._replace(confidence=self.noise.uniform(0.6, 1))]
        act = act._replace(confidence=self.noise.uniform(0.2, 0.8))
        if act.kind == "inform":
            value = self.noise.choice(self.business.choices(self.service, act.slot))
            return [act._replace(value=value)] if self.noise.random() < 0.7 else []
        opposite = {"affirm": "negate", "negate": "affirm"}.get(act.kind)
        return [act._replace(kind=opposite)] if opposite and self.noise.random() < 0.3 else []

    def say(self, acts):
        """Return the reply's values by kind and slot. Each turn takes the session up from JSON."""
        self.turns, self.patience = self.turns + 1, self.patience - 1
        if self.patience < 0:
            raise ImpatientError
        session = self.bot.session(self.state)
        reply = session.respond([heard for act in acts for heard in self.misheard(act)])
        self.state, said = json.loads(json.dumps(session.state())), {}
        for act in reply.acts:
            said.setdefault(act.kind, {})[act.slot] = act.value
        if self.own.get("name") in said.get("offer", {}):
            self.heard = {}
        self.heard |= said.get("offer", {}) | said.get("inform", {})
        return self.say(acts) if "repeat" in said else said

    def search(self, questions):
        """Return whether it has an offer that it takes, or None if it was told that none fits."""
        name, fits = self.own["name"], self.business.find(self.service, self.wishes)
        is_choosy, acts = self.random.random() < 0.2, self.tell(self.some(self.wishes))
        denials = 0
        while True:
            said = self.say(acts or [self.act("inform_intent", value="search")])
            asked = [slot for slot in said.get("request", ()) if slot in self.own["search"]]
            unheard = [slot for slot in (*self.wishes, *questions) if slot not in self.heard]
            unmet = [
                slot
                for slot, wish in self.wishes.items()
                if slot in self.heard
                and not self.business.meets(self.service, slot, self.heard[slot], wish)
            ]
            if "notify_failure" in said and "no_alternative" not in said["notify_failure"].values():
                self.heard, denials = {}, denials + 1
                if denials > 1 and not fits:
                    return None
                acts = self.tell(self.own["search"])
            elif asked or unmet or name not in self.heard:
                acts = self.tell(asked or unmet or self.wishes)
            elif unheard:
                acts = [self.act("request", slot) for slot in unheard]
            elif is_choosy:
                is_choosy, acts = False, [self.act("request_alts")]
            else:
                told = {slot: self.heard[slot] for slot in (name, *self.wishes, *questions)}
                return any(
                    all(same(value, each[slot] or "?") for slot, value in told.items())
                    for each in fits
                )

    def book(self):
        named = [self.own["name"], *self.own.get("key", ())] if "table" in self.own else []
        self.wishes = {slot: self.heard[slot] for slot in named}
        self.details = {
            slot: self.random.choice(self.business.choices(self.service, slot))
            for slot in self.own["book"]
        }
        self.patience, wavers = PATIENCE, self.random.random() < 0.2
        acts = self.tell(self.some(self.details))
        while "notify_success" not in (said := self.say(acts)):
            if "confirm" in said and wavers:
                slot, wavers = self.random.choice(list(self.details)), False
                self.details[slot] = self.random.choice(self.business.choices(self.service, slot))
            wanted = self.wishes | self.details
            self.wanted = [(self.service, wanted)]
            if "confirm" in said and "notify_failure" not in said:
                wrong = [slot for slot in wanted if said["confirm"].get(slot) != wanted[slot]]
                acts = [self.act("negate"), *self.tell(wrong)] if wrong else [self.act("affirm")]
            else:
                acts = self.tell(said.get("request") or wanted)
        return said["inform"]["reference"] == f"B{len(self.business.bookings)}"

    def serve(self):
        if self.random.random() < 0.3:
            self.say([Act("greet")])
        if "table" in self.own:
            rows, required = self.business.rows[self.service], self.own.get("required", [])
            is_hopeful, model = self.random.random() < 0.15, self.random.choice(rows)
            for slot in self.own["search"]:
                cell = (self.random.choice(rows) if is_hopeful else model)[slot]
                if cell and (slot in required or self.random.random() < 0.5):
                    self.wishes[slot] = cell
            asks = self.random.sample(list(model), self.random.randint(0, 2))
            found = self.search([*asks, *self.own.get("key", ())])
            if not found:
                return found is None
        return self.book() if "book" in self.own and self.random.random() < 0.8 else True


def score(model, folder, dialogues, mishear_rate):
    """Return the share of successes, the turns of both sides, and the count of wrong bookings."""
    business = Business(folder)
    bot, successes, turns, wrong = Bot.load(model, folder, business), 0, 0, 0
    for seed in range(dialogues):
        customer = Customer(bot, business, seed, mishear_rate)
        business.bookings.clear()
        try:
            is_served = customer.serve()
        except ImpatientError:
            is_served = False
        successes += is_served and business.bookings == customer.wanted
        wrong += business.bookings not in ([], customer.wanted)
        turns += 2 * customer.turns
    return successes / dialogues, turns / dialogues, wrong


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--dialogues", type=int, default=1000)
    options = parser.parse_args()
    header("Policy", "Misheard", "Success", "Turns", "Wrong bookings")
    for model in "scripted", *options.models:
        for rate in 0, 0.2:
            success, turns, wrong = score(model, options.folder, options.dialogues, rate)
            row(model, rate, f"{success:.3f}", f"{turns:.1f}", wrong)
