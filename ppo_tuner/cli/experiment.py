"""The commands that set up and run searches from NNI's configs."""

import json
import shlex
import signal
from collections.abc import Callable, Mapping
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ppo_tuner.cli.common import RUNS, Data, new_folder, say, show_side_by_side
from ppo_tuner.common.portal import PUBLIC_VARIABLE
from ppo_tuner.common.summaries import Lead, over_seeds
from ppo_tuner.experiment.shipped import CONFIG_NAME, shipped_config, write_job
from ppo_tuner.experiment.winner import DEFAULTS, MODEL_NAME, PARAMETERS_NAME
from ppo_tuner.integrations.nni.budget import Budget

if TYPE_CHECKING:
    from ppo_tuner.experiment.run import Result

_INTERRUPTED = 130

Trials = Annotated[
    int | None, typer.Option(min=1, help="How many in all, in place of maxTrialNumber.")
]
Port = Annotated[
    int | None,
    typer.Option(min=1, max=65535, help="The portal's. By default the first free from 8080."),
]
Finalists = Annotated[
    int | None,
    typer.Option(
        min=0,
        help="How many of the best trials run again, to pick the winner.",
        show_default="the tuner's, else 3 of a built-in trial and none of your own",
    ),
]
Duration = Annotated[
    str | None,
    typer.Option(help="How long in all, such as 2h, in place of maxExperimentDuration."),
]
Public = Annotated[
    bool,
    typer.Option(
        "--public",
        envvar=PUBLIC_VARIABLE,
        help="Serve the portal on every interface. It has no authentication.",
    ),
]


class EngineName(Enum):
    NNI = "nni"
    LOCAL = "local"


def init() -> None:
    """Write config.yml, search_spaces/ and .nniignore into the current folder."""
    written = write_job(Path())
    for file in written:
        print(f"Wrote {file}")
    print(f"{'Next' if written else 'All files are there already. Next'}: ppo-tuner run")


def register() -> None:
    """Register the tuner with NNI, so that configs can name it TorchPPO."""
    from ppo_tuner.integrations.nni import naming, registration

    registration.register()
    print(f"Registered. A config's tuner can now be `name: {naming.NAME}`.")


def run(
    config: Annotated[
        Path | None,
        typer.Argument(help="Any NNI config. By default ./config.yml, or else the shipped job."),
    ] = None,
    trials: Trials = None,
    duration: Duration = None,
    port: Port = None,
    data: Data = None,
    out: Annotated[
        Path | None, typer.Option(help="For results and logs. By default a new folder in runs/.")
    ] = None,
    finalists: Finalists = None,
    public: Public = False,
    engine: Annotated[
        EngineName | None,
        typer.Option(
            case_sensitive=False,
            help="What runs the trials. local needs no NNI, and takes only built-in trials.",
            show_default="nni where it is installed",
        ),
    ] = None,
) -> None:
    """Run a search, and keep its best parameters and model."""
    from ppo_tuner.experiment.engine import Options
    from ppo_tuner.experiment.run import run_experiment

    config = config or (Path(CONFIG_NAME) if Path(CONFIG_NAME).exists() else shipped_config())
    out = out or new_folder("search")
    say(f"Running {config}; results go to {out}.")
    options = Options(out, Budget(trials, duration, finalists), port, public, say)
    _search(out, lambda: run_experiment(config, data, engine and engine.value, options))


def resume(
    out: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that `run` wrote.")],
    trials: Trials = None,
    duration: Duration = None,
    port: Port = None,
    finalists: Finalists = None,
    public: Public = False,
) -> None:
    """Go on with a search that was stopped or killed, or give a finished one a larger budget."""
    from ppo_tuner.experiment.engine import Options
    from ppo_tuner.experiment.run import resume_experiment

    options = Options(out, Budget(trials, duration, finalists), port, public, say)
    _search(out, lambda: resume_experiment(options))


def _search(out: Path, search: Callable[[], "Result"]) -> None:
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
    _write_report(str(out), None, None)
    if result.talk:
        print(f"Talk to it: {result.talk}")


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


def report(
    experiment: Annotated[
        str | None,
        typer.Argument(
            help="The folder that `run` wrote, a study's storage, or an NNI experiment's id "
            "or folder.",
            show_default="the latest in runs/ or from nnictl",
        ),
    ] = None,
    data: Data = None,
    out: Annotated[
        Path | None,
        typer.Option(help="The file.", show_default="report.html, in run's folder or here"),
    ] = None,
) -> None:
    """Write one HTML page about a search, running or finished."""
    from ppo_tuner.experiment.reporting import latest_experiment

    _write_report(experiment or str(latest_experiment(RUNS)), data, out)


def _write_report(experiment: str, data: Path | None, out: Path | None) -> None:
    from ppo_tuner.experiment.reporting import write_report

    print(f"Report: {write_report(experiment, data, out)}")
