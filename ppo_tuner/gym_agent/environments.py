"""Makes Gymnasium environments in a form that the agent can take."""

from typing import Any

import gymnasium
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import FlattenObservation

from ppo_tuner.errors import InputError
from ppo_tuner.gym_agent.settings import VECTOR, kind_of
from ppo_tuner.gym_agent.wrappers import CheckedOutputs, FitSeed, MustEnd, OpenHugeBounds

# The first seeds of the scored episodes. Training's seeds are below 2**32.
FIRST_SEEDS = {"dev": 2**32, "test": 2**33}
_ACTIONS = spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary, spaces.Box


def _has_limit(env: gymnasium.Env[Any, Any]) -> bool:
    return bool(env.spec and env.spec.max_episode_steps)


def make(name: str, limit: int | None = None) -> gymnasium.Env[Any, Any]:
    """`limit` is the most steps of an episode, in place of the environment's own."""
    try:
        # The checker would not survive the reset that `FitSeed` tries again.
        env = gymnasium.make(name, max_episode_steps=limit, disable_env_checker=True)
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(
            f"Gymnasium cannot make {name}: {error} For one of your own, write MODULE:ID."
        ) from None
    if not isinstance(env.action_space, _ACTIONS) or not env.observation_space.is_np_flattenable:
        raise InputError(
            f"{name} has the actions {env.action_space} and observations {env.observation_space}. "
            "Wrap it so that its actions are one array, and its observations have a fixed size."
        )
    if not _has_limit(env):
        env = MustEnd(env, name)
    if kind_of(env.observation_space) == VECTOR:
        env = FlattenObservation(env)
    return CheckedOutputs(FitSeed(OpenHugeBounds(env)), name)


def make_batch(name: str, size: int, limit: int | None = None) -> SyncVectorEnv:
    return SyncVectorEnv([lambda: make(name, limit)] * size, autoreset_mode=AutoresetMode.SAME_STEP)


def check_ending(env: gymnasium.Env[Any, Any]) -> None:
    """Raise InputError if an episode of random actions, such as scoring plays, does not end."""
    if _has_limit(env):
        return
    env.reset(seed=FIRST_SEEDS["dev"])
    env.action_space.seed(FIRST_SEEDS["dev"])
    terminated = truncated = False
    while not (terminated or truncated):
        _, _, terminated, truncated, _ = env.step(env.action_space.sample())
