"""Picks a search's winner. The top score is partly luck, so the best few train again."""

import json
import statistics
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ppo_tuner.common.defaults import MAX_SEED
from ppo_tuner.experiment.winner import (
    MODEL_NAME,
    Winner,
    keep_model,
    keep_parameters,
    write_winner,
)
from ppo_tuner.storage.files import write_atomically
from ppo_tuner.study.trial import Trial, best_first
from ppo_tuner.trials.base import MODEL_FOLDER, BuiltinTrial

_FRESH_SEEDS = 2


class _Training(NamedTuple):
    value: float | None  # on what the trials were scored on
    model: Path


class _Finalist(NamedTuple):
    trial: Trial
    fresh: list[_Training]

    @property
    def values(self) -> list[float]:
        return [each.value for each in self.fresh if each.value is not None]

    @property
    def value(self) -> float:
        """Its trial's own value is left out: that is the one that luck may have raised."""
        return statistics.mean(self.values)


@dataclass(frozen=True)
class Finals:
    """The finals train a built-in trial's best configurations again, on this machine."""

    builtin: BuiltinTrial
    maximize: bool
    folder: Path  # for the new models
    variables: Mapping[str, str]  # for the processes that train them
    at_once: int
    say: Callable[[str], None]

    def hold(self, ranked: Sequence[Trial], count: int, out: Path) -> tuple[Trial, Winner]:
        """Picks the winner among the first `count`, and writes it into the results folder `out`.

        It is picked as the trials were scored, and only then scored on what no trial has seen.
        """
        best, tests = _Finalist(ranked[0], []), {}
        finalists: list[_Finalist] = []
        if chosen := ranked[:count]:
            self.say(f"Retraining the best {len(chosen)} on fresh seeds, and the defaults.")
            finalists, defaults = self._retrain(chosen)
            for each in finalists:
                self.say(f"Trial {each.trial.name}: {each.trial.value:.4g}, then {each.value:.4g}")
            best = best_first(finalists, self.maximize)[0]
            tests["default settings"] = self.builtin.test(defaults.model)
        self._keep_best_model(best, out)
        keep_parameters(best.trial.params, out)
        tests = {"winner": self.builtin.test(out / MODEL_NAME)} | tests
        winner = Winner(
            best.trial.name, {each.trial.name: each.values for each in finalists}, tests
        )
        write_winner(out, winner)
        return best.trial, winner

    def _retrain(self, trials: Sequence[Trial]) -> tuple[list[_Finalist], _Training]:
        """Trains each on fresh seeds, and the default parameters once."""
        pool = ThreadPoolExecutor(self.at_once)
        try:
            rounds = [
                [
                    pool.submit(self._train, each.params, n + 1, each.name)
                    for n in range(_FRESH_SEEDS)
                ]
                for each in trials
            ]
            defaults = pool.submit(self._train, {}, 1, "defaults")
            fresh = [[future.result() for future in futures] for futures in rounds]
            return list(map(_Finalist, trials, fresh)), defaults.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # the caller kills what still runs

    def _train(self, params: Any, offset: int, name: str) -> _Training:
        """Trains as a trial did, with the search's seed plus an offset."""
        seed = str((self.builtin.options.seed + offset) % (MAX_SEED + 1))
        model = self.folder / f"{name}-seed-{seed}"
        write_atomically(file := model / "parameters.json", json.dumps(params).encode())
        arguments = ["--seed", seed, "--params", str(file), "--out", str(model)]
        return _Training(self.builtin.run_apart(arguments, self.variables)["default"], model)

    def _keep_best_model(self, finalist: _Finalist, out: Path) -> None:
        trial, files = finalist.trial, self.builtin.model_files
        first = _Training(trial.value, (trial.folder or self.folder) / MODEL_FOLDER)
        if not keep_model(best_first([*finalist.fresh, first], self.maximize)[0].model, files, out):
            self.say("The best model is not on this machine. Training it again from its seed.")
            keep_model(self._train(trial.params, 0, trial.name).model, files, out)
