"""Detects, fetches and checks MultiWOZ's files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ppo_tuner.dialogue.data import download
from ppo_tuner.dialogue.data.multiwoz.dataset import MultiWoz
from ppo_tuner.dialogue.data.multiwoz.files import read_tables
from ppo_tuner.dialogue.data.multiwoz.logs import TRAINING_FILE, VALIDATION_FILE
from ppo_tuner.dialogue.data.multiwoz.release import MULTIWOZ
from ppo_tuner.dialogue.data.reader import PACKED_LIMIT, PublishedReader, Reader
from ppo_tuner.dialogue.data.source import Source
from ppo_tuner.storage.files import write_atomically


@dataclass
class MultiWozReader(PublishedReader):
    """A folder or archive with MultiWOZ's database files, and perhaps its dialogues."""

    source: Source

    telltale = "MultiWOZ's db/hotel_db.json and the like"
    credit = MULTIWOZ.credit

    @classmethod
    def detect(cls, path: Path) -> Reader | None:
        source = Source(path)
        return cls(source) if any(name.endswith("_db.json") for name in source.files) else None

    @classmethod
    def fetch(cls, folder: Path, url: str | None) -> Iterator[str]:
        return download.fetch(MULTIWOZ, folder, url)

    def read(self) -> MultiWoz:
        return MultiWoz(self.source)

    def pack(self, folder: Path) -> None:
        for name in (Path(path).name for path in MULTIWOZ.blob_ids):
            if name in self.source:
                write_atomically(folder / name, self.source.read(name, PACKED_LIMIT))

    def check(self) -> Iterator[str]:
        source = self.source
        for name, state in download.inspect(MULTIWOZ, source).items():
            yield f"{name:<24}{state}"
        rows = ", ".join(f"{len(rows):,} {domain}" for domain, rows in read_tables(source).items())
        cloned = [name for name in (TRAINING_FILE, VALIDATION_FILE) if name in source]
        classic = "sys_da_voc.txt" in source and "usr_da_voc.txt" in source
        yield f"\nTraining: yes, on MultiWOZ with these rows: {rows}"
        yield f"Cloning: {f'yes, from {cloned[0]}' if cloned else 'no'}"
        yield f"ConvLab-2's own weights: {'yes' if classic else 'no'}"
