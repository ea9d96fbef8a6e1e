"""A tuner that only hands out a given list. With it NNI repeats a search's best trials."""

import json
from typing import Any

import nni
from nni.tuner import Tuner

from ppo_tuner.integrations.nni.dispatcher import decode_with_care


class RepeatTuner(Tuner):
    """Proposes the configurations in order, and learns nothing."""

    def __init__(self, configurations: str) -> None:
        """They come as JSON text, in which NNI's manager cannot turn 1.0 into 1."""
        self._left = iter(json.loads(configurations))
        decode_with_care()

    def generate_parameters(self, parameter_id: int, **kwargs: Any) -> Any:
        for configuration in self._left:
            return configuration
        raise nni.NoMoreTrialError

    def receive_trial_result(self, *arguments: Any, **kwargs: Any) -> None:
        """Does nothing: the results are read from NNI's records."""

    def update_search_space(self, search_space: Any) -> None:
        """Does nothing: the list is fixed."""
