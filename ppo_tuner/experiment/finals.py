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


def entrants(ranked: Sequence[Trial], count: int, builtin: BuiltinTrial | None) -> list[Trial]:
    """The trials that go into the finals: the first `count`, and one with the default settings."""
    default = _with_defaults(ranked, builtin) if builtin and count else None
    return [trial for place, trial in enumerate(ranked) if place < count or trial is default]


def _with_defaults(trials: Sequence[Trial], builtin: BuiltinTrial) -> Trial | None:
    return next((trial for trial in trials if builtin.is_default(trial.params)), None)


def _announce(
    finalists: list[_Finalist], objectives: Objectives, say: Callable[[str], None]
) -> None:
    for each in finalists:
        then = "no score" if each.value is None else f"{each.value:.4g}"
        say(f"Trial {each.trial.name}: {each.trial.value:.4g}, then {then}")
        for repeat in each.repeats:
            if repeat.value is None:
                say(f"  One repeat has no score: {repeat.failure}. See {repeat.folder}.")
            elif not objectives.feasible([repeat]):
                broken = with_metrics(repeat, objectives.constraints.names)
                say(f"  One repeat breaks a constraint with {broken}.")


def _pick(finalists: list[_Finalist], objectives: Objectives) -> _Finalist:
    """The best mean among those with the fewest repeats that failed or broke a constraint."""
    ranked = best_first(finalists, objectives.maximize) or finalists
    return max(ranked, key=lambda each: len(objectives.feasible(each.repeats)))


def _beats(challenger: _Finalist, default: _Finalist, objectives: Objectives) -> bool:
    """Whether each of its repeats beats every score of the default settings.

    Between equals that happens one time in ten, and a better mean happens every other time.
    """
    sign, theirs = 1 if objectives.maximize else -1, [default.trial.value or 0, *default.values]
    is_sound = len(objectives.feasible(challenger.repeats)) == _REPEATS
    return is_sound and all(sign * a > sign * b for a in challenger.values for b in theirs)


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
    _announce(finalists, objectives, say)
    best = _pick(finalists, objectives)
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
        """Picks the winner among the `entrants`, and writes it into the results folder `out`.

        It is picked as the trials were scored, and only then scored on what no trial has seen.
        """
        best, others = _Finalist(ranked[0], []), {}
        finalists: list[_Finalist] = []
        if chosen := entrants(ranked, count, self.builtin):
            self.say(f"Retraining the best {len(ranked[:count])} on fresh seeds, and the defaults.")
            finalists, default = self._retrain(chosen)
            _announce(finalists, self.objectives, self.say)
            best = self._winner(finalists, default)
            others["default settings"] = self._model(default.repeats[0])
        self._keep_best_model(best, out)
        keep_parameters(best.trial.params, out)
        models = {"winner": out / MODEL_NAME} | others
        tests = {name: self.builtin.test(model) for name, model in models.items()}
        leads = self.builtin.leads(out / MODEL_NAME, others)
        write_winner(out, winner := Winner(best.trial.name, _scores(finalists), tests, leads))
        return best.trial, winner

    def _winner(self, finalists: list[_Finalist], default: _Finalist) -> _Finalist:
        """Default settings that the search tried give way only to a finalist that `_beats` them."""
        aims = self.objectives
        best = _pick(finalists, aims)
        # Fewer means that they are no finalist, or that a repeat failed or broke a constraint.
        if best is default or len(aims.feasible(default.repeats)) < _REPEATS:
            return best
        if better := [each for each in finalists if _beats(each, default, aims)]:
            return _pick(better, aims)
        self.say(
            f"Trial {default.trial.name} has the default settings. "
            "It wins, as no other beat it on every seed."
        )
        return default

    def _retrain(self, trials: Sequence[Trial]) -> tuple[list[_Finalist], _Finalist]:
        """Trains each on fresh seeds. Default settings that are not among them are trained once."""
        tried = _with_defaults(trials, self.builtin)
        pool = ThreadPoolExecutor(self.at_once)
        try:
            rounds = [
                [pool.submit(self._train, each.params, n + 1, each.name) for n in range(_REPEATS)]
                for each in trials
            ]
            extra = None if tried else pool.submit(self._train, {}, 1, "defaults")
            fresh = [[future.result() for future in futures] for futures in rounds]
            finalists = list(map(_Finalist, trials, fresh))
            if extra:
                return finalists, _Finalist(extra.result(), [extra.result()])
            return finalists, next(each for each in finalists if each.trial is tried)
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
