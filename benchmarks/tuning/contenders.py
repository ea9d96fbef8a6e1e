"""The tuners, behind one interface: `ask(number)`, then `tell(number, value)`."""

import logging
import pkgutil
import random as python_random
import warnings
from functools import partial
from unittest import mock

import numpy as np

from tuning.problems import sample


def _is_ordered(entry):
    options = entry["_value"]
    return entry["_type"] == "choice" and all(isinstance(o, int | float) for o in options)


class Random:
    def __init__(self, space, seed):
        self._space, self._random = space, np.random.default_rng(seed)

    def ask(self, number):
        return sample(self._space, self._random)

    def tell(self, number, value):
        pass


class Nni:
    def __init__(self, tuner, space):
        self._tuner, self._sent = tuner, {}
        tuner.update_search_space(space)

    def ask(self, number):
        self._sent[number] = self._tuner.generate_parameters(number)
        return self._sent[number]

    def tell(self, number, value):
        self._tuner.receive_trial_result(number, self._sent[number], value)
        self._tuner.trial_end(number, True)


class NniByIndex(Nni):
    """NNI's TPE treats choices as unordered, and does better given a range of indices."""

    def __init__(self, tuner, space):
        self._space = space
        super().__init__(tuner, self._indexed(space))

    def _indexed(self, space):
        def convert(entry):
            if not isinstance(entry, dict) or entry["_type"] != "choice":
                return entry
            if _is_ordered(entry):
                return {"_type": "quniform", "_value": [0, len(entry["_value"]) - 1, 1]}
            inner = [self._indexed(o) if isinstance(o, dict) else o for o in entry["_value"]]
            return {**entry, "_value": inner}

        return {key: convert(entry) for key, entry in space.items()}

    def _values(self, space, sent):
        def convert(entry, value):
            if isinstance(value, dict):
                (branch,) = (o for o in entry["_value"] if o["_name"] == value["_name"])
                return self._values(branch, value)
            is_index = isinstance(entry, dict) and _is_ordered(entry)
            return entry["_value"][int(value)] if is_index else value

        return {key: convert(space[key], value) for key, value in sent.items()}

    def ask(self, number):
        return self._values(self._space, super().ask(number))


class Optuna:
    def __init__(self, space, sampler, **options):
        import optuna

        optuna.logging.set_verbosity(logging.ERROR)
        warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
        self._study = optuna.create_study(sampler=getattr(optuna.samplers, sampler)(**options))
        self._space, self._trials = space, {}

    def _suggest(self, trial, space, prefix):
        def one(name, entry):
            values = entry["_value"]
            if entry["_type"] != "choice":
                step = values[2] if entry["_type"] == "quniform" else None
                log = entry["_type"] == "loguniform"
                return trial.suggest_float(name, *values[:2], step=step, log=log)
            if _is_ordered(entry):
                return values[trial.suggest_int(name, 0, len(values) - 1)]
            index = trial.suggest_categorical(name, range(len(values)))
            if isinstance(values[index], dict):
                return self._suggest(trial, values[index], f"{name}.{index}.")
            return values[index]

        return {k: e if k == "_name" else one(prefix + k, e) for k, e in space.items()}

    def ask(self, number):
        self._trials[number] = self._study.ask()
        return self._suggest(self._trials[number], self._space, "")

    def tell(self, number, value):
        self._study.tell(self._trials.pop(number), value)


def _nni_tpe(space, seed):
    from nni.algorithms.hpo.tpe_tuner import TpeTuner

    logging.getLogger("nni").setLevel(logging.ERROR)
    return NniByIndex(TpeTuner("minimize", seed=seed), space)


def _nni_evolution(space, seed):
    from nni.algorithms.hpo.evolution_tuner import EvolutionTuner

    logging.getLogger("nni").setLevel(logging.ERROR)
    python_random.seed(seed)  # it takes no seed
    with mock.patch.object(np.random, "RandomState", return_value=np.random.RandomState(seed)):
        return Nni(EvolutionTuner("minimize", population_size=10), space)


class Ours:
    """A study, with the strategy that `module:name` gives."""

    def __init__(self, strategy, space, seed):
        from ppo_tuner.study.core import StudyCore
        from ppo_tuner.study.settings import StudySettings

        settings = StudySettings(direction="minimize", seed=seed)
        self.study = StudyCore(space, settings, pkgutil.resolve_name(strategy))

    def ask(self, number):
        return self.study.ask().params

    def tell(self, number, value):
        self.study.tell(self.study.trials[number], value)


OURS = "PPOTuner"
CONTENDERS = {
    OURS: partial(Ours, "ppo_tuner.search.surrogate_ppo:SurrogatePPO"),
    "Random search": Random,
    "NNI TPE": _nni_tpe,
    "NNI evolution": _nni_evolution,
    "Optuna TPE": lambda space, seed: Optuna(space, "TPESampler", seed=seed),
    "Optuna TPE, grouped": lambda s, seed: Optuna(s, "TPESampler", seed=seed, group=True),
    "Optuna GP": lambda space, seed: Optuna(space, "GPSampler", seed=seed),
    "Plain PPO": partial(Ours, "ppo_tuner.search.direct_ppo:DirectPPO"),
    "Untrained policy": partial(Ours, "tuning.ablations:Untrained"),
    "Mutation": partial(Ours, "tuning.ablations:Mutation"),
}
