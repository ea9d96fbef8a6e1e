"""A tuner that only hands out a given list. With it NNI repeats a search's best trials."""

import json
from typing import Any

import nni
from nni.tuner import Tuner

from ppo_tuner.common.seeds import FINALS
from ppo_tuner.integrations.nni.dispatcher import decode_with_care, send_with_parameters


class RepeatTuner(Tuner):
    """Proposes the configurations in order, and learns nothing."""

    def __init__(self, runs: str) -> None:
        """Takes pairs of parameters and a seed as JSON, where the manager leaves 1.0 a float."""
        configurations, seeds = zip(*json.loads(runs), strict=True)
        self._left = iter(configurations)
        facts = {number: {"seed": seed, "source": FINALS} for number, seed in enumerate(seeds)}
        send_with_parameters(lambda parameter_id: facts.get(parameter_id, {}))
        decode_with_care()

    def generate_parameters(self, parameter_id: int, **kwargs: Any) -> Any:
        for configuration in self._left:
            return configuration
        raise nni.NoMoreTrialError

    def receive_trial_result(self, *arguments: Any, **kwargs: Any) -> None:
        """Does nothing: the results are read from NNI's records."""

    def update_search_space(self, search_space: Any) -> None:
        """Does nothing: the list is fixed."""
