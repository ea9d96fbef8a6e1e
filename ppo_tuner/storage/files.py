"""Writing files that are never left half done."""

import os
from pathlib import Path

from ppo_tuner.errors import InputError


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {path}: {error.strerror}. Choose another path."
        ) from None
    if not os.access(path, os.W_OK):
        raise InputError(f"Cannot write in {path}. Choose another path.")


def write_atomically(path: Path, content: bytes) -> None:
    """A reader, or a crash, finds either the old file or the whole new one."""
    make_folder(path.parent)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        partial.unlink(missing_ok=True)
