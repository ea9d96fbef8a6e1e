"""PPO on Gymnasium environments."""

import copy
import json
import shlex
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from calls import call
from gymnasium import spaces
from paths import ROOT

from ppo_tuner.errors import InputError
from ppo_tuner.gym_agent import wrappers
from ppo_tuner.gym_agent.agent import Agent
from ppo_tuner.gym_agent.environments import make
from ppo_tuner.gym_agent.scoring import load_agent, save_agent, score, stored_seed
from ppo_tuner.gym_agent.settings import Settings, read_settings
from ppo_tuner.gym_agent.training import Trainer
from ppo_tuner.models import atari, robotics, tabular
from ppo_tuner.trials.gym import GymTrial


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
    save_agent(agent, "CartPole-v1", 0, tmp_path)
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


@pytest.mark.parametrize(("name", "seed"), [("agent-format-1", None), ("agent-format-2", 3)])
def test_a_stored_agent_still_plays_well(name, seed):
    agent = load_agent(folder := ROOT / "tests/fixtures" / name, "FrozenLake-v1")
    assert score("FrozenLake-v1", agent, "test")["return"] > 0.6
    assert stored_seed(folder) == seed
    commands = GymTrial([], Path(), None).commands(folder, Path("p.json"))
    assert ("Train it again" in commands) == (seed is not None)


def trial(out, *arguments, **parameters):
    """Runs the trial here, and returns it with its reports and its result."""
    made, reports = GymTrial([*map(str, arguments), "--out", str(out)], Path(), None), []
    return made, reports, made(parameters, reports.append)


def test_train_it_again_gives_the_kept_model(tmp_path):
    (file := tmp_path / "p.json").write_text(json.dumps({"epochs": 1}))
    trial(tmp_path / "kept", "--steps", 64, "--seed", 9, epochs=1)
    searched = GymTrial(["--steps", "64", "--seed", "7"], Path(), None)
    call(
        *shlex.split(searched.commands(tmp_path / "kept", file)["Train it again"]), folder=tmp_path
    )
    kept, again = (tmp_path / each / "agent.safetensors" for each in ("kept", "runs/model"))
    assert again.read_bytes() == kept.read_bytes()


def test_the_commands_find_a_users_module_from_anywhere(tmp_path):
    commands = GymTrial(["--env", "mine:Mine-v0"], tmp_path / "a b", None).commands(
        tmp_path, tmp_path
    )
    assert {shlex.split(each)[0] for each in commands.values()} == {f"PYTHONPATH={tmp_path}/a b"}


def test_a_lead_is_paired_on_the_episodes_of_the_test(tmp_path, monkeypatch):
    def run_here(self, arguments, variables):
        runs.append(call("python", "-m", self.module, *self.arguments, *arguments))
        return json.loads(runs[-1].stdout)

    monkeypatch.setattr(GymTrial, "run_apart", run_here)
    runs, good = [], ROOT / "tests/fixtures/agent-format-1"
    lake, *_ = trial(tmp_path, "--env", "FrozenLake-v1", "--steps", 16)
    ours, theirs = lake.test(tmp_path), lake.test(good)
    leads = lake.leads(tmp_path, {"good": good, "itself": tmp_path})
    assert leads["good"].theirs == pytest.approx(theirs["return"])
    assert leads["good"].difference == pytest.approx(ours["return"] - theirs["return"])
    assert (leads["good"].verdict, lake.leads(good, {"": tmp_path})[""].verdict) == (
        "behind",
        "ahead",
    )
    assert leads["itself"][2:] == (0, 0, 0)
    assert (len(runs), "returns" in ours) == (2, False)


class Long(gymnasium.Env):
    """It pays 1 a step, and has no time limit. It ends by itself after `length` steps, if ever."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def __init__(self, length, stalls=False):
        self.length, self.stalls = length, stalls

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        ends = action == 1 if self.stalls else self.steps == self.length
        return 0, 1.0, ends, False, {}


for length in 30, 1001, None:
    gymnasium.register(f"tests/long{length}-v0", Long, kwargs={"length": length})
gymnasium.register("tests/stalling-v0", Long, kwargs={"length": None, "stalls": True})


@pytest.mark.parametrize(("steps", "batch"), [(1, 1024), (100, 16), (1000, 48), (1025, 1024)])
def test_any_budget_gives_ten_reports_at_its_tenths(steps, batch):
    reports = list(Trainer("tests/long30-v0", Settings(batch_steps=batch), 0, steps).run())
    assert [each.steps for each in reports] == [-(-n * steps // 160) * 16 for n in range(1, 11)]
    # Until an episode has ended, it is what they have earned so far.
    assert [each.mean_return for each in reports] == [min(r.steps / 16, 30) for r in reports]


def test_an_episode_that_ends_by_itself_is_scored_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("ppo_tuner.gym_agent.scoring.EPISODES", 20)
    _, reports, result = trial(tmp_path, "--env", "tests/long1001-v0", "--steps", 16)
    assert (len(reports), result["return"], result["random_return"]) == (10, 1001, 1001)


@pytest.mark.parametrize("name", ["tests/longNone-v0", "tests/stalling-v0"])
def test_an_episode_that_does_not_end_needs_a_limit(tmp_path, monkeypatch, name):
    monkeypatch.setattr(wrappers, "LONGEST_EPISODE", 50)
    with pytest.raises(InputError, match="--max-episode-steps N"):
        trial(tmp_path / "a", "--env", name, "--steps", 512)
    assert (tmp_path / "a").exists() == ("stalling" in name)  # random actions end that one
    result = trial(tmp_path, "--env", name, "--steps", 512, "--max-episode-steps", 60)[2]
    assert result["return"] == 60


def test_a_search_refuses_endless_episodes_before_it_starts(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import gymnasium\n"
        "class Endless(gymnasium.Env):\n"
        "    observation_space = action_space = gymnasium.spaces.Discrete(2)\n"
        "    reset = lambda self, **_: (0, {})\n"
        "    step = lambda self, action: (0, 1, False, False, {})\n"
        "gymnasium.register('P-v0', Endless)\n"
    )
    with pytest.raises(InputError, match=r"P-v0 has not ended after 100,000 steps"):
        GymTrial(["--env", "mine:P-v0"], tmp_path, None).check_setup(runs_here=True)
    limited = GymTrial(["--env", "mine:P-v0", "--max-episode-steps", "9"], tmp_path, None)
    limited.check_setup(runs_here=True)
    assert limited.is_default({})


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
