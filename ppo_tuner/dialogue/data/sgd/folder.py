"""The splits of a folder or archive: each is a folder with `schema.json` and `dialogues_*.json`."""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from ppo_tuner.dialogue.data.source import Source

ARCHIVE_NAME = "sgd.zip"  # a folder that holds it stands for it
SCHEMA = "schema.json"
LIMIT = 512  # MiB a file; the published ones take at most 7


class Folder(Source):
    """A source that is divided into splits. Its files have names such as `train/schema.json`."""

    def __init__(self, path: Path) -> None:
        super().__init__(path / ARCHIVE_NAME if (path / ARCHIVE_NAME).is_file() else path)
        self.splits = sorted({name.partition("/")[0] for name in self.files})

    def _files_of_folder(self) -> list[Path]:
        # The path may be a split, the data set, or the folder that it was unpacked into.
        root = self.path.resolve()
        return [file for level in ("*", "*/*", "*/*/*") for file in root.glob(level)]

    def _name(self, files: list[str]) -> dict[str, str]:
        folders: dict[PurePath, dict[str, str]] = defaultdict(dict)
        for file in files:
            name = PurePath(file).name.lower()
            if re.fullmatch(r"schema\.json|dialogues.*\.json", name):
                folders[PurePath(file).parent][name] = file
        whole = [location for location, own in folders.items() if SCHEMA in own and len(own) > 1]
        # The published archive holds variants of its splits further down.
        top = min((len(location.parts) for location in whole), default=0)
        return {
            f"{location.name.lower() or 'train'}/{name}": file
            for location in whole
            if len(location.parts) == top
            for name, file in sorted(folders[location].items())
        }

    def schema(self, split: str) -> Any:
        return self.read_json(f"{split}/{SCHEMA}", LIMIT)

    def dialogue_files(self, split: str) -> list[str]:
        return [name for name in self.files if name.startswith(f"{split}/dialogues")]

    def stamps(self, split: str) -> Iterator[tuple[str, int, object]]:
        """Yield each file's name, size, and a value that changes with it. Nothing is read."""
        names = f"{split}/{SCHEMA}", *self.dialogue_files(split)
        if self.path.is_dir():
            for name in names:
                location = self.files[name]
                status = Path(location).stat()
                yield name, status.st_size, (location, status.st_mtime_ns, status.st_ctime_ns)
            return
        with zipfile.ZipFile(self.path) as archive:
            for name in names:
                entry = archive.getinfo(self.files[name])
                yield name, entry.file_size, entry.CRC

    def checksums(self, split: str) -> list[object]:
        """Return each file's CRC-32, which an archive holds already."""
        return [
            zlib.crc32(self.read(name, LIMIT)) if self.path.is_dir() else stamp
            for name, _, stamp in self.stamps(split)
        ]
