"""Where a study's trials keep their files."""

import secrets
import tempfile
from pathlib import Path
from typing import NamedTuple

from ppo_tuner.storage.files import make_folder

TRIALS_NAME = "trials"  # beside a journal


class Folders(NamedTuple):
    """These are the folders of a study's trials. None is made until its trial asks for it."""

    root: Path
    is_temporary: bool

    @classmethod
    def beside(cls, journal: Path | None) -> "Folders":
        if journal:
            return cls(journal.parent / TRIALS_NAME, is_temporary=False)
        name = f"ppo-tuner-{secrets.token_hex(8)}"
        return cls(Path(tempfile.gettempdir(), name), is_temporary=True)

    def make(self, name: int | str) -> Path:
        if self.is_temporary:  # the machine's other users share its parent
            self.root.mkdir(0o700, exist_ok=True)
        if not (folder := self.root / str(name)).is_dir():
            make_folder(folder)
        return folder
