"""Picks a search's winner. The top score is partly luck, so the best few run again."""

import json
import statistics
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ppo_tuner.common.defaults import MAX_SEED
from ppo_tuner.experiment.progress import with_metrics
from ppo_tuner.experiment.winner import (
    MODEL_NAME,
    Winner,
    keep_model,
    keep_parameters,
    write_winner,
)
from ppo_tuner.space.scales import identity
from ppo_tuner.storage.files import write_atomically
from ppo_tuner.study.objectives import Objectives
from ppo_tuner.study.trial import Job, Trial, best_first
from ppo_tuner.trials.base import MODEL_FOLDER, BuiltinTrial

_REPEATS = 2


class _Finalist(NamedTuple):
    trial: Trial
    repeats: list[Trial]

    @property
    def values(self) -> list[float]:
        return [each.value for each in self.repeats if each.value is not None]

    @property
    def value(self) -> float | None:
        """Its trial's own value is left out: that is the one that luck may have raised."""
        return statistics.mean(self.values) if self.values else None


def distinct(ranked: Sequence[Trial]) -> list[Trial]:
    """The first trial of each configuration. Some tuners propose one several times."""
    firsts: dict[str, Trial] = {}
    for trial in ranked:
        firsts.setdefault(identity(trial.params), trial)
    return list(firsts.values())


def _pick(
    finalists: list[_Finalist], objectives: Objectives, say: Callable[[str], None]
) -> _Finalist:
    """The best mean among those with the fewest repeats that failed or broke a constraint."""
    for each in finalists:
        then = "no score" if each.value is None else f"{each.value:.4g}"
        say(f"Trial {each.trial.name}: {each.trial.value:.4g}, then {then}")
        for repeat in each.repeats:
            if repeat.value is None:
                say(f"  One repeat has no score: {repeat.failure}. See {repeat.folder}.")
            elif not objectives.feasible([repeat]):
                broken = with_metrics(repeat, objectives.constraints.names)
                say(f"  One repeat breaks a constraint with {broken}.")
    ranked = best_first(finalists, objectives.maximize) or finalists
    return max(ranked, key=lambda each: len(objectives.feasible(each.repeats)))


def _scores(finalists: list[_Finalist]) -> dict[str, list[float]]:
    return {each.trial.name: each.values for each in finalists}


def repeat_own_trial(
    ranked: Sequence[Trial],
    count: int,
    repeat: Callable[[Sequence[Any]], list[Trial]],
    objectives: Objectives,
    out: Path,
    say: Callable[[str], None],
) -> tuple[Trial, Winner | None]:
    """Picks the winner among the first `count` of a user's trials, and writes it into `out`."""
    if not (chosen := ranked[:count]):
        keep_parameters(ranked[0].params, out)
        return ranked[0], None
    say(f"Repeating the best {len(chosen)}, {_REPEATS} times each.")
    repeats = repeat([trial.params for _ in range(_REPEATS) for trial in chosen])
    finalists = [
        _Finalist(trial, [r for r in repeats if identity(r.params) == identity(trial.params)])
        for trial in chosen
    ]
    best = _pick(finalists, objectives, say)
    if all(set(each.values) == {each.trial.value} for each in finalists):
        say("Every repeat scored as before. If the trial fixes its seed, repeats tell nothing new.")
    keep_parameters(best.trial.params, out)
    write_winner(out, winner := Winner(best.trial.name, _scores(finalists), {}, {}))
    return best.trial, winner


@dataclass(frozen=True)
class Finals:
    """The finals train a built-in trial's best configurations again, on this machine."""

    builtin: BuiltinTrial
    objectives: Objectives
    folder: Path  # for the new models
    variables: Mapping[str, str]  # for the processes that train them
    at_once: int
    say: Callable[[str], None]

    def hold(self, ranked: Sequence[Trial], count: int, out: Path) -> tuple[Trial, Winner]:
        """Picks the winner among the first `count`, and writes it into the results folder `out`.

        It is picked as the trials were scored, and only then scored on what no trial has seen.
        """
        best, others = _Finalist(ranked[0], []), {}
        finalists: list[_Finalist] = []
        if chosen := ranked[:count]:
            self.say(f"Retraining the best {len(chosen)} on fresh seeds, and the defaults.")
            finalists, defaults = self._retrain(chosen)
            best = _pick(finalists, self.objectives, self.say)
            others["default settings"] = self._model(defaults)
        self._keep_best_model(best, out)
        keep_parameters(best.trial.params, out)
        models = {"winner": out / MODEL_NAME} | others
        tests = {name: self.builtin.test(model) for name, model in models.items()}
        leads = self.builtin.leads(out / MODEL_NAME, others)
        write_winner(out, winner := Winner(best.trial.name, _scores(finalists), tests, leads))
        return best.trial, winner

    def _retrain(self, trials: Sequence[Trial]) -> tuple[list[_Finalist], Trial]:
        """Trains each on fresh seeds, and the default parameters once."""
        pool = ThreadPoolExecutor(self.at_once)
        try:
            rounds = [
                [pool.submit(self._train, each.params, n + 1, each.name) for n in range(_REPEATS)]
                for each in trials
            ]
            defaults = pool.submit(self._train, {}, 1, "defaults")
            fresh = [[future.result() for future in futures] for futures in rounds]
            return list(map(_Finalist, trials, fresh)), defaults.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # the caller kills what still runs

    def _train(self, params: Any, offset: int, name: str) -> Trial:
        """Trains as a trial did, with the search's seed plus an offset."""
        seed = str((self.builtin.options.seed + offset) % (MAX_SEED + 1))
        folder = self.folder / f"{name}-seed-{seed}"
        write_atomically(file := folder / "parameters.json", json.dumps(params).encode())
        arguments = ["--seed", seed, "--params", str(file), "--out", str(folder / MODEL_FOLDER)]
        metrics = self.builtin.run_apart(arguments, self.variables)
        trial = Trial(offset, params, "finals", metrics=metrics, job=Job(name, None, folder))
        trial.values, _, trial.failure = self.objectives.read(metrics)
        trial.value = trial.values[0] if trial.values else None
        return trial

    def _model(self, trial: Trial) -> Path:
        return (trial.folder or self.folder) / MODEL_FOLDER

    def _keep_best_model(self, finalist: _Finalist, out: Path) -> None:
        trial, files = finalist.trial, self.builtin.model_files
        best = self.objectives.ranked([*finalist.repeats, trial])[0]
        if not keep_model(self._model(best), files, out):
            self.say("The best model is not on this machine. Training it again from its seed.")
            keep_model(self._model(self._train(trial.params, 0, trial.name)), files, out)
