"""The commands that get and inspect data."""

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ppo_tuner.cli.common import say
from ppo_tuner.common.defaults import DATA_VARIABLE

if TYPE_CHECKING:
    from ppo_tuner.dialogue.worlds.sgd.folder import Folder
    from ppo_tuner.dialogue.worlds.source import Source

app = typer.Typer(help="Download and check data.", no_args_is_help=True)


class Dataset(str, Enum):
    MULTIWOZ = "multiwoz"
    SGD = "sgd"


@app.command()
def fetch(
    dataset: Dataset,
    out: Annotated[Path | None, typer.Option(help="The folder. By default data/DATASET.")] = None,
    url: Annotated[
        str | None, typer.Option(help="A mirror of the published folder or archive.")
    ] = None,
) -> None:
    """Download the pinned files that the folder lacks, and check them."""
    from ppo_tuner.dialogue.worlds import download
    from ppo_tuner.dialogue.worlds.multiwoz.release import MULTIWOZ
    from ppo_tuner.dialogue.worlds.sgd import release as sgd

    out = out or Path("data", dataset.value)
    if dataset is Dataset.SGD:
        sgd.fetch(out, url)
    else:
        for name in download.fetch(MULTIWOZ, out, url):
            say(name)
    credit = sgd.CREDIT if dataset is Dataset.SGD else MULTIWOZ.credit
    print(f"{out} is complete. Name it with --data, or in {DATA_VARIABLE}.\n{credit}")


@app.command()
def check(path: Annotated[Path, typer.Argument(help="A data folder or zip archive.")]) -> None:
    """Say what the data holds and lacks. Fails unless it can be used."""
    from ppo_tuner.dialogue.worlds import open_source
    from ppo_tuner.dialogue.worlds.sgd.folder import Folder

    source = open_source(path)
    if isinstance(source, Folder):
        _check_sgd(source)
    else:
        _check_multiwoz(source)


def _check_sgd(folder: "Folder") -> None:
    from ppo_tuner.dialogue.worlds.sgd.world import SgdWorld

    world = SgdWorld(folder)
    for split in folder.splits:
        corpus, names = world.prepared(split)
        counts = len(names.services), len(corpus.rows), len(corpus.goals)
        print("{}: {:,} services, {:,} rows, {:,} goals".format(split, *counts))
        for reason in sorted(set(names.unusable.values())):
            ids = [name for name, own in names.unusable.items() if own == reason]
            print(f"  No goal from {len(ids):,} dialogues, such as {ids[0]}: {reason}")
    trains = "yes, on Schema-Guided Dialogue" if "train" in folder.splits else "no: it lacks train/"
    print(f"\nTraining and cloning: {trains}")
    print(f"Tuning scores on {world.tuning_split}, and final scores on {world.final_split}.")


def _check_multiwoz(source: "Source") -> None:
    from ppo_tuner.dialogue.worlds import download
    from ppo_tuner.dialogue.worlds.multiwoz import humans
    from ppo_tuner.dialogue.worlds.multiwoz.files import read_tables
    from ppo_tuner.dialogue.worlds.multiwoz.release import MULTIWOZ

    for name, state in download.inspect(MULTIWOZ, source).items():
        print(f"{name:<24}{state}")
    rows = ", ".join(f"{len(rows):,} {domain}" for domain, rows in read_tables(source).items())
    cloned = [name for name in (humans.TRAINING_FILE, humans.VALIDATION_FILE) if name in source]
    classic = "sys_da_voc.txt" in source and "usr_da_voc.txt" in source
    print(f"\nTraining: yes, on MultiWOZ with these rows: {rows}")
    print(f"Cloning: {f'yes, from {cloned[0]}' if cloned else 'no'}")
    print(f"ConvLab-2's own weights: {'yes' if classic else 'no'}")
