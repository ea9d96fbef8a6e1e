"""The simulator's tracker with ConvLab-2's users and acts, and its users with the basic layout."""

import numpy as np
import pytest

from ppo_tuner.dialogue.convlab.bridge.text_tracker import BridgedTextTracker
from ppo_tuner.dialogue.environment import SYSTEM, USER, dialogue_seeds
from ppo_tuner.dialogue.evaluation import play
from ppo_tuner.dialogue.simulation.features import LAYOUT
from ppo_tuner.dialogue.simulation.rules import RulePolicy


def test_either_layout_meets_either_kind_of_user(town):
    assert town.with_users(0, town.layout()) is town

    def success(share, layout, system):
        return play(town.with_users(share, layout), system, "dev", 300)["clean_success"].mean()

    assert success(0, LAYOUT, RulePolicy()) > 0.7
    basic = success(1, town.layout(), town.scripted_system())
    assert 0.5 < basic < success(1, LAYOUT, RulePolicy())


def test_the_share_of_realistic_users_is_the_one_asked_for(town):
    environment = town.with_users(0.25).environment("dev", dialogue_seeds(0, 1000))
    environment.observe()
    assert environment.batch.is_theirs.mean() == pytest.approx(0.75, abs=0.04)


def test_a_seed_gives_the_same_agenda_user_to_either_layout(town):
    def openings(world):
        environment = world.environment("dev", dialogue_seeds(0, 20))
        environment.observe()
        return [(environment.goal(n), environment.last_turn(n, USER)) for n in range(20)]

    assert openings(town.with_users(0, LAYOUT)) == openings(town)


def test_an_agenda_user_hears_a_reference_in_place_of_a_read_back(town):
    environment = town.with_users(0, LAYOUT).environment("dev", dialogue_seeds(0, 30))
    kinds = set()
    for _ in range(12):
        ended = environment.step(RulePolicy()(environment.observe())).ended
        kinds |= {a.kind for n in np.flatnonzero(~ended) for a in environment.last_turn(n, SYSTEM)}
    assert "notify_success" in kinds
    assert "confirm" not in kinds


def test_a_user_who_declines_a_booking_and_waives_its_details_is_not_asked_again(town):
    tracker, rules = BridgedTextTracker(town.dataset, None), RulePolicy()
    tracker = tracker.after([], [["Inform", "Hotel", "People", "2"]], {})
    asked = tracker.lexicalise(rules(tracker.obs)[0])
    declined = [["Inform", "Hotel", "NotBook", "none"], ["Inform", "Hotel", "Day", "dontcare"]]
    tracker = tracker.after(asked, declined, {})
    assert not tracker.obs.features[0, LAYOUT.feature_names.index("belief.wants_booking")]
    assert ["Request", "Booking", "Day", "?"] not in tracker.lexicalise(rules(tracker.obs)[0])
