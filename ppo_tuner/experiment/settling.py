"""Settles a search that has ended: its finals, its winner, and a built-in trial's model."""

import dataclasses
import functools
import json
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ppo_tuner.common.defaults import DATA_VARIABLE
from ppo_tuner.common.processes import kill_processes, marks
from ppo_tuner.common.summaries import THE_DEFAULTS, THE_OTHER, Lead
from ppo_tuner.experiment.checks import meets_constraints
from ppo_tuner.experiment.engine import Engine
from ppo_tuner.experiment.finals import Playoff
from ppo_tuner.experiment.record import FINALS_NAME
from ppo_tuner.experiment.winner import (
    DEFAULTS,
    Winner,
    defaults_trial,
    keep_model,
    keep_parameters,
    write_winner,
)
from ppo_tuner.storage.files import write_atomically
from ppo_tuner.study.finals import Finals
from ppo_tuner.study.standings import Configuration, Standings
from ppo_tuner.study.trial import Job, Trial
from ppo_tuner.trials.base import MODEL_FOLDER, BuiltinTrial

_WINNER = "winner"


def _verdict(best: Configuration, playoff: Playoff, standings: Standings) -> tuple[Trial, Winner]:
    name, first = playoff.name(best), best.trials[0]
    finalists = {playoff.name(each): each.fresh for each in standings.finals}
    untried = best.params if name == DEFAULTS else None
    winner = Winner(name, finalists, {}, {}, None, untried, best.mean, best.interval)
    return (first if untried is None else defaults_trial(untried, best.fresh)), winner


def settle_own_trial(
    trials: Sequence[Trial],
    engine: Engine,
    finals: Finals | None,
    out: Path,
    say: Callable[[str], None],
) -> tuple[Trial, Winner]:
    """Picks the winner among a user's trials, and writes it into the results folder `out`."""
    playoff = Playoff(trials, engine.config, engine.folder, defaults=None)
    if finals:
        playoff.hold(finals, engine.repeat, say)
    playoff.announce(standings := playoff.standings(), say)
    if standings.finals and all(set(c.fresh) == {c.trials[0].value} for c in standings.finals):
        say("Every repeat scored as before. If it has a seed, give it {seed} or client.get_seed().")
    assert standings.winner is not None
    best, winner = _verdict(standings.winner, playoff, standings)
    keep_parameters(best.params, out)
    write_winner(out, winner)
    return best, winner


