"""The command that tunes a script as it is."""

import os
import shlex
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from ppo_tuner.cli import search_options as shared
from ppo_tuner.cli.common import new_folder, say
from ppo_tuner.cli.results import conduct
from ppo_tuner.common.defaults import DATA_VARIABLE
from ppo_tuner.config.budget import Budget
from ppo_tuner.config.cluster import Cluster
from ppo_tuner.errors import InputError

_METRIC = "The metric to {}, as the script prints it or logs it for TensorBoard."


def tune(
    command: Annotated[
        list[str],
        typer.Argument(
            metavar="COMMAND",
            help="{name} stands for a parameter, {seed} for the trial's seed and {folder} for its "
            "folder. A parameter with no placeholder is added as --name value.",
        ),
    ],
    space: Annotated[Path, typer.Option(help="The search space, as JSON or YAML.")],
    maximize: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=_METRIC.format("raise"))
    ] = None,
    minimize: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=_METRIC.format("lower"))
    ] = None,
    last: Annotated[int, typer.Option(min=1, help="The score is the mean of so many values.")] = 1,
    trials: Annotated[
        int | None, typer.Option(min=1, help="How many.", show_default="40, unless --duration")
    ] = None,
    duration: Annotated[str | None, typer.Option(help="How long in all, such as 2h.")] = None,
    jobs: Annotated[int, typer.Option(min=1, help="How many trials run at once.")] = 1,
    gpus: Annotated[
        int | None, typer.Option(min=0, help="For each trial.", show_default="it sees all")
    ] = None,
    out: shared.Out = None,
    finalists: Annotated[
        int | None,
        typer.Option(
            min=0, help="So many of the best run again on fresh seeds, to pick the winner."
        ),
    ] = None,
    prune: Annotated[bool, typer.Option(help="Stop the trials that fall behind.")] = True,
    seed: Annotated[int | None, typer.Option(min=0, help="Of the proposals and seeds.")] = None,
    related: Annotated[
        list[str] | None,
        typer.Option(metavar="DIR", help="An earlier search of another task. It may be repeated."),
    ] = None,
    engine: Annotated[
        shared.EngineName, typer.Option(case_sensitive=False, help="What runs the trials.")
    ] = shared.EngineName.LOCAL,
    write_config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Run nothing, and write a config for nnictl or `run`."),
    ] = None,
    port: shared.Port = None,
    public: shared.Public = False,
    partition: shared.Partition = None,
    time: shared.Time = None,
    cpus: shared.Cpus = None,
    memory: shared.Memory = None,
) -> None:
    """Tune a script as it is: it gets arguments, and prints or logs its metric."""
    from ppo_tuner.experiment.engine import Options
    from ppo_tuner.experiment.run import run_experiment
    from ppo_tuner.experiment.tune import Tuning
    from ppo_tuner.trials.command.script import Script

    if len(metrics := (*(maximize or ()), *(minimize or ()))) != 1 or not metrics[0]:
        raise InputError("Name one metric, with --maximize NAME or with --minimize NAME.")
    script, budget = Script(tuple(command), metrics, last), Budget(trials, duration, finalists)
    direction, cluster = (
        "maximize" if maximize else "minimize",
        Cluster(partition, time, cpus, None, memory),
    )
    tuning = Tuning(script, space, direction, budget, jobs, gpus, prune, seed, related or [])
    if write_config:
        if cluster.given():
            raise InputError("A config holds no options for Slurm. Give them to `ppo-tuner run`.")
        tuning.write_config(write_config, holds_finals=True)
        print(
            f"Wrote {write_config}. Next: nnictl create --config {shlex.quote(str(write_config))}"
        )
        return
    options = Options(out or new_folder("search"), budget, port, public, say, cluster)
    data = Path(named) if (named := os.getenv(DATA_VARIABLE)) else None  # the script keeps it
    with tempfile.TemporaryDirectory() as folder:
        tuning.write_config(file := Path(folder, "config.yml"), holds_finals=False)
        say(f"Results go to {options.out}.")
        conduct(
            options.out, lambda: run_experiment(file, data, engine.value, options, is_kept=False)
        )
