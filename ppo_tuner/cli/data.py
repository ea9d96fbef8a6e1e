"""The commands that get and inspect data."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from ppo_tuner.cli.common import say
from ppo_tuner.defaults import DATA_VARIABLE
from ppo_tuner.errors import InputError

app = typer.Typer(help="Download and check data.", no_args_is_help=True)


class Dataset(str, Enum):
    MULTIWOZ = "multiwoz"


@app.command()
def fetch(
    dataset: Dataset,
    out: Annotated[Path | None, typer.Option(help="The folder. By default data/DATASET.")] = None,
    url: Annotated[str | None, typer.Option(help="A mirror of the published folder.")] = None,
) -> None:
    """Download the pinned files that the folder lacks, and check their hashes."""
    from ppo_tuner.dialogue.worlds import download
    from ppo_tuner.dialogue.worlds.multiwoz.release import MULTIWOZ

    out = out or Path("data", dataset.value)
    for name in download.fetch(MULTIWOZ, out, url):
        say(name)
    print(f"{out} is complete. Name it with --data, or in {DATA_VARIABLE}.\n{MULTIWOZ.credit}")


@app.command()
def check(path: Annotated[Path, typer.Argument(help="A data folder or zip archive.")]) -> None:
    """Say what the data holds and lacks. Fails unless it can be trained on."""
    from ppo_tuner.dialogue.worlds import download
    from ppo_tuner.dialogue.worlds.multiwoz import humans
    from ppo_tuner.dialogue.worlds.multiwoz.files import read_tables
    from ppo_tuner.dialogue.worlds.multiwoz.release import MULTIWOZ
    from ppo_tuner.dialogue.worlds.source import Source

    if not path.exists():
        raise InputError(f"There is no data at {path}. `ppo-tuner data fetch multiwoz` gets it.")
    source = Source(path)
    for name, state in download.inspect(MULTIWOZ, source).items():
        print(f"{name:<24}{state}")
    rows = ", ".join(f"{len(rows):,} {domain}" for domain, rows in read_tables(source).items())
    cloned = [name for name in (humans.TRAINING_FILE, humans.VALIDATION_FILE) if name in source]
    classic = "sys_da_voc.txt" in source and "usr_da_voc.txt" in source
    print(f"\nTraining: yes, on MultiWOZ with these rows: {rows}")
    print(f"Cloning: {f'yes, from {cloned[0]}' if cloned else 'no'}")
    print(f"ConvLab-2's own weights: {'yes' if classic else 'no'}")
