"""Everything that a search space or a parameter file can set for the Gymnasium trial."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from ppo_tuner.common.settings import one_of, whole
from ppo_tuner.errors import InputError
from ppo_tuner.rl.settings import TrialPPOSettings

TABLE, VECTOR, IMAGE = "discrete", "vector", "image"
NUM_ENVS = 16  # environments that run side by side
_DEFAULTS: dict[str, dict[str, Any]] = {TABLE: {"learning_rate": 0.05}, IMAGE: {"epochs": 4}}
_IDLE = {TABLE: {"hidden_size", "layers"}, IMAGE: {"layers", "critic"}}


class Settings(TrialPPOSettings):
    """The parameters of the Gymnasium trial, which docs/running.md explains."""

    batch_steps: int = whole(1024, NUM_ENVS, 1_048_576)
    hidden_size: int = whole(64, 1, 4096)
    layers: int = whole(2, 0, 16)
    critic: str = one_of("network", "network", "linear")


def kind_of(space: spaces.Space[Any]) -> str:
    if isinstance(space, spaces.Discrete):
        return TABLE
    is_picture = isinstance(space, spaces.Box) and space.dtype == np.uint8
    return IMAGE if is_picture and len(space.shape or ()) in (2, 3) else VECTOR


def read_settings(parameters: Mapping[str, Any], observations: spaces.Space[Any]) -> Settings:
    return settings_for(parameters, kind_of(observations))


def settings_for(parameters: Mapping[str, Any], kind: str) -> Settings:
    """Return the settings for one kind of observation. Raises InputError."""
    if idle := sorted(_IDLE.get(kind, set()) & {str(key).lower() for key in parameters}):
        raise InputError(
            f"{' and '.join(idle)} {'has' if len(idle) == 1 else 'have'} no effect where "
            f"observations are {kind}. Drop {'it' if len(idle) == 1 else 'them'}, and tune others, "
            "such as learning_rate, gamma and entropy_coef."
        )
    return Settings.from_parameters(parameters, **_DEFAULTS.get(kind, {}))


def idle_parameters(settings: Settings, parameters: Mapping[str, Any]) -> dict[str, str]:
    """Return those of the parameters that the others leave with no effect, each with the reason."""
    rules = {
        "value_coef": (settings.critic == "linear", "a linear critic is fitted, not trained"),
        "hidden_size": (not settings.layers, "layers is 0"),
        "gae_lambda": (not settings.gamma, "gamma is 0"),
    }
    given = {str(key).lower() for key in parameters}
    return {key: reason for key, (holds, reason) in rules.items() if holds and key in given}
