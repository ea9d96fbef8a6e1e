"""An append-only file of events, one JSON object a line, on disk before each call returns."""

import contextlib
import json
import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from filelock import FileLock

from ppo_tuner.errors import InputError
from ppo_tuner.space.objects import stored
from ppo_tuner.storage.files import make_folder, write_atomically

JOURNAL_NAME = "journal.jsonl"
_FORMAT, _VERSION = "ppo-tuner journal", 1
_POLL_SECONDS = 0.005
_TAIL = 256  # bytes

Event = dict[str, Any]


def as_json(content: Any) -> str:
    """A space given in Python may hold NumPy's numbers, or any object as an option."""
    return json.dumps(stored(content))


def last_event(events: Sequence[Event], kind: str) -> Event | None:
    return next((event for event in reversed(events) if event.get("event") == kind), None)


def _line(event: Event) -> bytes:
    return f"{as_json(event)}\n".encode()


def _whole_lines(path: Path, start: int = 0) -> bytes:
    """The file without a last line that has no end: one torn by a crash, or being written."""
    try:
        with path.open("rb") as file:
            file.seek(start)
            content = file.read()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return content[: content.rfind(b"\n") + 1]


def _parse_lines(content: bytes, path: Path, first_line: int) -> list[Event]:
    events = []
    for number, line in enumerate(content.splitlines(), first_line):
        try:
            events.append(dict(json.loads(line)))
        except (ValueError, TypeError, RecursionError):
            raise InputError(
                f"Line {number} of {path} is damaged. Restore the file, or cut it before that line."
            ) from None
    return events


def _parse(content: bytes, path: Path) -> list[Event]:
    events = _parse_lines(content, path, 1)
    if not events or events[0].get("format") != _FORMAT:
        raise InputError(f"{path} is not a journal of this tuner. Move it away.")
    if events[0].get("version") != _VERSION:
        raise InputError(f"{path} was written by a later release. Upgrade ppo-tuner.")
    return events[1:]


def read_journal(path: Path) -> list[Event]:
    return _parse(_whole_lines(path), path)


class Journal:
    """A journal holds the events of one study, in order. This kind has them in memory alone."""

    path: Path | None = None

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.events = list(events)

    def lock(self) -> AbstractContextManager[object]:
        """Keeps other processes from writing."""
        return contextlib.nullcontext()

    def read_new(self, may_grow: bool) -> list[Event]:
        """What others have appended since the last call. Unless it `may_grow`, that is an error."""
        return []

    def append(self, events: list[Event]) -> None:
        self.events += events


class FileJournal(Journal):
    """This journal is a file, which one process writes."""

    path: Path

    def __init__(self, path: Path) -> None:
        """Opens the file, or makes it."""
        if not path.exists():
            write_atomically(path, _line({"format": _FORMAT, "version": _VERSION}))
        content = _whole_lines(path)
        super().__init__(_parse(content, path))
        self.path, self._size = path, len(content)

    def append(self, events: list[Event]) -> None:
        content = b"".join(map(_line, events))
        try:
            with self.path.open("r+b") as file:
                file.truncate(self._size)  # drops a torn line
                file.seek(self._size)
                file.write(content)
                file.flush()
                # A power cut that loses intermediate values ends their trial too.
                if any(event["event"] != "intermediate" for event in events):
                    os.fsync(file.fileno())
        except OSError as error:
            with contextlib.suppress(OSError):
                os.truncate(self.path, self._size)
            raise InputError(
                f"Cannot write {self.path}: {error.strerror}. Its earlier records are safe. "
                "Make room, then resume the search."
            ) from None
        self._size += len(content)
        super().append(events)


class SharedJournal(FileJournal):
    """This journal is a file that several processes may write, each in its turn."""

    def __init__(self, path: Path) -> None:
        make_folder(path.parent)
        self._lock = FileLock(path.with_suffix(".lock"))
        with self.lock():
            super().__init__(path)
            self._last = self._tail()

    def lock(self) -> AbstractContextManager[object]:
        try:
            return self._lock.acquire(poll_interval=_POLL_SECONDS)
        except OSError as error:
            raise InputError(f"Cannot lock {self._lock.lock_file}: {error.strerror}.") from None

    def read_new(self, may_grow: bool) -> list[Event]:
        content = _whole_lines(self.path, self._size - len(self._last))
        if not content.startswith(self._last) or (content != self._last and not may_grow):
            raise InputError(f"{self.path} is no longer as this study left it. Make a new Study.")
        content = content.removeprefix(self._last)
        events = _parse_lines(content, self.path, len(self.events) + 2)
        self.events += events
        self._size += len(content)
        self._last = content[-_TAIL:] or self._last
        return events

    def append(self, events: list[Event]) -> None:
        super().append(events)
        self._last = self._tail()

    def _tail(self) -> bytes:
        """The last bytes, by which a file that was deleted and made again is told from ours."""
        return _whole_lines(self.path, max(self._size - _TAIL, 0))
