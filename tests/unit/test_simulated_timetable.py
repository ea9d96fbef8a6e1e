"""Simulated users who name items, wish for ranges, and meet rows that are too small."""

from collections import Counter

import numpy as np
import pytest
from gym_bot import CONFIG, TABLE

from ppo_tuner.dialogue.environment import SYSTEM, USER, dialogue_seeds
from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.simulation.rules import RulePolicy
from ppo_tuner.dialogue.worlds import open_world

HEADER, *LINES = (line.split(",") for line in TABLE.splitlines())
ROWS = {(line[0], line[2]): dict(zip(HEADER, line, strict=True)) for line in LINES}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gym")
    (folder / "t.csv").write_text(TABLE)
    only_classes = CONFIG.partition("  locker:")[0].replace("number", "[1, 2, 4, 6]")
    (folder / "services.yml").write_text(only_classes)
    return open_world(folder)


def dialogues(world, count=400):
    """Return each dialogue's turns, the user's first, all heard perfectly."""
    environment = world.environment("dev", dialogue_seeds(0, count))
    ended, obs = np.zeros(count, bool), environment.observe()
    turns = [[environment.last_turn(nth, USER)] for nth in range(count)]
    while not ended.all():
        step = environment.step(RulePolicy()(obs))
        for nth in np.flatnonzero(~ended):
            turns[nth] += [environment.last_turn(nth, role) for role in (SYSTEM, USER)]
        ended |= step.ended
        obs = environment.observe(keep=ended)
    return turns


def test_users_wish_in_every_way_and_all_can_be_served(world):
    informs = [
        a for turns in dialogues(world) for turn in turns[::2] for a in turn if a.kind == "inform"
    ]
    assert {act.operator for act in informs} == {None, "=", "!=", "<=", ">="}
    assert {"class", "date", "teachers"} <= {act.slot for act in informs}
    assert play(world, RulePolicy(), "dev", 2000)["clean_success"].all()


def test_no_row_is_overbooked_and_a_refusal_may_bring_another(world):
    outcomes = Counter()
    for turns in dialogues(world, 2000):
        read_back = {}
        for turn in turns[1::2]:
            kinds = {(act.kind, act.slot, act.value) for act in turn}
            if {("notify_success", slot, None) for slot in (None, "amended")} & kinds:
                row = ROWS[read_back["class"], read_back["date"]]
                assert int(read_back["people"]) <= int(row["places"])
                outcomes["booked"] += 1
            if ("notify_failure", None, "book") in kinds:
                outcomes["another"] += any(act.kind == "offer" for act in turn)
            read_back = {act.slot: act.value for act in turn if act.kind == "confirm"}
    assert min(outcomes["booked"], outcomes["another"]) > 5


def test_a_search_that_loses_the_date_or_the_name_is_no_success(world):
    for slot in "class", "date":
        environment = world.environment("dev", dialogue_seeds(0, 300))
        place, batch = HEADER.index(slot), environment.batch
        intents = batch.corpus.intents.copy()
        intents["parameters"][0] &= ~(1 << place)  # the tracker no longer takes it
        obs, ended, failures = environment.observe(), np.zeros(300, bool), 0
        hear = batch.hear

        def deaf(indices, batch=batch, hear=hear, intents=intents):
            corpus, batch.corpus = batch.corpus, batch.corpus._replace(intents=intents)
            hear(indices)
            batch.corpus = corpus

        batch.hear = deaf
        while not ended.all():
            step = environment.step(RulePolicy()(obs))
            failures += (step.ended & ~step.verdicts["clean_success"]).sum()
            ended |= step.ended
            obs = environment.observe(keep=ended)
        assert failures > 10
