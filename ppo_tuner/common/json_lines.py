"""Messages between processes that share only a file system: one JSON value a line."""

import json
import os
from pathlib import Path
from typing import Any


def plain(value: Any) -> Any:
    """An object that JSON lacks as a number, or else as a list of them or as text."""
    if hasattr(value, "tolist"):
        items = value.tolist()
        only = items
        while isinstance(only, list) and len(only) == 1:
            (only,) = only
        if isinstance(only, list | int | float | str):
            return items if isinstance(only, list) else only
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return repr(value)


class JsonLines:
    """This is a file that one side appends to, while the other reads what is new.

    Each call opens it afresh, since a network file system shows changes only then.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._read = path, 0

    def send(self, *message: Any) -> None:
        """Raises FileNotFoundError unless the reader has made the file."""
        # The first line feed ends a line that a killed writer has torn.
        line = f"\n{json.dumps(message, default=plain)}\n".encode()
        with open(os.open(self.path, os.O_WRONLY | os.O_APPEND), "wb") as file:
            file.write(line)

    def receive(self) -> list[list[Any]]:
        with self.path.open("rb") as file:
            file.seek(self._read)
            *lines, unfinished = file.read().split(b"\n")
            self._read = file.tell() - len(unfinished)
        messages = []
        for line in filter(None, lines):
            try:
                messages.append(json.loads(line))
            except ValueError:
                continue
        return messages
