"""Runs a search until it ends or is stopped, and prints what it has found."""

import json
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ppo_tuner.cli.common import show_side_by_side, stoppable
from ppo_tuner.cli.viewing import show_report
from ppo_tuner.common.escapes import inert
from ppo_tuner.common.summaries import Lead, by_budget, intervals_over, over_seeds
from ppo_tuner.experiment.winner import DEFAULTS, MODEL_NAME, PARAMETERS_NAME, Winner

if TYPE_CHECKING:
    from ppo_tuner.experiment.run import Result


def conduct(out: Path, search: Callable[[], "Result"]) -> None:
    with stoppable(
        f"If a trial had finished, the best so far is in {out}.",
        f"To go on: ppo-tuner resume {shlex.quote(str(out))}",
    ):
        result = search()
    if result.front:
        _show_front(result, out)
    whose = "the default settings" if result.best.name == DEFAULTS else f"trial {result.best.name}"
    print(f"Best score: {result.best.value:.6g} ({whose})")
    if texts := result.objectives.constraints.texts:
        print(f"It meets {' and '.join(texts)}.")
    print(over_seeds(result.winner.mean, result.winner.interval))
    if result.winner.reason:
        print(result.winner.reason)
    print(f"Best parameters, also in {out / PARAMETERS_NAME}:")
    print(json.dumps(result.best.params))
    print(f"Every trial: {out / 'trials.csv'}")
    if result.winner.tests:
        _show_tests(result.winner, out)
    show_report(str(out), None, None)
    if result.talk:
        print(f"Talk to it: {result.talk}")
    if result.again:
        print(inert(f"Run it again: {result.again}"))


def _show_tests(winner: Winner, out: Path) -> None:
    """In the order in which things happened."""
    over = intervals_over(winner.tests["winner"])
    before, last = by_budget(winner.leads, in_full=winner.note is not None)
    _show_leads("With the search's short trainings, the winner's", before, over)
    if winner.note:
        print(winner.note)
    show_side_by_side(winner.tests)
    _show_leads("The kept model's", last, over)
    print(f"Best model: {out / MODEL_NAME}")


def _show_leads(whose: str, leads: Mapping[str, Lead], over: str) -> None:
    for nth, (name, lead) in enumerate(leads.items()):
        if not nth:
            print(f"{whose} lead in {lead.metric}, with 95% intervals over test {over}:")
        print(f" over the {name}, at {lead.theirs:.3f}: {lead}, so it is {lead.verdict}")


def _show_front(result: "Result", out: Path) -> None:
    from ppo_tuner.experiment.folder import FRONT_NAME
    from ppo_tuner.experiment.progress import with_metrics

    names, front = result.objectives.names, result.front
    print(f"The Pareto front, with its parameters in {out / FRONT_NAME}:")
    for trial in front:
        print(
            f"  trial {trial.name:>{max(len(t.name) for t in front)}}: {with_metrics(trial, names)}"
        )
    if result.winner.tests and front[0].folder:
        print(f"Their models: {front[0].folder.parent / 'TRIAL' / 'model'}")
    print(f"The winner is picked from the front by {names[0]}, which is its score.")
