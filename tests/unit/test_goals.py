import json
import math
from collections import Counter

import pytest
from scenes import read_goal, read_lines

from benchmarks.dialogue import count_goals
from ppo_tuner.dialogue.data.multiwoz.files import read_tables
from ppo_tuner.dialogue.data.multiwoz.frequencies import FREQUENCIES_FILE
from ppo_tuner.dialogue.data.source import Source
from ppo_tuner.dialogue.environment import SPLITS, dialogue_seeds


def sample(world, split, count):
    goals = []
    for seed in range(count // 1000):
        environment = world.environment(split, dialogue_seeds(seed, 1000))
        environment.observe()
        goals += [read_goal(world.lexicon, goal) for goal in environment.batch.dialogues["goal"]]
    return goals


def traits(goals):
    found = Counter()
    for goal in goals:
        found[tuple(goal)] += 1
        for domain, parts in goal.items():
            found.update((domain, part) for part in parts)
            found.update(
                (domain, part, slot) for part in ("info", "reqt") for slot in parts.get(part, ())
            )
            found[domain, "requests", len(parts.get("reqt", ()))] += 1
    return found


def test_the_three_sets_share_no_goal_and_each_has_every_domain(town):
    sets = []
    for split in SPLITS:
        goals = sample(town, split, 3000)
        assert {domain for goal in goals for domain in goal} == set(town.group_names)
        sets.append({json.dumps(goal) for goal in goals})
    assert len(set.union(*sets)) == sum(map(len, sets))


def test_goals_have_the_shapes_of_convlabs(multiwoz, reference_path):
    records = read_lines(reference_path / "convlab2_goals.jsonl.gz")
    theirs = traits({d: record["goal"][d] for d in record["domains"]} for record in records)
    # The splits in the proportions in which they divide all goals.
    ours = traits(
        sample(multiwoz, "train", 10_000)
        + sample(multiwoz, "dev", 2000)
        + sample(multiwoz, "test", 2000)
    )
    for trait in theirs.keys() | ours.keys():
        expected, found = theirs[trait] / 10_000, ours[trait] / 14_000
        # Four standard errors of the difference between two samples.
        rate = max(expected, found)
        assert abs(found - expected) <= 4 * math.sqrt(rate * (1 / 10_000 + 1 / 14_000)), trait


def test_real_constraints_can_be_met_and_failing_ones_cannot(multiwoz, multiwoz_path):
    tables = read_tables(Source(multiwoz_path))

    def any_row(domain, wanted):
        return any(
            all(row[s].lower() == v.lower() for s, v in wanted.items()) for row in tables[domain]
        )

    venues = [
        (domain, parts)
        for goal in sample(multiwoz, "train", 1000)
        for domain, parts in goal.items()
        if domain in ("attraction", "hotel", "restaurant")
    ]
    assert all(any_row(domain, parts["info"]) for domain, parts in venues)
    failing = [(domain, parts) for domain, parts in venues if "fail_info" in parts]
    assert len(failing) > 100
    for domain, parts in failing:
        assert not any_row(domain, parts["fail_info"])
        assert len(parts["fail_info"].items() - parts["info"].items()) == 1


def test_the_shipped_frequencies_are_what_the_script_counts(reference_path):
    counted = count_goals.count(reference_path / "convlab2_goals.jsonl.gz")
    assert counted == json.loads(FREQUENCIES_FILE.read_text())


def test_wish_rates_allow_for_redrawn_goals():
    # Two fair coins, less the draws in which both failed.
    goals = [
        {"info": {}, "reqt": ["a"]},
        {"info": {}, "book": {}},
        {"info": {}, "reqt": ["a"], "book": {}},
    ]
    assert count_goals.wish_rates(goals) == pytest.approx({"a": 0.5, "book": 0.5})
