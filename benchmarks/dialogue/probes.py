"""Short dialogues through `PPO.predict`, each of which tests one thing that a person would expect.

They are in ConvLab-2's format, and no simulated user takes part. A probe returns whether it passed.
"""

import random
from collections import defaultdict

from ppo_tuner.dialogue.data.multiwoz.files import read_tables
from ppo_tuner.dialogue.data.multiwoz.logs import VALIDATION_FILE, labelled_acts, read_logs
from ppo_tuner.dialogue.data.multiwoz.town import build_town
from ppo_tuner.dialogue.data.source import Source

SEARCHED = {
    "hotel": ["area", "pricerange", "type", "stars"],
    "restaurant": ["area", "pricerange", "food"],
    "attraction": ["area", "type"],
    "train": ["departure", "destination", "day"],
}
DETAILS = {
    "hotel": ["day", "people", "stay"],
    "restaurant": ["day", "people", "time"],
    "train": ["people"],
}
VALUES = {
    "day": ["monday", "tuesday", "friday", "sunday"],
    "people": ["1", "2", "4", "7"],
    "stay": ["1", "3", "5"],
    "time": ["12:15", "18:30", "20:00"],
}
SHORT = {"pricerange": "Price", "departure": "Depart", "destination": "Dest", "leaveAt": "Leave"}
COURTESIES = {"greet", "reqmore", "bye", "welcome"}


def short(slot):
    return SHORT.get(slot, slot.title())


class Dialogue:
    """A host that keeps the belief as ConvLab-2's rule tracker would."""

    def __init__(self, policy):
        self._policy, self._reply = policy, []
        self._belief = defaultdict(lambda: {"semi": {}, "book": {}})
        policy.init_session()

    def say(self, *acts):
        state = {"user_action": list(acts), "system_action": self._reply}
        self._reply = self._policy.predict(state | {"belief_state": dict(self._belief)})
        return self._reply

    def tell(self, domain, values, *more):
        for slot, value in values.items():
            self._belief[domain]["book" if slot in DETAILS.get(domain, ()) else "semi"][slot] = (
                value
            )
        informs = [["Inform", domain.title(), short(slot), text] for slot, text in values.items()]
        return self.say(*informs, *more)


def books(reply):
    return any(slot == "Ref" for _, _, slot, _ in reply)


def asked(reply):
    return {slot for intent, _, slot, _ in reply if intent == "Request"}


def wishes(tables, draw, domain, count=None):
    """Return some of the constraints that one row meets. A train's are its route and day."""
    row, slots = draw.choice(tables[domain]), SEARCHED[domain]
    count = count or (len(slots) if domain == "train" else draw.randint(1, len(slots)))
    return {slot: row[slot] for slot in draw.sample(slots, count)}


def books_only_with_every_detail(policy, tables, draw):
    """It gets some of the details, must ask for the rest, and must book once it has them."""
    domain, dialogue = draw.choice(list(DETAILS)), Dialogue(policy)
    needed = {slot: draw.choice(VALUES[slot]) for slot in DETAILS[domain]}
    if domain == "train":  # `people` alone, as a first line
        needed |= wishes(tables, draw, domain)
        given = ["people"]
    else:
        dialogue.tell(domain, wishes(tables, draw, domain, len(SEARCHED[domain])))
        given = draw.sample(list(needed), draw.randint(1, len(needed) - 1))
    while needed.keys() - given:
        reply = dialogue.tell(domain, {slot: needed.pop(slot) for slot in given})
        given = [slot for slot in needed if short(slot) in asked(reply)]
        if books(reply) or not given:
            return False
    reply = dialogue.tell(domain, needed)
    if domain == "train" and asked(reply) & {"Leave", "Arrive"}:  # a fair question, so answer it
        reply = dialogue.tell(domain, {"leaveAt": "05:00"})
    if domain == "train" and not books(reply):  # it may first name the train, and wait for a yes
        reply = dialogue.say(["Request", "Train", "Ref", "?"])
    return books(reply)


def asks_when_told_a_topic(policy, tables, draw):
    domain = draw.choice([*SEARCHED, "taxi"])
    greeting = [["greet", "general", "none", "none"]] if draw.random() < 0.2 else []
    return bool(asked(Dialogue(policy).say(*greeting, ["Inform", domain.title(), "none", "none"])))


def asks_for_the_rest_of_a_route(policy, tables, draw):
    given, missing = draw.sample(["departure", "destination"], 2)
    domain = draw.choice(["train", "taxi"])
    row = draw.choice(tables["train" if domain == "train" else "hotel"])
    values = {given: row[given if domain == "train" else "name"]}
    if draw.random() < 0.5:
        values["leaveAt"] = draw.choice(VALUES["time"][:2])
    return short(missing) in asked(Dialogue(policy).tell(domain, values))


def gives_the_name_when_asked(policy, tables, draw):
    """The question comes with the constraints, or in the turn after them."""
    domain, dialogue = draw.choice(["hotel", "restaurant", "attraction"]), Dialogue(policy)
    values, question = wishes(tables, draw, domain), ["Request", domain.title(), "Name", "?"]
    if draw.random() < 0.5:
        dialogue.tell(domain, values)
        reply = dialogue.say(question)
    else:
        reply = dialogue.tell(domain, values, question)
    return any(act[0] == "Inform" and act[2] == "Name" for act in reply)


def greets_without_facts(policy, tables, draw):
    """The greeting opens the dialogue, or comes after a first topic."""
    domain, dialogue = draw.choice(list(SEARCHED)), Dialogue(policy)
    if draw.random() < 0.5:
        dialogue.tell(domain, wishes(tables, draw, domain))
    intents = {act[0] for act in dialogue.say(["greet", "general", "none", "none"])}
    return "greet" in intents and intents <= COURTESIES | {"Request"}


PROBES = {
    "Books only with every detail, and asks for those missing": books_only_with_every_detail,
    "Asks a question when told only a topic": asks_when_told_a_topic,
    "Asks for the rest of a route": asks_for_the_rest_of_a_route,
    "Gives the name when asked": gives_the_name_when_asked,
    "Greets without facts": greets_without_facts,
}


def pass_rates(policy, data, count):
    """Return the share of `count` probes of each kind that a `PPO` passes."""
    tables = read_tables(Source(data)) if data else build_town()
    return {
        name: sum(probe(policy, tables, random.Random(seed)) for seed in range(count)) / count
        for name, probe in PROBES.items()
    }


def answers_to_people(policy, data, most=None):
    """Return the shares of people's labelled turns that get any reply, and more than a courtesy.

    The second counts only the turns that give or ask for something. `most` limits the dialogues.
    """

    def replay(dialogue):
        policy.init_session()
        for user, system in zip(dialogue["log"][::2], dialogue["log"][1::2], strict=False):
            if acts := labelled_acts(user):
                reply = policy.predict({"user_action": acts, "belief_state": system["metadata"]})
                yield acts, reply

    dialogues = read_logs(Source(data), VALIDATION_FILE, lambda dialogue: [dialogue])
    turns = [turn for dialogue in dialogues[:most] for turn in replay(dialogue)]
    business = [reply for acts, reply in turns if any(act[1] != "general" for act in acts)]
    full = sum(any(act[0] not in COURTESIES for act in reply) for reply in business)
    return sum(bool(reply) for _, reply in turns) / len(turns), full / len(business)
