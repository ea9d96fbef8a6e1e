"""The dialogue world as Gymnasium environments."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from ppo_tuner.common.defaults import DATA_VARIABLE
from ppo_tuner.common.mishearing import Mishearing
from ppo_tuner.dialogue.environment import Observation, check_share
from ppo_tuner.dialogue.evaluation import RATES, SHARES
from ppo_tuner.dialogue.settings import RewardSettings, Settings
from ppo_tuner.dialogue.stored.sgd_basic import LAYOUT as SGD_BASIC
from ppo_tuner.dialogue.training.rewards import reward
from ppo_tuner.dialogue.worlds import open_world
from ppo_tuner.errors import InputError

Arrays = dict[str, np.ndarray]

# An id stands for one reward, so these do not follow the defaults of our own trainer.
_REWARD = RewardSettings(
    clean_bonus=1, progress_bonus=0.5, slip_cost=0.2, turn_cost=0.05, act_cost=0.03
)


class DialogueVectorEnv(gymnasium.vector.VectorEnv[Any, Any, Any]):
    """A compiled batch of dialogues, in which the agent is the system.

    A dialogue that has ended is replaced at the next step, whose action it ignores. With any
    `realistic_share`, even 0, the system has the full layout.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "autoreset_mode": AutoresetMode.NEXT_STEP,
        "render_modes": [],
    }

    def __init__(
        self,
        num_envs: int = 1,
        data: str | Path | None = None,
        split: str = "train",
        mishear_rate: float = 0.0,
        *,
        mishearing: str = Mishearing.MEASURED.value,
        realistic_share: float | None = None,
        max_episode_steps: int | None = None,
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            # After a TypeError, Stable-Baselines3 tries again without a mode.
            raise TypeError(f"render_mode is {render_mode!r}, but nothing is drawn. Give None.")
        if max_episode_steps is not None and max_episode_steps < 1:
            raise InputError(f"max_episode_steps is {max_episode_steps}. Give at least 1, or None.")
        settings = Settings(
            mishear_rate=mishear_rate, mishearing=mishearing, realistic_share=realistic_share or 0
        )
        self._most_steps = max_episode_steps
        data = data or os.environ.get(DATA_VARIABLE)
        world = open_world(Path(data) if data else None)
        self._world = world.with_mishearing(Mishearing(settings.mishearing))
        if realistic_share is None:  # each kind of data has its own basic layout
            self._world = self._world.with_users(0, None if self._world.mixes_users else SGD_BASIC)
        else:
            check_share(self._world, settings.realistic_share)
            full = self._world.with_users(1).layout()
            self._world = self._world.with_users(settings.realistic_share, full)
        self._environment = self._world.environment(
            split, np.zeros(num_envs, np.uint64), settings.mishear_rate
        )
        self._started = False
        self._steps = np.zeros(num_envs, int)
        self._terminated, self._truncated = np.zeros((2, num_envs), bool)
        self._generators: dict[int, np.random.Generator] = {}  # by index, where a list seeded

        self.num_envs, self.data = num_envs, self._world.origin.data
        layout = self._world.layout()
        self.feature_names, self.act_names = layout.feature_names, layout.act_names
        self.single_action_space = spaces.MultiBinary(len(self.act_names))
        self.single_observation_space = spaces.Dict(
            features=spaces.MultiBinary(len(self.feature_names)),
            action_mask=spaces.MultiBinary(len(self.act_names)),
        )
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Arrays, Arrays]:
        """Start new dialogues everywhere, or where `options["reset_mask"]` is true.

        With a list of seeds, each sub-environment plays as a single environment with its seed does.
        """
        mask = self._reset_mask(options or {})
        indices = np.flatnonzero(mask).tolist()
        if isinstance(seed, Sequence | np.ndarray):
            if len(seed) != self.num_envs:
                raise InputError(f"There are {len(seed)} seeds. Give one, or {self.num_envs}.")
            own = np.asarray(seed, object).tolist()
            self._generators |= {
                index: seeding.np_random(own[index])[0]
                for index in indices
                if own[index] is not None
            }
        elif seed is not None:
            super().reset(seed=seed)
            self._generators = {i: each for i, each in self._generators.items() if not mask[i]}
        self._restart(indices)
        self._started = True
        self._steps[mask], self._terminated[mask], self._truncated[mask] = 0, False, False
        return _as_arrays(self._environment.observe(keep=~mask)), {}

    def _reset_mask(self, options: dict[str, Any]) -> np.ndarray:
        mask = np.asarray(options.get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.dtype != bool or mask.shape != (self.num_envs,) or not mask.any():
            raise InputError(
                f"reset_mask is {mask}. Give {self.num_envs} booleans, at least one of them true."
            )
        if not (self._started or mask.all()):
            raise gymnasium.error.ResetNeeded("Call reset() once without a reset_mask.")
        return mask

    def _restart(self, indices: list[int]) -> None:
        seeds = self.np_random.integers(2**64, size=self.num_envs, dtype=np.uint64)
        for index in self._generators.keys() & indices:
            seeds[index] = self._generators[index].integers(2**64, dtype=np.uint64)
        self._environment.restart(np.array(indices), seeds[indices])

    def step(self, actions: Any) -> tuple[Arrays, np.ndarray, np.ndarray, np.ndarray, Arrays]:
        if not self._started:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        chosen, over = np.asarray(actions) > 0.5, self._terminated | self._truncated
        # The world itself replaces any other dialogue that has ended.
        restarted = {*np.flatnonzero(self._truncated), *(i for i in self._generators if over[i])}
        if restarted:
            self._restart(sorted(restarted))
        step = self._environment.step(chosen)
        rewards = np.where(over, 0.0, reward(step, chosen, _REWARD))
        self._steps = np.where(over, 0, self._steps + 1)
        # A user who runs out of patience leaves, and is judged: that is no truncation.
        self._terminated = step.ended.copy()
        self._truncated = self._steps >= (self._most_steps or np.inf)
        info: Arrays = {}
        if step.ended.any():
            for name in (*RATES, *SHARES, "turns"):
                values = step.verdicts[name].astype(float)
                defined = step.ended & ~np.isnan(values)
                info |= {name: np.where(defined, values, 0.0), f"_{name}": defined}
        obs = _as_arrays(self._environment.observe(keep=step.ended))
        return obs, rewards, step.ended, self._truncated.copy(), info


def _as_arrays(obs: Observation) -> Arrays:
    return {"features": obs.features.astype(np.int8), "action_mask": obs.mask.astype(np.int8)}


class DialogueEnv(gymnasium.Env[Arrays, np.ndarray]):
    """One dialogue at a time, in which the agent is the system."""

    def __init__(
        self,
        data: str | Path | None = None,
        split: str = "train",
        mishear_rate: float = 0.0,
        *,
        mishearing: str = Mishearing.MEASURED.value,
        realistic_share: float | None = None,
        render_mode: None = None,
    ) -> None:
        self._batch = DialogueVectorEnv(
            1,
            data,
            split,
            mishear_rate,
            mishearing=mishearing,
            realistic_share=realistic_share,
            render_mode=render_mode,
        )
        self.data = self._batch.data
        self.feature_names, self.act_names = self._batch.feature_names, self._batch.act_names
        self.action_space = self._batch.single_action_space
        self.observation_space = self._batch.single_observation_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Arrays, dict[str, Any]]:
        super().reset(seed=seed)
        self._batch.np_random = self.np_random
        obs, _ = self._batch.reset()
        return {name: array[0] for name, array in obs.items()}, {}

    def step(self, action: np.ndarray) -> tuple[Arrays, float, bool, bool, dict[str, Any]]:
        obs, rewards, ended, _, info = self._batch.step(np.asarray(action)[None])
        metrics = {name: float(info[name][0]) for name in info if info.get(f"_{name}", [False])[0]}
        single = {name: array[0] for name, array in obs.items()}
        return single, float(rewards[0]), bool(ended[0]), False, metrics
