"""The commands that show a search, running or finished."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from ppo_tuner.cli.common import RUNS, Data, say

Stored = Annotated[
    str | None,
    typer.Argument(
        metavar="[DIR]",
        help="The folder that `run` or `tune` wrote, a study's storage, or an NNI experiment's id "
        "or folder.",
        show_default="the latest in runs/ or from nnictl",
    ),
]


def _or_latest(experiment: str | None) -> str:
    from ppo_tuner.experiment.reading import latest_experiment

    return experiment or str(latest_experiment(RUNS))


def report(
    experiment: Stored = None,
    data: Data = None,
    out: Annotated[
        Path | None,
        typer.Option(help="The file.", show_default="report.html, in run's folder or here"),
    ] = None,
) -> None:
    """Write one HTML page about a search, running or finished."""
    show_report(_or_latest(experiment), data, out)


def show_report(experiment: str, data: Path | None, out: Path | None) -> None:
    from ppo_tuner.experiment.reporting import write_report

    print(f"Report: {write_report(experiment, data, out)}")


def dashboard(
    experiment: Stored = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default the first free from 8080.")
    ] = None,
) -> None:
    """Show a search live in optuna-dashboard, on this machine alone."""
    from ppo_tuner.experiment.reading import read_search
    from ppo_tuner.integrations.dashboard.server import open_dashboard

    name = _or_latest(experiment)
    with open_dashboard(lambda: read_search(name).search, port) as server:
        print(f"Dashboard: {server.url}", flush=True)
        say("Ctrl-C ends it, and leaves the search alone.")
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()
