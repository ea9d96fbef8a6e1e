"""The tuners, behind one interface: `ask(number)`, then `tell(number, value)`. All minimise.

Those that prune have `report(number, value, step)`, which says whether to stop, and then
`prune(number)`. Given `objectives` or a `time_limit`, they are told an error and a time.
"""

import logging
import pkgutil
import random as python_random
import tempfile
import warnings
from collections import Counter
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.tuner.parts.problems import sample


def _is_ordered(entry):
    options = entry["_value"]
    return entry["_type"] == "choice" and all(isinstance(o, int | float) for o in options)


class Contender:
    def sources(self):
        """How many of its proposals each of its parts chose."""
        return {}


class Random(Contender):
    def __init__(self, space, seed, **goal):
        self._space, self._random = space, np.random.default_rng(seed)

    def ask(self, number):
        return sample(self._space, self._random)

    def tell(self, number, value):
        pass


class Nni(Contender):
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


class Optuna(Contender):
    def __init__(
        self, space, seed, sampler, pruner=None, objectives=(), time_limit=None, **options
    ):
        import optuna

        from ppo_tuner.optuna import PPOSampler

        kinds = {name: getattr(optuna.samplers, name) for name in optuna.samplers.__all__}
        kinds["PPOSampler"] = PPOSampler
        optuna.logging.set_verbosity(logging.ERROR)
        warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
        warnings.filterwarnings("ignore", "The value nan")  # a training that has diverged
        self._study = optuna.create_study(
            sampler=kinds[sampler](seed=seed, **options),
            pruner=pruner and pruner(optuna.pruners),
            directions=["minimize"] * (len(objectives) or 1),
            study_name=str(seed),  # Hyperband deals out its brackets by it
        )
        self._space, self._trials, self._pruned = space, {}, optuna.trial.TrialState.PRUNED
        self._objectives, self._time_limit = objectives or ["error"], time_limit

    def _suggest(self, trial, space, prefix):
        def one(name, entry):
            values = entry["_value"]
            if entry["_type"] == "qloguniform":
                return trial.suggest_int(name, *values[:2], log=True)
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
        trial = self._trials.pop(number)
        if self._time_limit:
            trial.set_constraint("time", value["time"] - self._time_limit)
        if isinstance(value, dict):
            value = [value[name] for name in self._objectives]
        self._study.tell(trial, value)

    def report(self, number, value, step):
        self._trials[number].report(value, step)
        return self._trials[number].should_prune()

    def prune(self, number):
        self._study.tell(self._trials.pop(number), state=self._pruned)


class Smac(Contender):
    """SMAC3's facade for hyperparameters, a random forest, on a space without branches."""

    def __init__(self, space, seed):
        import ConfigSpace
        import smac

        def convert(name, entry):
            kind, values = entry["_type"], entry["_value"]
            if kind == "choice":
                return ConfigSpace.Categorical(name, values, ordered=_is_ordered(entry))
            number = ConfigSpace.Integer if kind == "qloguniform" else ConfigSpace.Float
            return number(name, tuple(values[:2]), log="log" in kind)

        known = ConfigSpace.ConfigurationSpace(seed=seed)
        known.add([convert(name, entry) for name, entry in space.items()])
        self._folder, self._sent = tempfile.TemporaryDirectory(), {}
        folder = Path(self._folder.name)
        # It spends a quarter of `n_trials` on its first design.
        scenario = smac.Scenario(
            known, output_directory=folder, deterministic=True, n_trials=24, seed=seed
        )
        self._smac = smac.HyperparameterOptimizationFacade(scenario, logging_level=False)

    def ask(self, number):
        self._sent[number] = self._smac.ask()
        return dict(self._sent[number].config)

    def tell(self, number, value):
        from smac.runhistory import TrialValue

        self._smac.tell(self._sent[number], TrialValue(value), save=False)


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


class Ours(Contender):
    """A `Study`. An ablation gives it another strategy, as `module:name`."""

    def __init__(self, space, seed, strategy=None, objectives=(), time_limit=None):
        from ppo_tuner import Study
        from ppo_tuner.study.core import StudyCore

        goal = {}
        if objectives or time_limit:
            goal["objectives"] = dict.fromkeys(objectives or ["error"], "minimize")
        if time_limit:
            goal["metric_constraints"] = [f"time <= {time_limit}"]
        self._study, self._trials = Study(space, seed=seed, **goal), {}
        if strategy:
            settings = self._study.core.settings
            self._study.core = StudyCore(space, settings, pkgutil.resolve_name(strategy))

    def ask(self, number):
        self._trials[number] = self._study.ask()
        return self._trials[number].params

    def tell(self, number, value):
        self._study.tell(self._trials.pop(number), value)

    def sources(self):
        return Counter(trial.source for trial in self._study.trials)


_tpe = partial(Optuna, sampler="TPESampler")
OURS = "PPOTuner"
CONTENDERS = {
    OURS: Ours,
    "PPOSampler": partial(Optuna, sampler="PPOSampler"),
    "Random search": Random,
    "Optuna random": partial(Optuna, sampler="RandomSampler"),
    "NNI TPE": _nni_tpe,
    "NNI evolution": _nni_evolution,
    "Optuna TPE": _tpe,
    "Optuna TPE, grouped": partial(_tpe, group=True),
    "Optuna TPE, median": partial(_tpe, pruner=lambda kinds: kinds.MedianPruner()),
    "Optuna TPE, halving": partial(_tpe, pruner=lambda kinds: kinds.SuccessiveHalvingPruner()),
    "Optuna TPE, Hyperband": partial(_tpe, pruner=lambda kinds: kinds.HyperbandPruner(1, 10)),
    "Optuna NSGA-II": partial(Optuna, sampler="NSGAIISampler"),
    # Its default population of 50 would still be random at the last trial.
    "Optuna NSGA-II, 10": partial(Optuna, sampler="NSGAIISampler", population_size=10),
    "Optuna GP": partial(Optuna, sampler="GPSampler"),
    "SMAC3": Smac,
    "Plain PPO": partial(Ours, strategy="ppo_tuner.search.direct_ppo:DirectPPO"),
    "Untrained policy": partial(Ours, strategy="benchmarks.tuner.parts.ablations:Untrained"),
    "Mutation": partial(Ours, strategy="benchmarks.tuner.parts.ablations:Mutation"),
}