@dataclasses.dataclass(frozen=True)
class BuiltinSettling:
    """This holds a built-in trial's finals, and trains and tests the winner on this machine."""

    builtin: BuiltinTrial
    engine: Engine
    out: Path  # the results folder
    say: Callable[[str], None]

    def settle(self, trials: Sequence[Trial], finals: Finals | None) -> tuple[Trial, Winner]:
        """Picks the winner as the trials were scored, and then tests it on what none has seen.

        That test changes the pick only if it shows the default settings to be clearly better.
        """
        try:
            defaults = self._defaults(trials)
            playoff = Playoff(trials, self.engine.config, self.engine.folder, defaults)
            if finals:
                playoff.hold(finals, self.engine.repeat, self.say)
            playoff.announce(standings := playoff.standings(), self.say)
            return self._crown(playoff, standings)
        finally:
            kill_processes(self.engine.folder)

    def _defaults(self, trials: Sequence[Trial]) -> Mapping[str, Any]:
        """As a trial had them, or else with the keys that `best_params.json` should have."""
        complete = [trial.params for trial in trials if trial.value is not None]
        values = self.builtin.default_parameters()
        alike = {name: values[name.lower()] for name in complete[0] if name.lower() in values}
        return next(filter(self.builtin.is_default, complete), alike)

    @property
    def _variables(self) -> dict[str, str]:
        return marks(self.engine.folder) | {DATA_VARIABLE: ""}  # the data is in the arguments

    @property
    def _slots(self) -> int:
        return min(self.engine.config.concurrency, os.cpu_count() or 1)

    def _crown(self, playoff: Playoff, standings: Standings) -> tuple[Trial, Winner]:
        default, builtin = playoff.with_defaults(standings), self.builtin
        sound = default if default and self._is_sound(default, playoff) else None
        other = standings.winner_without(default)
        best = (standings.winner if sound else other) or default
        assert best is not None
        reason = "The default settings win, as they did best on fresh seeds."
        model_of = functools.cache(self._model)
        rivals = {THE_DEFAULTS: model_of(default)} if default and default.trials else {}
        if sound and best is not sound:
            lead = builtin.leads(model_of(best), rivals).get(THE_DEFAULTS)
            if upset := self._upset(playoff.name(best), lead):
                best, reason = sound, upset
        models = {_WINNER: (kept := model_of(best))} | rivals
        if best is default:
            rivals = {THE_OTHER: model_of(other)} if other else {}
        leads, note, whose = builtin.leads(kept, rivals), None, _WINNER
        if builtin.full_budget:
            entrants = {_WINNER: best} | ({THE_DEFAULTS: sound} if sound else {})
            models, whose = self._train_in_full(entrants)
            leads, kept = leads | builtin.leads(models[whose], {}), models[whose]
            trained = [_WINNER] if best is default else list(entrants)
            note = _note_on_full_budget(" ".join(builtin.full_budget), trained, whose)
        trial, winner = _verdict(best, playoff, standings)
        tests = {name: builtin.test(model) for name, model in models.items()}
        why = reason if best is default else None
        winner = winner._replace(tests=tests, leads=leads, reason=why, note=note)
        if whose != _WINNER:
            winner = winner._replace(kept=whose)
        keep_model(kept, builtin.model_files, self.out)
        keep_parameters(trial.params, self.out)
        write_winner(self.out, winner)
        return trial, winner

    def _train_in_full(self, entrants: Mapping[str, Configuration]) -> tuple[dict[str, Path], str]:
        """Returns their models, and whose has the best tuning score.

        What learns fastest may not end best, so the default settings get that budget too.
        """
        budget, aims = self.builtin.full_budget, self.engine.config.objectives
        self.say(f"Training the {' and the '.join(entrants)} in full, with {' '.join(budget)}.")
        pool = ThreadPoolExecutor(self._slots)
        try:
            running = {
                each: pool.submit(self._train, self._trial_to_keep(each), "in-full", *budget)
                for each in dict.fromkeys(entrants.values())
            }
            ended = {name: running[each].result() for name, each in entrants.items()}
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # `settle` kills what still runs
        first = next(iter(aims.ranked(ended.values())), ended[_WINNER])
        models = {name: Path(each.folder or "", MODEL_FOLDER) for name, each in ended.items()}
        return models, next(name for name, each in ended.items() if each is first)

    def _is_sound(self, default: Configuration, playoff: Playoff) -> bool:
        """Whether none of their trials has failed, and they break no constraint."""
        is_tried = playoff.name(default) != DEFAULTS
        is_allowed = is_tried or meets_constraints(self.engine.config, default.params)
        return is_allowed and not default.unsound

    def _upset(self, name: str, lead: Lead | None) -> str | None:
        """Says so if the test puts the default settings clearly ahead in the first objective."""
        aims = self.engine.config.objectives
        if lead is None or aims.names[0] not in ("default", lead.metric):
            return None
        if lead.verdict != ("behind" if aims.maximize else "ahead"):
            return None
        return (
            f"The default settings win. Trial {name} led on fresh seeds, but is clearly "
            f"worse in the test: {lead.theirs + lead.difference:.4g} against {lead.theirs:.4g}. "
            "As the test chose between the two, it may flatter the winner a little."
        )

    def _trial_to_keep(self, configuration: Configuration) -> Trial:
        """Its best. Where the model serves only to compare, one that is typical of fresh seeds."""
        ranked = self.engine.config.objectives.ranked
        if self.builtin.full_budget and (fresh := ranked(configuration.fresh_trials)):
            return fresh[(len(fresh) - 1) // 2]
        return (ranked(configuration.trials) or configuration.trials)[0]

    def _model(self, configuration: Configuration) -> Path:
        trial = self._trial_to_keep(configuration)
        model = Path(trial.folder or self.engine.folder, MODEL_FOLDER)
        if any((model / name).is_file() for name in self.builtin.model_files):
            return model
        self.say(
            f"Trial {trial.name}'s model is not on this machine. Training it again from its seed."
        )
        return Path(self._train(trial, "again").folder or "", MODEL_FOLDER)

    def _train(self, trial: Trial, purpose: str, *arguments: str) -> Trial:
        """Trains as a trial did, but for the `arguments`. It goes on after a stop."""
        seed = self.builtin.seed_of(trial.first_attempt.source, lambda: trial.given_seed or 0)
        folder = self.engine.folder / FINALS_NAME / f"{trial.name}-seed-{seed}-{purpose}"
        write_atomically(file := folder / "parameters.json", json.dumps(trial.params).encode())
        own = ["--seed", str(seed), "--params", str(file), "--out", str(folder / MODEL_FOLDER)]
        metrics = self.builtin.run_apart([*own, *arguments], self._variables)
        values = self.engine.config.objectives.read(metrics).values
        job, value = Job(trial.name, folder), values[0] if values else None
        return dataclasses.replace(trial, job=job, value=value, values=values, metrics=metrics)


def _note_on_full_budget(flags: str, entrants: Collection[str], whose: str) -> str:
    note = f"After the search, the {' and the '.join(entrants)} trained in full, with {flags}."
    if whose != _WINNER:
        note += (
            " The winner did best in the search's short trainings, but in this long one the "
            "default settings scored better on the tuning goals. So their model is kept, and not "
            "the winner's. The test had no say in that."
        )
    return note
