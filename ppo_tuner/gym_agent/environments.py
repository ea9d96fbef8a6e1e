"""Makes Gymnasium environments in a form that the agent can take."""

from typing import Any

import gymnasium
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import FlattenObservation, TimeLimit

from ppo_tuner.errors import InputError
from ppo_tuner.gym_agent.settings import VECTOR, kind_of
from ppo_tuner.gym_agent.wrappers import CheckedOutputs, FitSeed, OpenHugeBounds

_LONGEST_EPISODE = 1000  # where the environment sets no limit, or a scoring might never end
_ACTIONS = spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary, spaces.Box


def make(name: str) -> gymnasium.Env[Any, Any]:
    try:
        # The checker would not survive the reset that `FitSeed` tries again.
        env = gymnasium.make(name, disable_env_checker=True)
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(
            f"Gymnasium cannot make {name}: {error} For one of your own, write MODULE:ID."
        ) from None
    if not isinstance(env.action_space, _ACTIONS) or not env.observation_space.is_np_flattenable:
        raise InputError(
            f"{name} has the actions {env.action_space} and observations {env.observation_space}. "
            "Wrap it so that its actions are one array, and its observations have a fixed size."
        )
    if not (env.spec and env.spec.max_episode_steps):
        env = TimeLimit(env, _LONGEST_EPISODE)
    if kind_of(env.observation_space) == VECTOR:
        env = FlattenObservation(env)
    return CheckedOutputs(FitSeed(OpenHugeBounds(env)), name)


def make_batch(name: str, size: int) -> SyncVectorEnv:
    return SyncVectorEnv([lambda: make(name)] * size, autoreset_mode=AutoresetMode.SAME_STEP)
