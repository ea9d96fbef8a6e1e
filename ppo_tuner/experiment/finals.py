"""Picks a search's winner. The top score is partly luck, so the best few run again."""

import json
import statistics
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ppo_tuner.common.defaults import MAX_SEED
from ppo_tuner.common.summaries import Lead
from ppo_tuner.experiment.progress import with_metrics
from ppo_tuner.experiment.winner import (
    DEFAULTS,
    Winner,
    defaults_trial,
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
# Whom the winner is compared with.
_THE_DEFAULTS, _THE_OTHER = "default settings", "best other trial"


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


def standing_winner(
    winner: Winner | None, ranked: Sequence[Trial], count: int | None, builtin: BuiltinTrial | None
) -> Trial | None:
    """The winner of earlier finals of these trials, unless `count` asks for other finalists."""
    if winner is None:
        return None
    had = len(winner.finalists.keys() - {DEFAULTS})
    if count is not None and len(entrants(ranked, count, builtin)) != had:
        return None
    return winner.among(ranked)


def _with_defaults(trials: Sequence[Trial], builtin: BuiltinTrial) -> Trial | None:
    return next((trial for trial in trials if builtin.is_default(trial.params)), None)


def _announce(
    finalists: list[_Finalist], objectives: Objectives, say: Callable[[str], None]
) -> None:
    for each in finalists:
        then = "no score" if each.value is None else f"{each.value:.4g}"
        if each.trial.name == DEFAULTS:
            say(f"The default settings, which no trial had: {then}")
        else:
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
    allows: Callable[[Mapping[str, Any]], bool]  # whether the search's constraints admit these

    def hold(self, ranked: Sequence[Trial], count: int, out: Path) -> tuple[Trial, Winner]:
        """Picks the winner among the `entrants`, and writes it into the results folder `out`.

        It is picked as the trials were scored, and only then scored on what no trial has seen.
        That test changes the pick only if it shows the default settings to be clearly better.
        """
        if not (chosen := entrants(ranked, count, self.builtin)):
            model = self._best_model(_Finalist(ranked[0], []))
            tests, leads = {"winner": self.builtin.test(model)}, self.builtin.leads(model, {})
            return self._keep(ranked[0], model, Winner(ranked[0].name, {}, tests, leads), out)
        self.say(f"Retraining the best {len(ranked[:count])} on fresh seeds, and the defaults.")
        finalists, default = self._retrain(chosen)
        _announce(finalists, self.objectives, self.say)
        best, reason = self._winner(finalists, default)
        others = [each for each in finalists if each is not default]
        default_model, rivals = self._best_model(default), {}
        if best is not default:
            model = self._best_model(best)
            leads = self.builtin.leads(model, {_THE_DEFAULTS: default_model})
            if self._is_sound(default) and (reason := self._upset(best, leads)):
                best, rivals = default, {_THE_OTHER: model}
        elif others:
            rivals = {_THE_OTHER: self._best_model(_pick(others, self.objectives))}
        if best is default:
            model, leads = default_model, self.builtin.leads(default_model, rivals)
        tests = {
            "winner": self.builtin.test(model),
            _THE_DEFAULTS: self.builtin.test(default_model),
        }
        untried = best.trial.params if best.trial.name == DEFAULTS else None
        winner = Winner(best.trial.name, _scores(finalists), tests, leads, reason, untried)
        return self._keep(best.trial, model, winner, out)

    def _keep(self, trial: Trial, model: Path, winner: Winner, out: Path) -> tuple[Trial, Winner]:
        keep_model(model, self.builtin.model_files, out)
        keep_parameters(trial.params, out)
        write_winner(out, winner)
        return trial, winner

    def _is_sound(self, finalist: _Finalist) -> bool:
        """Whether none of its repeats has failed, and no constraint is broken."""
        if finalist.trial.name == DEFAULTS and not self.allows(finalist.trial.params):
            return False
        return len(self.objectives.feasible(finalist.repeats)) == _REPEATS

    def _winner(
        self, finalists: list[_Finalist], default: _Finalist
    ) -> tuple[_Finalist, str | None]:
        """Picks by the tuning scores, with the reason if that is the default settings.

        If the search tried those, they give way only to a finalist that `_beats` them.
        """
        aims, is_tried = self.objectives, default.trial.name != DEFAULTS
        if not (is_tried or self._is_sound(default)):
            return _pick([each for each in finalists if each is not default], aims), None
        best = _pick(finalists, aims)
        if best is default:
            return best, "The default settings win, with the best mean on fresh seeds."
        if not (is_tried and self._is_sound(default)):
            return best, None
        if better := [each for each in finalists if _beats(each, default, aims)]:
            return _pick(better, aims), None
        return default, "The default settings win, as no other trial beat them on every seed."

    def _upset(self, best: _Finalist, leads: Mapping[str, Lead]) -> str | None:
        """Says so if the test puts the default settings clearly ahead in the first objective."""
        lead, aims = leads.get(_THE_DEFAULTS), self.objectives
        if lead is None or aims.names[0] not in ("default", lead.metric):
            return None
        if lead.verdict != ("behind" if aims.maximize else "ahead"):
            return None
        return (
            f"The default settings win. Trial {best.trial.name} led on fresh seeds, but is clearly "
            f"worse in the test: {lead.theirs + lead.difference:.4g} against {lead.theirs:.4g}. "
            "As the test chose between the two, it may flatter the winner a little."
        )

    def _retrain(self, trials: Sequence[Trial]) -> tuple[list[_Finalist], _Finalist]:
        """Trains each and the default settings on fresh seeds. Returns all, and those again."""
        if not (default := _with_defaults(trials, self.builtin)):
            trials = [*trials, default := defaults_trial(self._defaults_like(trials[0]), [])]
        pool = ThreadPoolExecutor(self.at_once)
        try:
            rounds = [
                [pool.submit(self._train, each.params, n + 1, each.name) for n in range(_REPEATS)]
                for each in trials
            ]
            fresh = [[future.result() for future in futures] for futures in rounds]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # the caller kills what still runs
        finalists = list(map(_Finalist, trials, fresh))
        theirs = next(each for each in finalists if each.trial is default)
        if default.name == DEFAULTS:
            default.value = theirs.value
        return finalists, theirs

    def _defaults_like(self, trial: Trial) -> dict[str, Any]:
        """The default values of a trial's parameters, so that `best_params.json` has its keys."""
        values = self.builtin.default_parameters()
        return {name: values[name.lower()] for name in trial.params if name.lower() in values}

    def _train(self, params: Any, offset: int, name: str) -> Trial:
        """Trains as a trial did, with the search's seed plus an offset."""
        seed = str((self.builtin.options.seed + offset) % (MAX_SEED + 1))
        folder = self.folder / f"{name}-seed-{seed}"
        write_atomically(file := folder / "parameters.json", json.dumps(params).encode())
        arguments = ["--seed", seed, "--params", str(file), "--out", str(folder / MODEL_FOLDER)]
        metrics = self.builtin.run_apart(arguments, self.variables)
        trial = Trial(offset, params, "finals", metrics=metrics, job=Job(name, folder))
        trial.values, _, trial.failure = self.objectives.read(metrics)
        trial.value = trial.values[0] if trial.values else None
        return trial

    def _model(self, trial: Trial) -> Path:
        return (trial.folder or self.folder) / MODEL_FOLDER

    def _best_model(self, finalist: _Finalist) -> Path:
        """The folder of its model with the best tuning score."""
        trial, files = finalist.trial, self.builtin.model_files
        trained = finalist.repeats if trial.name == DEFAULTS else [*finalist.repeats, trial]
        model = self._model((self.objectives.ranked(trained) or trained)[0])
        if any((model / name).is_file() for name in files):
            return model
        self.say(
            f"Trial {trial.name}'s model is not on this machine. Training it again from its seed."
        )
        return self._model(self._train(trial.params, 0, trial.name))
