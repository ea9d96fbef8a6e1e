"""Realistic users of schema-guided services: their measure, and what PPO learns from them."""

from collections import Counter

import gymnasium
import library
import numpy as np
import pytest
from paths import ROOT

from benchmarks.serving import outside_user
from ppo_tuner.dialogue.environment import dialogue_seeds
from ppo_tuner.dialogue.evaluation import fault, play
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.simulation.rules import by_name
from ppo_tuner.dialogue.training.algorithms import read_settings
from ppo_tuner.dialogue.training.ppo import Trainer
from ppo_tuner.dialogue.worlds import open_world
from ppo_tuner.errors import InputError

EXAMPLES = ROOT / "examples/services"


@pytest.fixture(scope="module")
def travel():
    return open_world(EXAMPLES / "travel")


def clean(world, system, mishear_rate=0.0, split="dev"):
    return play(world, system, split, 400, mishear_rate)["clean_success"].mean()


def without(world, act):
    kept = np.array([not name.startswith(act) for name in world.layout().act_names])
    return lambda obs: world.scripted_system()(obs) & kept


def test_the_rules_pass_and_mindless_policies_fail(travel):
    assert clean(travel, travel.scripted_system()) == 1
    assert 0.93 < clean(travel, travel.scripted_system(), 0.2) < 1
    draws = np.random.default_rng(0)
    assert clean(travel, lambda obs: obs.mask & False) < 0.1
    assert clean(travel, lambda obs: obs.mask) < 0.1
    assert clean(travel, lambda obs: obs.mask & (draws.random(obs.mask.shape) < 0.3)) < 0.3


def test_thanks_get_no_fact_and_no_fact_is_repeated_unasked(travel):
    rules, seen = travel.scripted_system(), Counter()
    is_fact = np.char.startswith(travel.layout().act_names, "inform#")

    def watching(obs):
        now, slot = by_name(obs)
        facts = obs.mask[:, is_fact]
        stale = slot["history.told"] & ~slot["history.open"] & now["history.named"]
        is_bare = ~(now["user_acts.inform"] | now["user_acts.request"] | now["history.open"])
        thanks = now["user_acts.thank_you"] & is_bare & ~now["belief.wants_booking"]
        thanks &= now["history.named"] & ~now["user_acts.select"] & ~now["user_acts.inform_intent"]
        allowed = facts & (stale | thanks)
        seen.update(stale=stale.sum(), thanks=thanks.sum(), allowed=allowed.sum())
        return rules(obs)

    play(travel, watching, "dev", 400)
    assert seen["allowed"] == 0 < min(seen["stale"], seen["thanks"])


def test_nothing_is_booked_without_a_read_back(travel):
    verdicts = play(travel, without(travel, "read_back"), "dev", 400)
    assert np.nanmax(verdicts["book_rate"]) == 0
    assert not verdicts["wrong_booking"].any()


def test_the_judge_sees_a_booking_of_another_value_than_was_agreed(travel):
    environment = travel.environment("dev", dialogue_seeds(0, 200))
    ended, faults, obs = np.zeros(200, bool), [], environment.observe()
    frames = environment.batch.states["frames"]
    while not ended.all():
        chosen = travel.scripted_system()(obs)
        # Between a doubtful yes and the next, one value is changed behind the back of the user.
        step = environment.step(chosen)
        frames["belief"][..., 2] = np.where(frames["yeses"] > 0, 2, frames["belief"][..., 2])
        environment.batch.dialogues["mishear_rate"] = 1e-9  # so that most yeses are doubtful
        faults += [fault(verdict) for verdict in step.verdicts[step.ended]]
        ended |= step.ended
        obs = environment.observe(keep=ended)
    assert "A booking was made that the user had not asked for" in faults


def test_sgd_has_realistic_users_for_models_of_both_layouts(tmp_path):
    world = open_world(library.write(tmp_path, splits=["train", "dev"]))
    full = world.with_users(1)
    assert clean(full, full.scripted_system()) == 1
    released = load_model(ROOT / "tests/fixtures/sgd-model-format-1").policy
    verdicts = play(world.with_users(1, released.layout), released.act, "dev", 200)
    assert verdicts["clean_success"].mean() < verdicts["success"].mean() == 1
    with pytest.raises(InputError, match="cannot mix two kinds"):
        read_settings("ppo", world, {"realistic_share": 0.5})


def test_services_have_plain_users_too_but_no_logs(travel):
    plain, realistic = (
        play(travel.with_users(share), travel.scripted_system(), "dev", 200) for share in (0, 1)
    )
    assert plain["clean_success"].all()
    assert plain["turns"].mean() < realistic["turns"].mean() - 2
    with pytest.raises(InputError, match="logged dialogues"):
        travel.demonstrations()


def test_gymnasium_plays_a_services_folder(travel):
    env = gymnasium.make("ppo_tuner/Dialogue-v1", data=EXAMPLES / "clinics")
    obs, _ = env.reset(seed=0)
    assert obs["features"].shape == (len(travel.layout().feature_names),)
    while not (step := env.step(np.zeros_like(obs["action_mask"])))[2]:
        pass
    assert step[4]["clean_success"] == 0


def test_ppo_learns_to_serve_services_and_users_that_it_never_met(travel, tmp_path):
    trainer = Trainer(travel, read_settings("ppo", travel, {}), 0, 150_000)
    list(trainer.run_into(tmp_path))
    assert clean(travel, trainer.policy.act, split="test") > 0.95
    for model, name in (tmp_path, "clinics"), ("scripted", "workshop"):
        success, _, wrong = outside_user.score(model, EXAMPLES / name, 60, 0.2)
        assert (success > 0.9, wrong) == (True, 0)
