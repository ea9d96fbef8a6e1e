"""Runs a search until it ends or is stopped, and prints what it has found."""

import json
import shlex
import signal
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from ppo_tuner.cli.common import say, show_side_by_side
from ppo_tuner.cli.viewing import show_report
from ppo_tuner.common.escapes import inert
from ppo_tuner.common.summaries import Lead, over_seeds
from ppo_tuner.experiment.winner import DEFAULTS, MODEL_NAME, PARAMETERS_NAME

if TYPE_CHECKING:
    from ppo_tuner.experiment.run import Result

_INTERRUPTED = 130


def conduct(out: Path, search: Callable[[], "Result"]) -> None:
    for name in "SIGINT", "SIGTERM", "SIGHUP":
        number = getattr(signal, name, None)
        # Under nohup a hang-up is meant to be ignored.
        if number and (name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN):
            signal.signal(number, signal.default_int_handler)
    try:
        result = search()
    except KeyboardInterrupt:
        say(f"Stopped. If a trial had finished, the best so far is in {out}.")
        say(f"To go on: ppo-tuner resume {shlex.quote(str(out))}")
        raise typer.Exit(_INTERRUPTED) from None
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
        print(f"Best model: {out / MODEL_NAME}")
        show_side_by_side(result.winner.tests)
        _show_leads(result.winner.leads)
    if result.winner.note:
        print(result.winner.note)
    show_report(str(out), None, None)
    if result.talk:
        print(f"Talk to it: {result.talk}")
    if result.again:
        print(inert(f"Run it again: {result.again}"))


def _show_leads(leads: Mapping[str, Lead]) -> None:
    for nth, (name, lead) in enumerate(leads.items()):
        if not nth:
            print(f"The winner's lead in {lead.metric}, paired on that test (95% interval):")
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
