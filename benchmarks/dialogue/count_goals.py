"""Count the shapes of ConvLab-2's reference goals, for the goal sampler.

python -m benchmarks.dialogue.count_goals convlab2_goals.jsonl.gz
"""

import argparse
import gzip
import json
import math
from collections import Counter
from pathlib import Path

from ppo_tuner.dialogue.data.multiwoz.frequencies import FREQUENCIES_FILE


def wish_rates(goals):
    """The chance of each request, and of a booking, in one draw.

    A draw with no wish is made again, so plain shares would be too high. Each goal
    stands for 1 / P(some wish) draws; iterating finds the rates that agree with that.
    """
    wishes = Counter(slot for goal in goals for slot in goal.get("reqt", []))
    wishes["book"] = sum("book" in goal for goal in goals)
    constrained = Counter(frozenset(goal["info"]) for goal in goals)
    rates = dict.fromkeys(sorted(wishes), 0.5)
    for _ in range(200):
        draws = Counter()
        for slots, count in constrained.items():
            free = [wish for wish in rates if wish not in slots]
            for wish in free:
                draws[wish] += count / (1 - math.prod(1 - rates[other] for other in free))
        rates = {wish: wishes[wish] / draws[wish] for wish in rates}
    return {wish: round(rate, 4) for wish, rate in rates.items()}


def tally(keys):
    return dict(sorted(Counter(keys).items(), key=lambda item: (-item[1], item[0])))


def count_domain(goals):
    rates = wish_rates(goals)
    return {
        "constraints": tally(" ".join(sorted(goal["info"])) for goal in goals),
        # A lone constraint fails only by a value that the database lacks; we draw none.
        "doomed": tally(
            " ".join(sorted(goal["info"])) for goal in goals if len(goal.get("fail_info", ())) > 1
        ),
        "booking_rate": rates.pop("book"),
        "request_rate": rates,
    }


def count(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        records = [json.loads(line) for line in lines]
    domains = sorted({domain for record in records for domain in record["domains"]})
    return {
        "credit": "Counted from goals sampled by ConvLab-2 (Zhu et al. 2020) with the statistics "
        "of MultiWOZ (Budzianowski et al. 2018, Eric et al. 2019), CC BY 4.0.",
        "sequences": tally(" ".join(record["domains"]) for record in records),
        "domains": {
            domain: count_domain([r["goal"][domain] for r in records if domain in r["goal"]])
            for domain in domains
        },
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("goals", type=Path)
    counted = count(parser.parse_args().goals)
    FREQUENCIES_FILE.write_text(json.dumps(counted, indent=1) + "\n", encoding="utf-8")
