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
from ppo_tuner.gym_agent.environments import FIRST_SEEDS, make, make_batch
from ppo_tuner.gym_agent.settings import Settings
from ppo_tuner.models import RandomPolicy
from ppo_tuner.storage.tensor_files import (
    Tensors,
    check_format,
    read_tensors,
    reading,
    write_tensors,
)

FILE_NAME, FORMAT = "agent.safetensors", 2
EPISODES, _AT_ONCE = 100, 20


def _returns(envs: SyncVectorEnv, act: Callable[[np.ndarray], Any], seed: int) -> np.ndarray:
    """Return the total reward of each sub-environment's first episode."""
    envs.action_space.seed(seed)
    obs, total, going = envs.reset(seed=seed)[0], np.zeros(_AT_ONCE), np.ones(_AT_ONCE, bool)
    while going.any():
        obs, reward, terminated, truncated, _ = envs.step(act(obs))
        total += reward * going
        going &= ~(terminated | truncated)
    return total


def play(name: str, agent: Agent, split: str, limit: int | None = None) -> dict[str, np.ndarray]:
    """Return each episode's return under the agent's likeliest actions, and under random ones."""
    seeds = range(FIRST_SEEDS[split], FIRST_SEEDS[split] + EPISODES, _AT_ONCE)
    with contextlib.closing(make_batch(name, _AT_ONCE, limit)) as envs:
        actors: dict[str, Any] = {"return": agent.act, "random_return": RandomPolicy(envs)}
        return {
            metric: np.concatenate([_returns(envs, act, seed) for seed in seeds])
            for metric, act in actors.items()
        }


def summarise(played: dict[str, np.ndarray], name: str, split: str) -> dict[str, Any]:
    summary: dict[str, Any] = {"intervals": {}, "episodes": EPISODES, "data": name, "split": split}
    for metric, returns in played.items():
        mean, margin = float(returns.mean()), Z * float(returns.std(ddof=1)) / EPISODES**0.5
        summary[metric], summary["intervals"][metric] = mean, [mean - margin, mean + margin]
    return summary


def score(name: str, agent: Agent, split: str, limit: int | None = None) -> dict[str, Any]:
    """Measure the mean return of the agent's likeliest actions, and that of random ones."""
    return summarise(play(name, agent, split, limit), name, split)


def save_agent(agent: Agent, name: str, seed: int, folder: Path) -> None:
    description = {
        "format": FORMAT,
        "environment": name,
        "settings": agent.settings.to_parameters(),
        "seed": seed,
    }
    write_tensors(folder / FILE_NAME, description, agent.state_dict())


def _add_unknown_seed(description: dict[str, Any]) -> dict[str, Any]:
    """Migrate format 1 to 2."""
    return description | {"format": 2, "seed": None}


def _read(file: Path) -> tuple[dict[str, Any], Tensors]:
    description, weights = read_tensors(file)
    if description["format"] == 1:
        description = _add_unknown_seed(description)
    check_format(description, FORMAT)
    return description, weights


def load_agent(folder: Path, name: str) -> Agent:
    """The caller names the environment, since making one may import code."""
    file = folder / FILE_NAME
    if not file.is_file():
        raise InputError(f"There is no agent at {file}. Name a folder that this trial wrote.")
    with contextlib.closing(make(name)) as env, reading(file):
        description, weights = _read(file)
        if description["environment"] != name:
            raise InputError(f"It was trained on {description['environment']}. Give that as --env.")
        settings = Settings.from_parameters(description["settings"])
        agent = Agent(env.observation_space, env.action_space, settings)
        agent.load_state_dict(weights)
        return agent


def stored_seed(folder: Path) -> int | None:
    """Return the seed of an agent's training, or None if no readable file in `folder` gives it."""
    with contextlib.suppress(InputError), reading(folder):
        return int(_read(folder / FILE_NAME)[0]["seed"])
    return None
