"""Gets the published data set, at one commit."""

import tempfile
import zipfile
from pathlib import Path

from ppo_tuner.dialogue.data.download import download
from ppo_tuner.dialogue.data.sgd.folder import ARCHIVE_NAME, Folder
from ppo_tuner.dialogue.data.sgd.prepare import read_schema
from ppo_tuner.errors import InputError
from ppo_tuner.storage.files import make_folder, write_atomically

COMMIT = "e852981ae34990f4358979625854259302feaa78"
URL = "https://github.com/google-research-datasets/dstc8-schema-guided-dialogue/archive"
CREDIT = "Schema-Guided Dialogue is CC BY-SA 4.0: Rastogi et al. 2020."


def _check(archive: Path) -> None:
    """GitHub does not promise an archive's bytes, so no hash can be pinned."""
    folder = Folder(archive)
    if missing := [split for split in ("train", "dev") if split not in folder.splits]:
        raise InputError(f"It lacks {missing[0]}/schema.json, or the dialogues beside it.")
    with zipfile.ZipFile(archive) as opened:
        if opened.comment not in (b"", COMMIT.encode()):  # git writes the commit there
            raise InputError(f"It is not of commit {COMMIT}.")
        if damaged := opened.testzip():
            raise InputError(f"{damaged} in it is damaged.")
    for split in "train", "dev":
        read_schema(folder, split)


def fetch(folder: Path, url: str | None = None) -> None:
    """`url` is an archive, or a folder that holds one named after the commit."""
    make_folder(folder)
    target, address = folder / ARCHIVE_NAME, (url or URL).rstrip("/")
    if target.exists():
        try:
            return _check(target)
        except InputError as error:
            raise InputError(f"{target} was kept. Move it away to get the data. {error}") from None
    address = address if address.endswith(".zip") else f"{address}/{COMMIT}.zip"
    content = download(address)
    with tempfile.TemporaryDirectory() as scratch:
        (copy := Path(scratch, ARCHIVE_NAME)).write_bytes(content)
        try:
            _check(copy)
        except InputError as error:
            raise InputError(f"{address} is not the data set, and was not saved. {error}") from None
    return write_atomically(target, content)
