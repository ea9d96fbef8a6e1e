"""Options and output that several commands share."""

import json
import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ppo_tuner.defaults import DATA_VARIABLE

Data = Annotated[
    Path | None,
    typer.Option(
        envvar=DATA_VARIABLE,
        help="A MultiWOZ folder or zip archive. Without one, the built-in town is used.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def say(message: str) -> None:
    """Progress goes to standard error, and is never read as markup."""
    print(message, file=sys.stderr, flush=True)


def new_folder(kind: str) -> Path:
    return Path("runs", time.strftime(f"{kind}-%Y%m%d-%H%M%S"))


def show_metrics(summary: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(summary))
        return
    print(
        f"{summary['dialogues']:,} dialogues on the {summary['split']} goals of {summary['data']}:"
    )
    table = Table("metric", "value", "95% interval", box=None)
    for name, (low, high) in summary["intervals"].items():
        table.add_row(Text(name), f"{summary[name]:.3f}", f"{low:.3f} to {high:.3f}")
    Console().print(table)
