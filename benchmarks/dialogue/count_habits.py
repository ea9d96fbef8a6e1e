"""Count the habits of MultiWOZ's users in its validation dialogues, for the realistic users.

python -m benchmarks.dialogue.count_habits MULTIWOZ
"""

import argparse
import json
import re
from collections import defaultdict
from pathlib import Path

from ppo_tuner.dialogue.data.multiwoz.logs import LIMIT, VALIDATION_FILE, labelled_acts
from ppo_tuner.dialogue.data.source import Source
from ppo_tuner.dialogue.simulation.habits import RATES_FILE

SEARCHED = "attraction", "hotel", "restaurant", "train"
GREETING = re.compile(r"\s*(hi|hello|hey|howdy|greetings|good (morning|afternoon|evening))\b", re.I)
UNSET = "", "not mentioned", "none", "dontcare"


def slots(turn, intent, domain):
    acts = labelled_acts(turn)
    return [s for i, d, s, _ in acts if (i, d.lower()) == (intent, domain) and s != "none"]


def domains(turn):
    return {domain.lower() for _, domain, _, _ in labelled_acts(turn)} & {*SEARCHED, "taxi"}


def changes_a_constraint(states):
    for slot in states[0]["semi"]:
        if len({state["semi"].get(slot, "") for state in states} - {*UNSET}) > 1:
            return True
    return False


def booking_habits(domain, users, systems, states):
    """Yield what a user who got a booking did on the way."""
    booked = next(nth for nth, state in enumerate(states) if state["book"]["booked"])
    begun = next(nth for nth, state in enumerate(states) if any(state["book"].values()))
    yield "books_twice", len(states[-1]["book"]["booked"]) > 1
    yield "takes_detour", any(domains(turn) - {domain} for turn in users[begun + 1 : booked])
    before = systems[begun - 1] if begun else {}
    asked = slots(before, "Request", "booking") or "People" in slots(before, "Request", domain)
    yield "withholds_details", bool(asked)


def observations(dialogue):
    """Yield a habit's name for each occasion for it, and whether the user showed it."""
    users, systems = dialogue["log"][::2], dialogue["log"][1::2]
    yield "greets", bool(GREETING.match(users[0]["text"]))
    yield "thanks", any("general-thank" in turn.get("dialog_act", {}) for turn in users)
    for domain in SEARCHED:
        goal = dialogue["goal"].get(domain)
        turns = [turn for turn in users if domain in domains(turn)]
        if not (goal and turns):
            continue
        yield "opens_with_topic", not slots(turns[0], "Inform", domain)
        if goal.get("reqt"):
            informing = [turn for turn in turns if slots(turn, "Inform", domain)]
            yield "asks_early", any(slots(turn, "Request", domain) for turn in informing[:1])
        for turn in turns:
            for later in range(len(values := set(slots(turn, "Inform", domain)))):
                yield "adds_value", later + 1 < len(values)
        states = [turn["metadata"][domain] for turn in systems]
        # A goal that is meant to fail at first forces a change, which is then no habit.
        if not goal.get("fail_info"):
            yield "changes_constraint", changes_a_constraint(states)
        if states[-1]["book"]["booked"]:
            yield from booking_habits(domain, users, systems, states)


def count(dialogues):
    seen = defaultdict(list)
    for dialogue in dialogues:
        for name, shown in observations(dialogue):
            seen[name].append(shown)
    return {
        "credit": "Counted from the validation dialogues of MultiWOZ 2.1 (Budzianowski et al. "
        "2018, Eric et al. 2019) with ConvLab-2's labels (Zhu et al. 2020), CC BY 4.0.",
        "rates": {name: round(sum(seen[name]) / len(seen[name]), 3) for name in sorted(seen)},
        "occasions": {name: len(seen[name]) for name in sorted(seen)},
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("multiwoz", type=Path)
    logs = Source(parser.parse_args().multiwoz).read_json(VALIDATION_FILE, LIMIT)
    RATES_FILE.write_text(json.dumps(count(logs.values()), indent=1) + "\n", encoding="utf-8")
