"""Wrappers that take users' environments as they are written."""

import math
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium import spaces

from ppo_tuner.errors import InputError

_HUGE = 1e38  # float32's maximum is 3.4e38, which environments write for "no bound"
_SMALL_SEEDS = 2**31  # below this, every generator takes a seed
LONGEST_EPISODE = 100_000  # steps, where the environment sets no limit

Env = gymnasium.Env[Any, Any]


class OpenHugeBounds(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Bounds of float actions at float32's maximum become infinite."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        box = env.action_space
        if isinstance(box, spaces.Box) and box.low.dtype.kind == "f":
            low, high = box.low.copy(), box.high.copy()
            low[low.astype(float) <= -_HUGE], high[high.astype(float) >= _HUGE] = -np.inf, np.inf
            self.action_space = spaces.Box(low, high, dtype=low.dtype.type)


class MustEnd(gymnasium.Wrapper[Any, Any, Any, Any]):
    """An episode that goes on and on is an error. Cut silently, its return would mean nothing."""

    def __init__(self, env: Env, name: str) -> None:
        super().__init__(env)
        self._name, self._steps = name, 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._steps = 0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if self._steps == LONGEST_EPISODE:
            raise InputError(
                f"An episode of {self._name} has not ended after {LONGEST_EPISODE:,} steps, and it "
                "has no time limit. Set one: give the trial --max-episode-steps N, or pass "
                "max_episode_steps=N to gymnasium.register."
            )
        self._steps += 1
        return self.env.step(action)


class FitSeed(gymnasium.Wrapper[Any, Any, Any, Any]):
    """An environment that refuses a large seed, as `np.random.seed` does, gets a hash of it."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        try:
            return self.env.reset(seed=seed, options=options)
        except (ValueError, OverflowError, TypeError):
            if seed is None or seed < _SMALL_SEEDS:
                raise
        small = int(np.random.SeedSequence(seed).generate_state(1)[0]) % _SMALL_SEEDS
        return self.env.reset(seed=small, options=options)


class CheckedOutputs(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Observations are finite, and a reward is one finite float.

    `info` is dropped: nothing reads it, and a batch of them fails where a value changes its type.
    """

    def __init__(self, env: Env, name: str) -> None:
        super().__init__(env)
        self._name = name

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        return self._observation(self.env.reset(seed=seed, options=options)[0], "reset"), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, _ = self.env.step(action)
        observation = self._observation(observation, "step")
        return observation, self._reward(reward), bool(terminated), bool(truncated), {}

    def _observation(self, observation: Any, method: str) -> Any:
        values = np.asarray(observation)
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            index = np.isfinite(values).argmin()
            raise InputError(
                f"{self._name} gave an observation with {_spelt(values.flat[index])} at index "
                f"{index}. Make its {method}() return finite observations."
            )
        return observation

    def _reward(self, reward: Any) -> float:
        try:
            number = float(np.asarray(reward).item())
        except (TypeError, ValueError):
            given = " ".join(repr(reward).split())[:100]
        else:
            if math.isfinite(number):
                return number
            given = _spelt(number)
        raise InputError(
            f"{self._name} gave the reward {given}. Make its step() return one finite number."
        )


def _spelt(number: Any) -> str:
    return "NaN" if math.isnan(number) else str(number)
