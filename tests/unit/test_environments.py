"""Gymnasium environments as users write them, through the trial and `ppo-tuner run`."""

import math

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from searching import choice

from ppo_tuner.errors import InputError
from ppo_tuner.gym_agent.scoring import load_agent, score
from ppo_tuner.trials.gym import GymTrial

LARGEST = float(np.finfo(np.float32).max)


class Plain(gymnasium.Env):
    """Episodes of one step, which pay 1."""

    observation_space = spaces.Box(-9, 9, (2,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), self.info()

    def step(self, action):
        return self.observe(), self.pay(action), True, False, self.info()

    def observe(self):
        return self.np_random.random(2, np.float32)

    def pay(self, action):
        return 1.0

    def info(self):
        return {}


@pytest.fixture
def result(tmp_path, monkeypatch):
    """Trains in a `Plain` with some members replaced, and scores the saved agent."""

    def run(steps=64, **members):
        spec = gymnasium.envs.registration.EnvSpec("Users-v0", type("Users", (Plain,), members))
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
        arguments = "--env", spec.id, "--steps", str(steps), "--out", str(tmp_path)
        GymTrial(arguments, tmp_path, None)({}, lambda metrics: None)
        return score(spec.id, load_agent(tmp_path, spec.id), "test")

    return run


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"pay": lambda *_: math.nan}, "reward NaN"),
        ({"pay": lambda *_: np.float32([-np.inf])}, "reward -inf"),
        ({"pay": lambda *_: np.ones(2)}, r"reward array\(\[1., 1.\]\)"),
        ({"pay": lambda *_: None}, "reward None"),
        ({"observe": lambda _: np.float32([0, np.nan])}, "observation with NaN at index 1.*reset"),
        ({"step": lambda *_: (np.float32([np.inf, 0]), 0, False, False, {})}, "with inf.*step"),
    ],
)
def test_what_is_no_finite_number_is_named(result, members, words):
    with pytest.raises(InputError, match=f"Users-v0 gave.*{words}"):
        result(**members)


@pytest.mark.parametrize(
    "box",
    [spaces.Box(0, 1, (2,), int), spaces.Box(-1, 0, (2,), np.int8), spaces.Box(0, 1, (2,), bool)],
)
def test_whole_actions_are_rounded(result, box):
    taken = []

    def pay(self, action):
        assert action in box
        taken.append(action == box.high)
        return 1.0

    result(256, action_space=box, pay=pay)
    assert np.mean(taken[:256]) == pytest.approx(0.5, abs=0.1)


def test_whole_actions_may_span_their_type(result):
    box = spaces.Box(-128, 127, (1,), np.int8)
    assert abs(result(action_space=box, pay=lambda _, action: int(action[0]))["return"]) < 100


@pytest.mark.parametrize(("low", "high"), [(-1, 1), (0, 1), (-1, 0)])
def test_bounds_at_the_largest_float_are_no_bounds(result, low, high):
    def scores(end):
        box = spaces.Box(low and -end, high and end, (2,))
        return result(action_space=box, observation_space=spaces.Box(-end, end, (2,)), pay=pay)

    def pay(self, action):
        return -float(np.abs(action - 1).sum())

    assert scores(LARGEST) == scores(np.inf)


def test_an_environment_may_seed_numpy(result):
    seeds = []

    def reset(self, *, seed=None, options=None):
        np.random.seed(seed)
        seeds.append(seed)
        return Plain.reset(self, seed=seed)

    assert result(reset=reset)["return"] == 1
    assert len(set(seeds) - {None}) == 16 + 100 + 100  # training, tuning and testing share none


@pytest.mark.parametrize(
    "members",
    [
        {"pay": lambda *_: np.ones(1)},
        {"info": lambda self: {"goal": 1.5 if self.np_random.random() < 0.5 else None}},
        {"info": lambda self: {"path": np.zeros(self.np_random.integers(3))}},
    ],
)
def test_loose_rewards_and_infos_are_taken(result, members):
    assert result(**members)["return"] == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("environment", "words"),
    [
        ("FrozenLake-v1", "layers has no effect where observations are discrete. Drop it"),
        ("trial:Lake-v0", "layers has no effect"),
        ("FrozenLak-v1", "Did you mean: `FrozenLake`"),
    ],
)
def test_run_refuses_what_the_environment_rules_out(shell, environment, words):
    shell.write_config(
        "import gymnasium\nprint('loading', end='')\n"
        "gymnasium.register('Lake-v0', 'gymnasium.envs.toy_text:FrozenLakeEnv')\n",
        searchSpace={"layers": choice(1, 2)},
        trialCommand=f"python -m ppo_tuner.trials.gym --env {environment}",
    )
    refusal = shell.run("ppo-tuner", "run", "config.yml", "--out", "out", ok=False)
    assert words in refusal.stderr
    assert not (shell.folder / "out" / "nni").exists()
