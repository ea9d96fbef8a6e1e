import warnings

import gymnasium
import library
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from paths import ROOT

from ppo_tuner.dialogue.environment import Observation
from ppo_tuner.dialogue.model_file import load_model
from ppo_tuner.dialogue.worlds import open_world

ID = "ppo_tuner/Dialogue-v0"


@pytest.mark.parametrize("name", [ID, "ppo_tuner/Dialogue-v1"])
@pytest.mark.parametrize("options", [{}, {"split": "test", "mishear_rate": 0.3}])
def test_it_passes_gymnasiums_checker(name, options):
    with warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", ".*v0 is out of date")  # said of any id with a successor
        check_env(gymnasium.make(name, **options).unwrapped)
    assert [str(complaint.message) for complaint in complaints] == []


def test_version_1_has_realistic_users_whom_the_rule_policy_must_ask_to_confirm(town):
    batch, rules = (
        gymnasium.make_vec("ppo_tuner/Dialogue-v1", 32),
        town.with_users(1).scripted_system(),
    )
    obs, clean, said = batch.reset(seed=0)[0], [], set()
    for _ in range(40):
        actions = rules(Observation(obs["features"], obs["action_mask"] > 0))
        said |= {batch.act_names[act].partition("#")[0] for act in actions.nonzero()[1]}
        obs, _, ended, _, info = batch.step(actions)
        clean += info["clean_success"][ended].tolist() if ended.any() else []
    assert {"confirm", "greet", "repeat"} <= said
    assert np.mean(clean) > 0.9


def test_a_batch_plays_as_single_environments_do_and_resets_at_the_next_step(town):
    batch, single, script = gymnasium.make_vec(ID, 8), gymnasium.make(ID), town.scripted_system()
    assert batch.metadata["autoreset_mode"] is gymnasium.vector.AutoresetMode.NEXT_STEP
    (obs, _), (alone, _) = batch.reset(seed=4), single.reset(seed=4)
    successes, before, first_is_over = [], np.zeros(8, bool), False
    for _ in range(60):
        assert obs in batch.observation_space
        actions = script(Observation(obs["features"], obs["action_mask"] > 0))
        obs, rewards, ended, truncated, info = batch.step(actions)
        assert not truncated.any()
        assert not (ended & before).any()
        assert (rewards[before] == 0).all()
        if ended.any():
            assert (info["_success"] == ended).all()
            successes += info["success"][ended].tolist()
        if not first_is_over:
            alone, reward, first_is_over, _, metrics = single.step(actions[0])
            assert (alone["features"] == obs["features"][0]).all()
            assert (reward, first_is_over) == (rewards[0], ended[0])
        before = ended
    assert metrics["success"] == 1
    assert len(successes) > 50
    assert np.mean(successes) > 0.95


@pytest.mark.parametrize("world", ["town", "library"])
@pytest.mark.parametrize("limit", [None, 1, 5])
def test_a_batch_is_seeded_cut_short_and_reset_as_gymnasiums_own_is(tmp_path, world, limit):
    data = library.write(tmp_path) if world == "library" else None
    options = {"data": data, "mishear_rate": 0.2, "render_mode": None, "max_episode_steps": limit}
    ours = gymnasium.make_vec(ID, 3, **options)
    theirs = gymnasium.make_vec(ID, 3, "sync", **options)
    stored = load_model(ROOT / "tests/fixtures/sgd-model-format-1").policy
    script, endings = stored.act if data else open_world(data).scripted_system(), np.zeros(2, int)
    for seed, mask in ([7, 8, 9], [1, 1, 1]), (None, [0, 1, 0]), ([3, None, 4], [1, 1, 0]):
        (obs, _), (expected, _) = (
            each.reset(seed=seed, options={"reset_mask": np.array(mask, bool)})
            for each in (ours, theirs)
        )
        np.testing.assert_equal(obs, dict(expected))
        for _ in range(17):
            actions = script(Observation(obs["features"] > 0, obs["action_mask"] > 0))
            (obs, *outcome, _), (expected, *theirs_too, _) = (
                ours.step(actions),
                theirs.step(actions),
            )
            np.testing.assert_equal([obs, *outcome], [dict(expected), *theirs_too])
            endings += np.sum(outcome[1:], 1)
    assert bool(endings[1]) == bool(limit)
    assert limit or endings[0]


def test_one_seed_with_a_reset_mask_gives_what_a_whole_reset_gives_those_dialogues():
    batch, mask = gymnasium.make_vec(ID, 4), np.array([False, True, False, True])
    wanted, unchanged = (batch.reset(seed=seed)[0]["features"] for seed in (1, 2))
    obs, _ = batch.reset(seed=1, options={"reset_mask": mask})
    assert (obs["features"] == np.where(mask[:, None], wanted, unchanged)).all()


def test_bad_options_are_refused():
    with pytest.raises(ValueError, match="Give one, or 2"):
        gymnasium.make_vec(ID, 2).reset(seed=[1])
    with pytest.raises(ValueError, match="Give 2 booleans"):
        gymnasium.make_vec(ID, 2).reset(options={"reset_mask": np.array([0, 1])})
    with pytest.raises(gymnasium.error.ResetNeeded):
        gymnasium.make_vec(ID, 2).reset(options={"reset_mask": np.array([False, True])})
    with pytest.raises(ValueError, match="max_episode_steps is 0"):
        gymnasium.make_vec(ID, 2, max_episode_steps=0)
    with pytest.raises(TypeError, match="nothing is drawn"):
        gymnasium.make_vec(ID, 2, render_mode="human")
    with pytest.raises(ValueError, match="train, dev, test"):
        gymnasium.make(ID, split="validation")
    with pytest.raises(ValueError, match="mishear_rate"):
        gymnasium.make(ID, mishear_rate=2)


@pytest.mark.slow
def test_an_outside_library_learns_in_it(shell):
    done = shell.run("python", ROOT / "examples" / "stable_baselines.py", 60_000)
    assert float(done.stdout.split()[-1]) > 0.2
