import warnings

import gymnasium
import numpy as np
import pytest
from conftest import ROOT
from gymnasium.utils.env_checker import check_env

from ppo_tuner.dialogue.environment import Observation

ID = "ppo_tuner/Dialogue-v0"


@pytest.mark.parametrize("options", [{}, {"split": "test", "mishear_rate": 0.3}])
def test_it_passes_gymnasiums_checker(options):
    with warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        check_env(gymnasium.make(ID, **options).unwrapped)
    assert [str(complaint.message) for complaint in complaints] == []


def test_a_batch_plays_as_single_environments_do_and_resets_at_the_next_step(town):
    batch, single, script = gymnasium.make_vec(ID, 8), gymnasium.make(ID), town.scripted_system()
    assert batch.metadata["autoreset_mode"] is gymnasium.vector.AutoresetMode.NEXT_STEP
    (seen, _), (alone, _) = batch.reset(seed=4), single.reset(seed=4)
    successes, before, first_is_over = [], np.zeros(8, bool), False
    for _ in range(60):
        assert seen in batch.observation_space
        actions = script(Observation(seen["features"], seen["action_mask"] > 0))
        seen, rewards, ended, truncated, info = batch.step(actions)
        assert not truncated.any()
        assert not (ended & before).any()
        assert (rewards[before] == 0).all()
        if ended.any():
            assert (info["_success"] == ended).all()
            successes += info["success"][ended].tolist()
        if not first_is_over:
            alone, reward, first_is_over, _, metrics = single.step(actions[0])
            assert (alone["features"] == seen["features"][0]).all()
            assert (reward, first_is_over) == (rewards[0], ended[0])
        before = ended
    assert metrics["success"] == 1
    assert len(successes) > 50
    assert np.mean(successes) > 0.95


def test_bad_options_are_refused():
    with pytest.raises(ValueError, match="train, dev, test"):
        gymnasium.make(ID, split="validation")
    with pytest.raises(ValueError, match="mishear_rate"):
        gymnasium.make(ID, mishear_rate=2)


def test_an_outside_library_learns_in_it(shell):
    done = shell.run("python", ROOT / "examples" / "stable_baselines.py", 60_000)
    assert float(done.stdout.split()[-1]) > 0.2
