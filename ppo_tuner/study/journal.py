"""An append-only file of events, one JSON object a line, on disk before each call returns."""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

from ppo_tuner.errors import InputError
from ppo_tuner.storage.files import write_atomically

JOURNAL_NAME = "journal.jsonl"
_FORMAT, _VERSION = "ppo-tuner journal", 1

Event = dict[str, Any]


def _plain(value: Any) -> Any:
    """A space given in Python may hold NumPy's numbers, or any object as an option."""
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def _line(event: Event) -> bytes:
    return f"{json.dumps(event, default=_plain)}\n".encode()


def _whole_lines(path: Path) -> bytes:
    """The file without a last line that has no end: one torn by a crash, or being written."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return content[: content.rfind(b"\n") + 1]


def _parse(content: bytes, path: Path) -> list[Event]:
    events = []
    for number, line in enumerate(content.splitlines(), 1):
        try:
            events.append(dict(json.loads(line)))
        except (ValueError, TypeError, RecursionError):
            raise InputError(
                f"Line {number} of {path} is damaged. Restore the file, or cut it before that line."
            ) from None
    if not events or events[0].get("format") != _FORMAT:
        raise InputError(f"{path} is not a journal of this tuner. Move it away.")
    if events[0].get("version") != _VERSION:
        raise InputError(f"{path} was written by a later release. Upgrade ppo-tuner.")
    return events[1:]


def read_journal(path: Path) -> list[Event]:
    return _parse(_whole_lines(path), path)


class Journal:
    """A journal is the open file of one study, to which its events are appended."""

    def __init__(self, path: Path) -> None:
        """Opens the file, or makes it. `earlier` holds what was in it."""
        if not path.exists():
            write_atomically(path, _line({"format": _FORMAT, "version": _VERSION}))
        content = _whole_lines(path)
        self.path, self.earlier, self._size = path, _parse(content, path), len(content)

    def append(self, events: list[Event]) -> None:
        content = b"".join(map(_line, events))
        try:
            with self.path.open("r+b") as file:
                file.truncate(self._size)  # drops a torn line
                file.seek(self._size)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            with contextlib.suppress(OSError):
                os.truncate(self.path, self._size)
            raise InputError(
                f"Cannot write {self.path}: {error.strerror}. Its earlier records are safe. "
                "Make room, then resume the experiment."
            ) from None
        self._size += len(content)
