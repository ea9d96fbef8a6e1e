"""The commands that get and inspect data."""

from pathlib import Path
from shlex import quote
from typing import Annotated

import typer

from ppo_tuner.cli.common import say
from ppo_tuner.common.defaults import DATA_VARIABLE

app = typer.Typer(help="Download, describe and check data.", no_args_is_help=True)


@app.command()
def fetch(
    dataset: Annotated[str, typer.Argument(help="Its name, such as multiwoz or sgd.")],
    out: Annotated[Path | None, typer.Option(help="The folder. By default data/DATASET.")] = None,
    url: Annotated[
        str | None, typer.Option(help="A mirror of the published folder or archive.")
    ] = None,
) -> None:
    """Download the pinned files that the folder lacks, and check them."""
    from ppo_tuner.dialogue.data import PUBLISHED

    if dataset not in PUBLISHED:
        raise typer.BadParameter(f"{dataset!r} is not one of {', '.join(map(repr, PUBLISHED))}.")
    kind, out = PUBLISHED[dataset], out or Path("data", dataset)
    for line in kind.fetch(out, url):
        say(line)
    print(f"{out} is complete. Name it with --data, or in {DATA_VARIABLE}.\n{kind.credit}")


@app.command()
def init(
    table: Annotated[Path, typer.Argument(help="A .csv, .json or .xlsx file, with a row a thing.")],
    name: Annotated[
        str | None, typer.Option(help="The service's name. By default that of the file.")
    ] = None,
) -> None:
    """Draft services.yml beside a table, from its columns. An existing one is left as it is."""
    from ppo_tuner.dialogue.data import init_service

    file, entry, is_written = init_service(table, name)
    if not is_written:
        say(f"{file} exists, and is unchanged. To add this table, put these lines at its end:")
    print(entry, end="")
    if is_written:
        say(f"Wrote {file}. Edit it, and then run: ppo-tuner data check {quote(str(file.parent))}")


@app.command()
def check(path: Annotated[Path, typer.Argument(help="A data folder or zip archive.")]) -> None:
    """Say what the data holds and lacks. Fails unless it can be used."""
    from ppo_tuner.dialogue.data import find_reader

    for line in find_reader(path).check():
        print(line)
