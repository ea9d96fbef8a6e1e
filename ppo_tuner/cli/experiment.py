"""The commands that set up and run searches from NNI's configs."""

from pathlib import Path
from typing import Annotated

import typer

from ppo_tuner.cli import search_options as shared
from ppo_tuner.cli.common import Data, new_folder, say
from ppo_tuner.cli.results import conduct
from ppo_tuner.config.budget import Budget
from ppo_tuner.config.cluster import Cluster
from ppo_tuner.experiment.shipped import CONFIG_NAME, shipped_config, write_job


def init() -> None:
    """Write config.yml, search_spaces/ and .nniignore into the current folder."""
    written = write_job(Path())
    for file in written:
        print(f"Wrote {file}")
    print(f"{'Next' if written else 'All files are there already. Next'}: ppo-tuner run")


def register() -> None:
    """Register the tuner with NNI, so that configs can name it TorchPPO."""
    from ppo_tuner.config.names import NAME
    from ppo_tuner.integrations.nni import registration

    registration.register()
    print(f"Registered. A config's tuner can now be `name: {NAME}`.")


def run(
    config: Annotated[
        Path | None,
        typer.Argument(help="Any NNI config. By default ./config.yml, or else the shipped job."),
    ] = None,
    trials: shared.Trials = None,
    duration: shared.Duration = None,
    port: shared.Port = None,
    data: Data = None,
    out: shared.Out = None,
    finalists: shared.Finalists = None,
    public: shared.Public = False,
    engine: Annotated[
        shared.EngineName | None,
        typer.Option(
            case_sensitive=False,
            help="What runs the trials. local and slurm need no NNI.",
            show_default="nni where it is installed",
        ),
    ] = None,
    partition: shared.Partition = None,
    time: shared.Time = None,
    cpus: shared.Cpus = None,
    gpus: shared.Gpus = None,
    memory: shared.Memory = None,
) -> None:
    """Run a search from a config, and keep its best parameters and model."""
    from ppo_tuner.experiment.engine import Options
    from ppo_tuner.experiment.run import run_experiment

    config = config or (Path(CONFIG_NAME) if Path(CONFIG_NAME).exists() else shipped_config())
    out, cluster = out or new_folder("search"), Cluster(partition, time, cpus, gpus, memory)
    say(f"Running {config}; results go to {out}.")
    options = Options(out, Budget(trials, duration, finalists), port, public, say, cluster)
    conduct(out, lambda: run_experiment(config, data, engine and engine.value, options))


def resume(
    out: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder that `run` or `tune` wrote.")
    ],
    trials: shared.Trials = None,
    duration: shared.Duration = None,
    port: shared.Port = None,
    finalists: shared.Finalists = None,
    public: shared.Public = False,
    partition: shared.Partition = None,
    time: shared.Time = None,
    cpus: shared.Cpus = None,
    gpus: shared.Gpus = None,
    memory: shared.Memory = None,
) -> None:
    """Go on with a search that was stopped or killed, or give a finished one a larger budget."""
    from ppo_tuner.experiment.engine import Options
    from ppo_tuner.experiment.run import resume_experiment

    cluster = Cluster(partition, time, cpus, gpus, memory)
    options = Options(out, Budget(trials, duration, finalists), port, public, say, cluster)
    conduct(out, lambda: resume_experiment(options))
