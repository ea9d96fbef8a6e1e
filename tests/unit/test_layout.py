"""A policy's layout, and the groups of its settings."""

import pytest

from ppo_tuner.dialogue.layout import Layout, names_by_slot
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.errors import InputError


def test_acts_of_another_domain_than_the_users_are_off_topic():
    features = ["user_acts.domain.hotel", "user_acts.domain.taxi", "belief.filled.taxi.day"]
    layout = Layout.from_names(features, ["hotel.Inform.name", "taxi.Inform.car", "general.bye"])
    assert layout.shared.feature_groups == ("user_acts", "user_acts", "belief")
    assert layout.shared.off_topic.tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]
    assert layout.per_slot is None


def test_names_that_stand_for_each_slot_make_a_section_of_their_own():
    features = names_by_slot(["history.open"], ["schema.exists", "belief.missing"], 3)
    layout = Layout.from_names(features, names_by_slot(["REQ_MORE", "BYE"], ["INFORM"], 3))
    assert layout.shared[:2] == (("history",), 2)
    assert layout.per_slot[:2] == (("schema", "belief"), 1)


def test_flat_parameters_reach_their_groups_and_come_back():
    settings = Settings.from_parameters({"Gamma": 0.5, "act_cost": 1}, gamma=0.1, hidden_size=8)
    found = settings.ppo.gamma, settings.rewards.act_cost, settings.policy.hidden_size
    assert found == (0.5, 1, 8)
    assert Settings(**settings.to_parameters()) == settings != Settings()
    with pytest.raises(InputError, match="no parameter 'policy'"):
        Settings.from_parameters({"policy": {"hidden_size": 8}})
