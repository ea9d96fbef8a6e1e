"""Plays episodes that no training has seen, and keeps agents on disk."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector import SyncVectorEnv

from ppo_tuner.common.summaries import Z
from ppo_tuner.errors import InputError
from ppo_tuner.gym_agent.agent import Agent
from ppo_tuner.gym_agent.environments import make, make_batch
from ppo_tuner.gym_agent.settings import Settings
from ppo_tuner.models import RandomPolicy
from ppo_tuner.storage.tensor_files import check_format, read_tensors, reading, write_tensors

FILE_NAME, FORMAT = "agent.safetensors", 1
EPISODES, _AT_ONCE = 100, 20
# Training's seeds are below 2**32.
_FIRST_SEEDS = {"dev": 2**32, "test": 2**33}


def _returns(envs: SyncVectorEnv, act: Callable[[np.ndarray], Any], seed: int) -> np.ndarray:
    """Return the total reward of each sub-environment's first episode."""
    envs.action_space.seed(seed)
    obs, total, going = envs.reset(seed=seed)[0], np.zeros(_AT_ONCE), np.ones(_AT_ONCE, bool)
    while going.any():
        obs, reward, terminated, truncated, _ = envs.step(act(obs))
        total += reward * going
        going &= ~(terminated | truncated)
    return total


def score(name: str, agent: Agent, split: str) -> dict[str, Any]:
    """Measure the mean return of the agent's likeliest actions, and that of random ones."""
    seeds = range(_FIRST_SEEDS[split], _FIRST_SEEDS[split] + EPISODES, _AT_ONCE)
    summary: dict[str, Any] = {"intervals": {}, "episodes": EPISODES, "data": name, "split": split}
    with contextlib.closing(make_batch(name, _AT_ONCE)) as envs:
        actors: dict[str, Any] = {"return": agent.act, "random_return": RandomPolicy(envs)}
        for metric, act in actors.items():
            returns = np.concatenate([_returns(envs, act, seed) for seed in seeds])
            mean, margin = float(returns.mean()), Z * float(returns.std(ddof=1)) / EPISODES**0.5
            summary[metric], summary["intervals"][metric] = mean, [mean - margin, mean + margin]
    return summary


def save_agent(agent: Agent, name: str, folder: Path) -> None:
    description = {
        "format": FORMAT,
        "environment": name,
        "settings": agent.settings.to_parameters(),
    }
    write_tensors(folder / FILE_NAME, description, agent.state_dict())


def load_agent(folder: Path, name: str) -> Agent:
    """The caller names the environment, since making one may import code."""
    file = folder / FILE_NAME
    if not file.is_file():
        raise InputError(f"There is no agent at {file}. Name a folder that this trial wrote.")
    with contextlib.closing(make(name)) as env, reading(file):
        description, weights = read_tensors(file)
        check_format(description, FORMAT)
        if description["environment"] != name:
            raise InputError(f"It was trained on {description['environment']}. Give that as --env.")
        settings = Settings.from_parameters(description["settings"])
        agent = Agent(env.observation_space, env.action_space, settings)
        agent.load_state_dict(weights)
        return agent
