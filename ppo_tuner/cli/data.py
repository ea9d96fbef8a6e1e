"""The commands that get and inspect data."""

from pathlib import Path
from typing import Annotated

import typer

from ppo_tuner.cli.common import say
from ppo_tuner.common.defaults import DATA_VARIABLE

app = typer.Typer(help="Download and check data.", no_args_is_help=True)


@app.command()
def fetch(
    dataset: Annotated[str, typer.Argument(help="Its name, such as multiwoz or sgd.")],
    out: Annotated[Path | None, typer.Option(help="The folder. By default data/DATASET.")] = None,
    url: Annotated[
        str | None, typer.Option(help="A mirror of the published folder or archive.")
    ] = None,
) -> None:
    """Download the pinned files that the folder lacks, and check them."""
    from ppo_tuner.dialogue.worlds import WORLDS

    if dataset not in WORLDS:
        raise typer.BadParameter(f"{dataset!r} is not one of {', '.join(map(repr, WORLDS))}.")
    kind, out = WORLDS[dataset], out or Path("data", dataset)
    for line in kind.fetch(out, url):
        say(line)
    print(f"{out} is complete. Name it with --data, or in {DATA_VARIABLE}.\n{kind.credit}")


@app.command()
def check(path: Annotated[Path, typer.Argument(help="A data folder or zip archive.")]) -> None:
    """Say what the data holds and lacks. Fails unless it can be used."""
    from ppo_tuner.dialogue.worlds import find_dataset

    for line in find_dataset(path).check():
        print(line)
