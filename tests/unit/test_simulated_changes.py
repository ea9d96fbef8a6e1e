"""Simulated users who change their bookings, and who answer a confirmation of single values."""

from collections import Counter

import numpy as np
from paths import ROOT

from ppo_tuner.dialogue.environment import SYSTEM, USER, dialogue_seeds
from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.simulation.rules import RulePolicy, by_name
from ppo_tuner.dialogue.worlds import open_world

FIXTURES = ROOT / "tests/fixtures"
TRAVEL = ROOT / "examples/services/travel"  # its coaches can only be cancelled


def exchanges(world, system, mishear_rate):
    """Yield the system's acts, and the user's reply, in 300 dialogues."""
    environment = world.environment("dev", dialogue_seeds(0, 300), mishear_rate)
    ended, obs = np.zeros(300, bool), environment.observe()
    while not ended.all():
        step = environment.step(system(obs))
        for index in np.flatnonzero(~ended):
            yield environment.last_turn(index, SYSTEM), environment.last_turn(index, USER)
        ended |= step.ended
        obs = environment.observe(keep=ended)


def test_simulated_users_get_the_changes_that_a_service_allows():
    turns = exchanges(open_world(TRAVEL), RulePolicy(), 0)
    notices = {act[1:3] for acts, _ in turns for act in acts if act.kind == "notify_success"}
    assert {(service, slot) for service, slot in notices if slot} == {
        ("coach", "cancelled"),
        *((service, slot) for service in ("hostel", "taxi") for slot in ("amended", "cancelled")),
    }


def test_a_lost_change_is_no_success():
    def deaf_to_changes(obs):
        now, slot = by_name(obs)
        is_cancelling = now["belief.ready"] & ~slot["schema.detail"].any(1, keepdims=True)
        return RulePolicy()(obs) & ~is_cancelling

    for data, least, most in (TRAVEL, 0.9, 0.98), (FIXTURES / "services-format-1", 1, 1):
        assert (
            least <= play(open_world(data), deaf_to_changes, "dev", 600)["success"].mean() <= most
        )


def test_simulated_users_deny_just_the_single_values_that_they_correct():
    seen = Counter()
    for acts, reply in exchanges(open_world(TRAVEL), RulePolicy(confirms_below=0.97), 0.3):
        doubts = {act.slot: act.value for act in acts if act.kind == "confirm"}
        kinds = {act.kind for act in reply}
        if doubts and any(act.kind == "request" for act in acts) and kinds & {"affirm", "negate"}:
            given = {act.slot: act.value for act in reply if act.slot in doubts}
            assert ("negate" in kinds) == bool(given) != ("affirm" in kinds)
            assert all(value != doubts[slot] for slot, value in given.items())
            seen[bool(given)] += 1
    assert min(seen[True], seen[False]) > 10
