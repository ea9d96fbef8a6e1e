"""Simulated worlds, and the choice of one by its data."""

import io
import zipfile
from pathlib import Path

from ppo_tuner.dialogue.worlds.multiwoz.release import MULTIWOZ
from ppo_tuner.dialogue.worlds.multiwoz.world import TOWN, MultiWozWorld
from ppo_tuner.dialogue.worlds.sgd.folder import ARCHIVE_NAME, Folder
from ppo_tuner.dialogue.worlds.sgd.world import SgdWorld
from ppo_tuner.dialogue.worlds.source import Source
from ppo_tuner.errors import InputError
from ppo_tuner.storage.files import write_atomically

_MOST_PACKED = 256  # MiB a file; NNI uploads 300 in all


def open_source(data: Path) -> Source:
    """A `Folder` if the data is schema-guided."""
    if not data.exists():
        raise InputError(
            f"There is no data at {data}. Get it with `ppo-tuner data fetch multiwoz` or `sgd`, "
            f"or leave out --data and PPO_TUNER_DATA to use {TOWN}."
        )
    source = Source(data)
    if any(name.endswith("_db.json") for name in source.places):
        return source
    if (folder := Folder(data)).splits:
        return folder
    raise InputError(
        f"{data} lacks both MultiWOZ's db/hotel_db.json and the like, and SGD's schema.json with "
        "dialogues_*.json beside it. `ppo-tuner data fetch multiwoz` or `sgd` gets them."
    )


def open_world(data: Path | None) -> MultiWozWorld | SgdWorld:
    """The world of a data folder or archive, or of the built-in town."""
    source = open_source(data) if data else None
    return SgdWorld(source) if isinstance(source, Folder) else MultiWozWorld(source)


def pack(data: Path, folder: Path) -> None:
    """Copy into `folder` just the files that the world reads."""
    source = open_source(data)
    if isinstance(source, Folder):
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for name in source.places:
                archive.writestr(name, source.read(name, _MOST_PACKED))
        write_atomically(folder / ARCHIVE_NAME, content.getvalue())
        return
    for name in (Path(place).name for place in MULTIWOZ.blob_ids):
        if name in source:
            write_atomically(folder / name, source.read(name, _MOST_PACKED))
