"""`PPOSampler`: Optuna's callbacks, answered by a mirror of its study."""

import math
import os
import threading
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial, TrialState

from ppo_tuner.errors import InputError
from ppo_tuner.integrations.optuna.distributions import Codec, nearest
from ppo_tuner.integrations.optuna.mirror import PROPOSAL, Mirror, as_stored, stored_proposal
from ppo_tuner.space.axes import pick
from ppo_tuner.study.settings import StudySettings

_ATTEMPTS = 4  # at a configuration that no other process has taken meanwhile


class PPOSampler(BaseSampler):
    """Samples with an LSTM policy that PPO trains on a model of the results. See docs/optuna.md.

    It learns from the study's storage alone, so it can be pickled, take over from another sampler,
    and share a storage with other processes.

    Args:
        seed: The same seed and order of trials give the same proposals. Processes may share one.
        constraints_func: As for Optuna's samplers: it gives a complete trial's constraint values,
            which are met at 0 or below. `trial.set_constraint` needs no argument here.
    """

    def __init__(
        self,
        seed: int | None = None,
        *,
        constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None,
    ) -> None:
        self._seed, self._constraints_func = StudySettings(seed=seed).seed, constraints_func
        self._lock = threading.Lock()  # Optuna's n_jobs are threads
        self._mirrored: tuple[object, Mirror] | None = None

    def __reduce__(self) -> Any:
        return type(self), (self._seed,), {"_constraints_func": self._constraints_func}

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        """Conditional parameters are in it too. Optuna takes only those that a trial asks for."""
        with self._lock:
            space = self._updated(study, trial, _all_trials(study)).space
        return {name: each.distribution for name, each in space.layout.items()} if space else {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        with self._lock:
            mirror = self._updated(study, trial, _all_trials(study))
            for _ in range(_ATTEMPTS):
                params = mirror.propose(trial.number)
                stored = as_stored(mirror.space, params) if mirror.space else {}
                study._storage.set_trial_system_attr(trial._trial_id, PROPOSAL, stored)
                # Optuna has no lock across processes. Of two at once, the later trial gives way.
                mirror.update(trials := _all_trials(study), trial.number)
                twins = mirror.twins(trial.number)
                if not any(twin < trial.number or trials[twin].params for twin in twins):
                    break
        if not params:  # every configuration has been tried, and Optuna goes on regardless
            return {n: self.sample_independent(study, trial, n, d) for n, d in search_space.items()}
        return {name: value for name, value in params.items() if name in search_space}

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        """A proposed value is clipped to this trial's range. Any other is random."""
        distribution: Any = param_distribution
        if proposal := stored_proposal(trial, {param_name: distribution}):
            return nearest(distribution, proposal[param_name])
        codec = Codec(distribution)
        random = self._random(trial.number, zlib.crc32(ascii(param_name).encode()))
        code = codec.scale.draw(pick(codec.scale.weights[None], random), random)[0]
        return codec.decode(codec.scale.value(code))

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        if self._constraints_func and state is TrialState.COMPLETE:
            found = [float(value) for value in self._constraints_func(trial)]
            if any(map(math.isnan, found)):
                raise InputError(f"constraints_func gave {found}. Give numbers, with no NaN.")
            study._storage.set_trial_system_attr(trial._trial_id, "constraints", found)

    def _random(self, *keys: int) -> np.random.Generator:
        """Keyed by the trial's number, so that processes with one seed draw apart."""
        return np.random.default_rng(None if self._seed is None else [self._seed, *keys])

    def _updated(self, study: Study, trial: FrozenTrial, trials: list[FrozenTrial]) -> Mirror:
        """A forked process gets a new mirror, and so does another study."""
        key = os.getpid(), study._storage, study._study_id, trials[0].datetime_start
        if self._mirrored is None or self._mirrored[0] != key:
            directions = [direction.name.lower() for direction in study.directions]
            seed = int(self._random(trial.number).integers(2**63))
            self._mirrored = key, Mirror(directions, seed)
        self._mirrored[1].update(trials, trial.number)
        return self._mirrored[1]


def _all_trials(study: Study) -> list[FrozenTrial]:
    """From the storage, since under Hyperband `study` shows only one bracket's."""
    return study._storage.get_all_trials(study._study_id, deepcopy=False)
