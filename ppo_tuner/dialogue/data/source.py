"""The files of a data folder or zip archive, by name in lower case."""

import io
import json
import zipfile
import zlib
from pathlib import Path, PurePath
from typing import Any

from ppo_tuner.errors import InputError

# Where files lie below the path given: in MultiWOZ, and in a copy of ConvLab-2.
_SUBFOLDERS = (".", "db", "multiwoz", "multiwoz/db", "data/multiwoz", "data/multiwoz/db")
_UNREADABLE = (OSError, zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError)


class Source:
    """A data folder or archive. Nothing is unpacked to disk, and every read has a limit in MiB."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            if path.is_dir():
                files = [str(file) for file in self._files_of_folder()]
            else:
                with zipfile.ZipFile(path) as archive:
                    files = archive.namelist()
            self.files = self._name(files)  # by name
        except _UNREADABLE as error:
            raise InputError(
                f"{path} is neither a folder nor a whole zip archive ({error})."
            ) from None

    def _files_of_folder(self) -> list[Path]:
        folders = [self.path / location for location in reversed(_SUBFOLDERS)]
        return [file for folder in folders if folder.is_dir() for file in folder.iterdir()]

    def _name(self, files: list[str]) -> dict[str, str]:
        return {PurePath(file).name.lower(): file for file in files}

    def __contains__(self, name: str) -> bool:
        return name in self.files

    def read(self, name: str, limit: int) -> bytes:
        if name not in self:
            raise InputError(f"{self.path} lacks {name}.")
        try:
            if self.path.is_dir():
                self._check_size(name, Path(self.files[name]).stat().st_size, limit)
                return Path(self.files[name]).read_bytes()
            return self._unpack(self.path, self.files[name], limit)
        except _UNREADABLE as error:
            raise self._damaged(name, error) from None

    def read_json(self, name: str, limit: int) -> Any:
        """A name such as `val.json.zip` stands for the `val.json` inside it."""
        content = self.read(name, limit)
        try:
            if name.endswith(".zip"):
                content = self._unpack(io.BytesIO(content), name.removesuffix(".zip"), limit)
            return json.loads(content)
        except _UNREADABLE as error:
            raise self._damaged(name, error) from None
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise InputError(
                f"{name} in {self.path} is not valid JSON ({error}). Mend it there, or copy it "
                "again. JSON allows no comment and no trailing comma."
            ) from None

    def _unpack(self, file: Path | io.BytesIO, name: str, limit: int) -> bytes:
        with zipfile.ZipFile(file) as archive:
            size = archive.getinfo(name).file_size
            self._check_size(name, size, limit)
            with archive.open(name) as entry:
                return entry.read(size + 1)  # bounded even if the stated size is false

    def _check_size(self, name: str, size: int, limit: int) -> None:
        if size > limit << 20:
            raise InputError(f"{name} in {self.path} is over the limit of {limit} MiB.")

    def _damaged(self, name: str, error: Exception) -> InputError:
        return InputError(f"Cannot read {name} in {self.path} ({error}). Copy it again.")
