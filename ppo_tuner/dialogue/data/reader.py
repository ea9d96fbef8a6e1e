"""What the reader of one kind of data provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from ppo_tuner.dialogue.data.dataset import Dataset

PACKED_LIMIT = 256  # MiB a file; NNI uploads 300 in all


class Reader(ABC):
    """The files of one kind of data at some path, before they are read."""

    @classmethod
    @abstractmethod
    def detect(cls, path: Path) -> "Reader | None":
        """Return the data at a folder or archive, or None if it is of another kind."""

    @abstractmethod
    def read(self) -> Dataset:
        """Return what the files hold."""

    @abstractmethod
    def pack(self, folder: Path) -> None:
        """Copy the files that are read into `folder`, where `detect` finds them again."""

    @abstractmethod
    def check(self) -> Iterator[str]:
        """Yield lines on what the data holds and lacks. Raise InputError if it is unusable."""


class PublishedReader(Reader):
    """The reader of data that can be downloaded."""

    telltale: ClassVar[str]  # the files that `detect` looks for, as a message names them
    credit: ClassVar[str]  # the licence and authors of what `fetch` downloads

    @classmethod
    @abstractmethod
    def fetch(cls, folder: Path, url: str | None) -> Iterator[str]:
        """Download what `folder` lacks, from the mirror `url` if given. Yield lines of progress."""
