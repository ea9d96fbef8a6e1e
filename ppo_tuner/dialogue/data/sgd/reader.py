"""Detects, fetches and checks the files of Schema-Guided Dialogue."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ppo_tuner.dialogue.data.reader import PACKED_LIMIT, PublishedReader, Reader
from ppo_tuner.dialogue.data.sgd import release
from ppo_tuner.dialogue.data.sgd.dataset import Sgd
from ppo_tuner.dialogue.data.sgd.folder import ARCHIVE_NAME, Folder
from ppo_tuner.storage.files import write_atomically


@dataclass
class SgdReader(PublishedReader):
    """A folder or archive with one or more splits in SGD's format."""

    source: Folder

    telltale = "SGD's schema.json with dialogues_*.json beside it"
    credit = release.CREDIT

    @classmethod
    def detect(cls, path: Path) -> Reader | None:
        source = Folder(path)
        return cls(source) if source.splits else None

    @classmethod
    def fetch(cls, folder: Path, url: str | None) -> Iterator[str]:
        release.fetch(folder, url)
        return iter(())  # it is one file, whose download shows its own progress

    def read(self) -> Sgd:
        return Sgd(self.source)

    def pack(self, folder: Path) -> None:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for name in self.source.files:
                archive.writestr(name, self.source.read(name, PACKED_LIMIT))
        write_atomically(folder / ARCHIVE_NAME, content.getvalue())

    def check(self) -> Iterator[str]:
        dataset, splits = self.read(), self.source.splits
        for split in splits:
            prepared, names = dataset.prepared(split)
            counts = len(names.services), len(prepared.rows), len(prepared.goals)
            yield "{}: {:,} services, {:,} rows, {:,} goals".format(split, *counts)
            for reason in sorted(set(names.unusable.values())):
                ids = [name for name, own in names.unusable.items() if own == reason]
                yield f"  No goal from {len(ids):,} dialogues, such as {ids[0]}: {reason}"
        trains = "yes, on Schema-Guided Dialogue" if "train" in splits else "no: it lacks train/"
        yield f"\nTraining and cloning: {trains}"
        yield f"Tuning scores on {dataset.tuning_split}, and final scores on {dataset.final_split}."
