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
from optuna.samplers import BaseSampler, PartialFixedSampler
from optuna.trial import FrozenTrial, TrialState

from ppo_tuner.errors import InputError
from ppo_tuner.integrations.optuna.distributions import Codec
from ppo_tuner.integrations.optuna.mirror import Mirror, as_stored
from ppo_tuner.integrations.optuna.tree import Step
from ppo_tuner.space.axes import pick
from ppo_tuner.study.related import read_related
from ppo_tuner.study.settings import StudySettings

_ATTEMPTS = 4  # at a configuration that no other process has taken meanwhile


class _Cache:
    """What a sampler has read from its study. A deep copy or a pickle of it is empty."""

    def __init__(self) -> None:
        self.lock = threading.Lock()  # Optuna's n_jobs are threads
        self.key: object = None
        self.mirror: Mirror | None = None

    def __reduce__(self) -> Any:
        return type(self), ()


class PPOSampler(BaseSampler):
    """Samples with an LSTM policy that PPO trains on a model of the results. See docs/optuna.md.

    It learns from the study's storage alone, so it can be pickled, take over from another sampler,
    and share a storage with other processes.

    Args:
        seed: The same seed and order of trials give the same proposals. Processes may share one.
        constraints_func: As for Optuna's samplers: it gives a complete or pruned trial's constraint
            values, which are met at 0 or below. `trial.set_constraint` needs no argument here.
        related: Earlier searches of other tasks: saved `trials_dataframe()`s, or the folders of
            this package's studies. They are read at once.
    """

    def __init__(
        self,
        seed: int | None = None,
        *,
        constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None,
        related: Sequence[str | os.PathLike[str]] | None = None,
    ) -> None:
        sources: Any = related  # the settings take paths, and one for a list of one
        self._related = read_related(StudySettings(related=sources).related)
        self._seed, self._constraints_func = StudySettings(seed=seed).seed, constraints_func
        self._cache = _Cache()

    def reseed_rng(self) -> None:
        """Optuna calls this before each trial if `n_jobs` is above 1."""
        with self._cache.lock:
            self._seed = int(np.random.default_rng().integers(2**63))
            if self._cache.mirror:
                self._cache.mirror.reseed(self._seed)

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        """Conditional parameters are in it too. Optuna takes only those that a trial asks for.

        Those with computed ranges are not, as their values are known only once they are asked for.
        """
        with self._cache.lock:
            space = self._updated(study, trial).space
        layout = space.layout if space else {}
        return {name: each.distribution for name, each in layout.items() if not each.is_computed}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        with self._cache.lock:
            proposal = self._propose(mirror := self._updated(study, trial), study, trial)
            if not proposal and mirror.is_used_up(trial):  # Optuna goes on regardless
                return {
                    name: _draw(distribution, self._random_for(trial, name))
                    for name, distribution in search_space.items()
                }
        return {name: value for name, value in proposal.items() if name in search_space}

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        """What the proposal has for this trial's range, or else a random value. Never a repeat."""
        distribution: Any = param_distribution
        with self._cache.lock:
            mirror = self._updated(study, trial)
            random = self._random_for(trial, param_name)
            planned = mirror.planned(trial, param_name, distribution)
            value = planned[0] if planned else _draw(distribution, random)
            return mirror.give(trial, Step(param_name, distribution, value), random)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        if self._constraints_func and state in (TrialState.COMPLETE, TrialState.PRUNED):
            found = [float(value) for value in self._constraints_func(trial)]
            if any(map(math.isnan, found)):
                raise InputError(f"constraints_func gave {found}. Give numbers, with no NaN.")
            study._storage.set_trial_system_attr(trial._trial_id, "constraints", found)

    def _propose(self, mirror: Mirror, study: Study, trial: FrozenTrial) -> dict[str, Any]:
        """Optuna has no lock across processes. Of two at once, the later trial gives way."""
        for _ in range(_ATTEMPTS):
            if not mirror.space:
                return {}
            proposal = mirror.propose(trial)
            for key, stored in as_stored(mirror.space, proposal).items():
                study._storage.set_trial_system_attr(trial._trial_id, key, stored)
            mirror.update(trials := _all_trials(study), trial.number)
            twins = mirror.twins(trial.number)
            if not any(twin < trial.number or trials[twin].params for twin in twins):
                break
        return proposal

    def _random(self, *keys: int) -> np.random.Generator:
        """Keyed by the trial's number, so that processes with one seed draw apart."""
        return np.random.default_rng(None if self._seed is None else [self._seed, *keys])

    def _random_for(self, trial: FrozenTrial, name: str) -> np.random.Generator:
        return self._random(trial.number, zlib.crc32(ascii(name).encode()))

    def _updated(self, study: Study, trial: FrozenTrial) -> Mirror:
        """A forked process gets a new mirror, and so does another study."""
        cache, trials = self._cache, _all_trials(study)
        key = os.getpid(), study._storage, study._study_id, trials[0].datetime_start
        if cache.mirror is None or cache.key != key:
            directions = [direction.name.lower() for direction in study.directions]
            seed = int(self._random(trial.number).integers(2**63))
            cache.key, cache.mirror = key, Mirror(directions, seed, self._related)
        cache.mirror.fixed = _fixed_by(study.sampler)
        cache.mirror.update(trials, trial.number)
        return cache.mirror


def _draw(distribution: Any, random: np.random.Generator) -> Any:
    codec = Codec(distribution)
    code = codec.scale.draw(pick(codec.scale.weights[None], random), random)[0]
    return codec.decode(codec.scale.value(code))


def _fixed_by(sampler: BaseSampler) -> dict[str, Any]:
    """A PartialFixedSampler does not tell the sampler within it what it fixes."""
    if isinstance(sampler, PartialFixedSampler):
        return _fixed_by(sampler._base_sampler) | sampler._fixed_params
    return {}


def _all_trials(study: Study) -> list[FrozenTrial]:
    """From the storage, since under Hyperband `study` shows only one bracket's."""
    return study._storage.get_all_trials(study._study_id, deepcopy=False)
