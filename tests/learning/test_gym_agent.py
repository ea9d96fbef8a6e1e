"""PPO on Gymnasium environments."""

import copy

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from paths import ROOT

from ppo_tuner.errors import InputError
from ppo_tuner.gym_agent.agent import Agent
from ppo_tuner.gym_agent.environments import make
from ppo_tuner.gym_agent.scoring import load_agent, save_agent, score
from ppo_tuner.gym_agent.settings import Settings, read_settings
from ppo_tuner.gym_agent.training import Trainer
from ppo_tuner.models import atari, robotics, tabular


class Echo(gymnasium.Env):
    """One step. It pays for the action that belongs to the observation, of two."""

    def __init__(self, observations, actions):
        (self.observation_space, *self.obs), (self.action_space, *self.right) = (
            observations,
            actions,
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.case = self.np_random.integers(2)
        return copy.copy(self.obs[self.case]), {}

    def step(self, action):
        assert action in self.action_space
        error = np.abs(np.asarray(action, float) - self.right[self.case]).max()
        return copy.copy(self.obs[0]), 1 - min(float(error), 1), True, False, {}


def picture(shape, row):
    pixels = np.zeros(shape, np.uint8)
    pixels[row] = 255
    return pixels


VECTORS = spaces.Box(0, 2000, (1,)), np.float32([1000]), np.float32([1001])
PAIRS = spaces.Discrete(3, start=-1), -1, 1
CASES = {
    "table": ((spaces.Discrete(2, start=5), 5, 6), PAIRS, tabular.ActionValueFunction),
    "dictionary": (
        (spaces.Dict(a=spaces.Discrete(2)), {"a": 0}, {"a": 1}),
        PAIRS,
        robotics.RoboticsActor,
    ),
    "image": (
        (spaces.Box(0, 255, (9, 9, 3), np.uint8), picture((9, 9, 3), 2), picture((9, 9, 3), 5)),
        PAIRS,
        atari.NatureActor,
    ),
    "box": (VECTORS, (spaces.Box(10, 12, (1,)), [10.5], [11.5]), robotics.RoboticsActor),
    "several": (VECTORS, (spaces.MultiDiscrete([2, 3]), [0, 2], [1, 0]), robotics.RoboticsActor),
    "bits": (VECTORS, (spaces.MultiBinary(2), [0, 1], [1, 1]), robotics.RoboticsActor),
}
RATES = {"box": {"learning_rate": 0.03}}
for case, (observations, actions, _) in CASES.items():
    gymnasium.register(
        f"tests/{case}-v0", Echo, kwargs={"observations": observations, "actions": actions}
    )


def trained(name, steps, seed=0, **parameters):
    trainer = Trainer(name, read_settings(parameters, make(name).observation_space), seed, steps)
    list(trainer.run())
    return trainer.agent


@pytest.mark.parametrize("case", CASES)
def test_it_learns_with_every_kind_of_space(case):
    name = f"tests/{case}-v0"
    agent = trained(name, 2048, batch_steps=128, epochs=4, **RATES.get(case, {}))
    assert type(agent.actor) is CASES[case][2]
    summary = score(name, agent, "dev")
    assert summary["return"] > 0.85 > 0.6 > summary["random_return"]


@pytest.mark.parametrize("critic", ["network", "linear"])
def test_it_learns_cartpole_and_the_agent_comes_back_whole(critic, tmp_path):
    agent = trained("CartPole-v1", 10_000, critic=critic, epochs=4, learning_rate=0.005)
    save_agent(agent, "CartPole-v1", tmp_path)
    again = load_agent(tmp_path, "CartPole-v1")
    torch.testing.assert_close(again.state_dict(), agent.state_dict())
    assert score("CartPole-v1", again, "test")["return"] > 200


def test_a_time_limit_is_no_true_ending():
    class Endless(Echo):
        def step(self, action):
            return 5, 1.0, False, False, {}

    arguments = {"observations": CASES["table"][0], "actions": PAIRS}
    gymnasium.register("tests/endless-v0", Endless, kwargs=arguments, max_episode_steps=1)
    values = [
        trained(
            "tests/endless-v0", 2048, gamma=gamma, batch_steps=64, learning_rate=0.5
        ).critic.values[0, 0]
        for gamma in (0, 0.5)
    ]
    assert (values[1] / values[0]).item() == pytest.approx(2, rel=0.1)


CHANGES = {
    "learning_rate": 0.01, "batch_steps": 64, "minibatch_size": 50, "epochs": 1,
    "clip_range": 0.001, "gamma": 0.5, "gae_lambda": 0.1, "entropy_coef": 1, "value_coef": 9,
    "max_grad_norm": 1e-4, "hidden_size": 5, "layers": 1, "critic": "linear",
}  # fmt: skip


def test_a_seed_fixes_the_run_and_every_setting_changes_it():
    def behaviour(**parameters):
        agent = trained("CartPole-v1", 256, **{"batch_steps": 128, "epochs": 2} | parameters)
        return agent(torch.ones(1, 4))[0].entropy().item()

    usual = behaviour()
    assert usual == behaviour() != behaviour(seed=1)
    for name in Settings.names():
        assert behaviour(**{name: CHANGES[name]}) != usual, name


@pytest.mark.parametrize("shape", [(210, 160, 3), (4, 84, 84), (50, 43)])
def test_pictures_of_any_size_fit_the_nature_network(shape):
    space = spaces.Box(0, 255, shape, np.uint8)
    assert Agent(space, spaces.Discrete(4), Settings()).act(np.zeros((2, *shape))).shape == (2,)


def test_a_format_1_agent_still_plays_well():
    agent = load_agent(ROOT / "tests/fixtures/agent-format-1", "FrozenLake-v1")
    assert score("FrozenLake-v1", agent, "test")["return"] > 0.6


def test_bad_input_names_its_cause(tmp_path):
    with pytest.raises(InputError, match=r"cannot make Cartpole-v1.*CartPole"):
        make("Cartpole-v1")
    with pytest.raises(InputError, match="layers has no effect"):
        trained("FrozenLake-v1", 1, layers=3)
    with pytest.raises(InputError, match="--steps"):
        trained("FrozenLake-v1", 1, **{"Steps": 3})
    with pytest.raises(InputError, match="trained on FrozenLake-v1"):
        load_agent(ROOT / "tests/fixtures/agent-format-1", "CartPole-v1")
    with pytest.raises(InputError, match="no agent at"):
        load_agent(tmp_path, "CartPole-v1")
