"""The options that `run`, `tune` and `resume` share."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from ppo_tuner.common.portal import PUBLIC_VARIABLE

_SLURM = "Each job of --engine slurm"

Out = Annotated[
    Path | None, typer.Option(help="For results and logs. By default a new folder in runs/.")
]
Partition = Annotated[str | None, typer.Option(help="Its partition.", rich_help_panel=_SLURM)]
Time = Annotated[
    str | None, typer.Option(help="Its time limit, such as 2h or 2:00:00.", rich_help_panel=_SLURM)
]
Cpus = Annotated[int | None, typer.Option(min=1, help="Its CPUs.", rich_help_panel=_SLURM)]
Gpus = Annotated[int | None, typer.Option(min=0, help="Its GPUs.", rich_help_panel=_SLURM)]
Memory = Annotated[
    str | None, typer.Option(help="Its memory, such as 16G.", rich_help_panel=_SLURM)
]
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
    SLURM = "slurm"
