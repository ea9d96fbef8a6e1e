"""The dialogue world as Gymnasium environments, with the default training reward."""

import os
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from ppo_tuner.defaults import DATA_VARIABLE
from ppo_tuner.dialogue.environment import Environment, Observation, dialogue_seeds
from ppo_tuner.dialogue.evaluation import RATES, SHARES
from ppo_tuner.dialogue.rewards import reward
from ppo_tuner.dialogue.settings import Settings
from ppo_tuner.dialogue.worlds import open_world

Arrays = dict[str, np.ndarray]


class DialogueVectorEnv(gymnasium.vector.VectorEnv[Any, Any, Any]):
    """A dialogue that has ended is replaced at the next step, whose action it ignores."""

    metadata: dict[str, Any] = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        data: str | Path | None = None,
        split: str = "train",
        mishear_rate: float = 0.0,
    ) -> None:
        self._split, self._settings = split, Settings(mishear_rate=mishear_rate)
        data = data or os.environ.get(DATA_VARIABLE)
        self._world = open_world(Path(data) if data else None)
        self._world.environment(split, dialogue_seeds(0, 1))  # refuses a split that it lacks
        self._environment: Environment | None = None
        self._ended = np.zeros(num_envs, bool)

        self.num_envs, self.data = num_envs, self._world.origin.data
        self.feature_names, self.act_names = self._world.feature_names, self._world.act_names
        self.single_action_space = spaces.MultiBinary(len(self.act_names))
        self.single_observation_space = spaces.Dict(
            features=spaces.MultiBinary(len(self.feature_names)),
            action_mask=spaces.MultiBinary(len(self.act_names)),
        )
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Arrays, Arrays]:
        super().reset(seed=seed)
        seeds = self.np_random.integers(2**64, size=self.num_envs, dtype=np.uint64)
        self._environment = self._world.environment(self._split, seeds, self._settings.mishear_rate)
        self._ended = np.zeros(self.num_envs, bool)
        return _as_arrays(self._environment.observe()), {}

    def step(self, actions: Any) -> tuple[Arrays, np.ndarray, np.ndarray, np.ndarray, Arrays]:
        if self._environment is None:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        chosen = np.asarray(actions) > 0.5
        step = self._environment.step(chosen)
        rewards = np.where(self._ended, 0.0, reward(step, chosen, self._settings))
        self._ended = step.ended.copy()
        info: Arrays = {}
        if step.ended.any():
            for name in (*RATES, *SHARES, "turns"):
                values = step.verdicts[name].astype(float)
                defined = step.ended & ~np.isnan(values)
                info |= {name: np.where(defined, values, 0.0), f"_{name}": defined}
        seen = _as_arrays(self._environment.observe(keep=step.ended))
        # A user who runs out of patience leaves, and is judged: nothing is truncated.
        return seen, rewards, step.ended, np.zeros(self.num_envs, bool), info


def _as_arrays(seen: Observation) -> Arrays:
    return {"features": seen.features.astype(np.int8), "action_mask": seen.mask.astype(np.int8)}


class DialogueEnv(gymnasium.Env[Arrays, np.ndarray]):
    def __init__(
        self, data: str | Path | None = None, split: str = "train", mishear_rate: float = 0.0
    ) -> None:
        self._batch = DialogueVectorEnv(1, data, split, mishear_rate)
        self.data = self._batch.data
        self.feature_names, self.act_names = self._batch.feature_names, self._batch.act_names
        self.action_space = self._batch.single_action_space
        self.observation_space = self._batch.single_observation_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Arrays, dict[str, Any]]:
        super().reset(seed=seed)
        self._batch.np_random = self.np_random
        seen, _ = self._batch.reset()
        return {name: array[0] for name, array in seen.items()}, {}

    def step(self, action: np.ndarray) -> tuple[Arrays, float, bool, bool, dict[str, Any]]:
        seen, rewards, ended, _, info = self._batch.step(np.asarray(action)[None])
        metrics = {name: float(info[name][0]) for name in info if info.get(f"_{name}", [False])[0]}
        single = {name: array[0] for name, array in seen.items()}
        return single, float(rewards[0]), bool(ended[0]), False, metrics
