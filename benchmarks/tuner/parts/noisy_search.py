"""One search whose trainings report ten times, within a budget that its finals count against.

`train(parameters, number, report)` runs the search's training of that number on a seed of its own.
It calls `report(loss, step)`, which may raise, and returns its result. Lower is better.
"""

import pkgutil
from collections import Counter
from typing import NamedTuple

import numpy as np

from benchmarks.tuner.parts.contenders import CONTENDERS
from benchmarks.tuner.parts.curve_tasks import STEPS
from ppo_tuner import Study, TrialPruned
from ppo_tuner.study.core import StudyCore

FINALISTS, FINAL_SEEDS = 3, 2


class Plan(NamedTuple):
    trainings: int  # the budget, in full trainings
    prunes: bool = False
    has_finals: bool = False

    @property
    def steps(self):
        """Those that the finals leave to the search."""
        return STEPS * (self.trainings - (FINALISTS * FINAL_SEEDS if self.has_finals else 0))


class Found(NamedTuple):
    picks: list  # what a user would take after each training's worth of steps; None before any
    tried: list
    sources: dict


class _Meter:
    """It counts steps, stops the trial that would overrun them, and notes the picks on the way."""

    def __init__(self, plan, pick):
        self._plan, self._pick, self._steps, self._picks = plan, pick, 0, []

    @property
    def is_spent(self):
        return self._steps >= self._plan.steps

    def step(self, step, is_poor):
        self._steps += 1
        if step < STEPS:
            self.note()
            if is_poor or self.is_spent:
                raise TrialPruned

    def note(self):
        if self._steps // STEPS > len(self._picks):
            self._picks.append(self._pick(len(self._picks) + 1))

    def picks(self, last):
        return [*[*self._picks, *[None] * self._plan.trainings][: self._plan.trainings - 1], last]


def search_with_study(space, seed, train, plan, *, is_seeded, strategy=None, noted=(), **given):
    """Our own search. Picks are made at the end, and after the `noted` numbers of trainings.

    A `strategy` is named as `module:name`, and the study is `given` the other arguments.
    """
    study = Study(space, "minimize", seed, **given)
    if strategy:
        study.core = StudyCore(space, study.core.settings, pkgutil.resolve_name(strategy))

    def pick(trainings):
        is_due = trainings in noted and any(trial.value is not None for trial in study.trials)
        return study.recommend().params if is_due else None

    meter = _Meter(plan, pick)

    def objective(trial, is_metered=False):
        if is_seeded:
            assert trial.seed is not None  # as a training script would, it asks for its seed

        def report(loss, step):
            trial.report(loss, step)
            if is_metered:
                meter.step(step, plan.prunes and trial.should_prune())

        return train(trial.params, trial.number, report)

    while not meter.is_spent:
        trial = study.ask()
        try:
            study.tell(trial, objective(trial, is_metered=True))
        except TrialPruned:
            study.tell(trial, state="pruned")
        meter.note()
    tried = [trial.params for trial in study.trials]
    if plan.has_finals:
        study.finals(objective, FINALISTS, FINAL_SEEDS, show_progress_bar=False)
    sources = Counter(trial.source for trial in study.trials)
    return Found(meter.picks(study.recommend().params), tried, sources)


def search_with_peer(name, space, seed, train, plan):
    """A peer picks its best result or, after finals, the finalist with the best mean."""
    tuner, tried, results = CONTENDERS[name](space, seed), [], []

    def leaders():
        return sorted((each for each in results if np.isfinite(each[0])), key=lambda r: r[0])

    meter = _Meter(plan, lambda trainings: next((each[1] for each in leaders()), None))
    while not meter.is_spent:
        tried.append(parameters := tuner.ask(number := len(tried)))

        def report(loss, step, number=number):
            meter.step(step, plan.prunes and tuner.report(number, loss, step))

        try:
            results.append((train(parameters, number, report), parameters))
            tuner.tell(number, results[-1][0])
        except TrialPruned:
            if plan.prunes:
                tuner.prune(number)
        meter.note()

    def mean_after_finals(leader):
        numbers = range(len(tried), len(tried) + FINAL_SEEDS)
        losses = [leader[0], *(train(leader[1], n, lambda loss, step: None) for n in numbers)]
        return np.nan_to_num(np.mean(losses), nan=np.inf)

    best = min(leaders()[:FINALISTS], key=mean_after_finals) if plan.has_finals else leaders()[0]
    return Found(meter.picks(best[1]), tried, {})
